import { useCallback, useState } from 'preact/hooks';
import { api, type MemoryDocument } from '../gateway/api';
import { t } from '../text';
import type { Draft } from '../wire';
import { useCommand, useWindowEvent } from './hooks';
import { type PaneProps, ReadFault, useKept } from './kept';

function DocumentEditor({ name, shown, ...view }: PaneProps & { name: MemoryDocument }) {
  const read = useCallback(() => api.document(name), [name]);
  const { value: saved, error, refresh } = useKept(read, shown, view);
  /** The user's text, with the revision from which it began. */
  const [draft, setDraft] = useState<Draft>();
  const [busy, run] = useCommand(view.session);
  useWindowEvent('beforeunload', (event) => draft && event.preventDefault());

  const isOvertaken = saved && draft && draft.revision !== saved.revision;
  const save = async (content: string, revision: string) => {
    const stored = await api.saveDocument(name, { content, revision });
    refresh(stored);
    if (stored) setDraft(undefined);
  };
  const { title, purpose } = t.documents[name];
  return (
    <section class="kept document" aria-label={title}>
      <h2>{title}</h2>
      <p class="muted">{purpose}</p>
      <ReadFault error={error} />
      {saved && (
        <textarea
          aria-label={title}
          rows={8}
          spellcheck={false}
          readOnly={busy}
          value={(draft ?? saved).content}
          onInput={({ currentTarget: { value: content } }) =>
            setDraft(content === saved.content ? undefined : { content, revision: (draft ?? saved).revision })
          }
        />
      )}
      {isOvertaken && (
        <>
          <p class="overtaken" role="alert">
            {t.documentChanged}
          </p>
          <pre class="command prose">{saved.content}</pre>
        </>
      )}
      {saved && draft && (
        <div class="actions">
          {/* Two buttons, so that a press meant for the first can never land on the second. */}
          <button
            type="button"
            class="button primary"
            disabled={busy || isOvertaken}
            onClick={() => run(() => save(draft.content, draft.revision))}
          >
            {t.save}
          </button>
          <button type="button" class="button" disabled={busy} onClick={() => setDraft(undefined)}>
            {t.discard}
          </button>
          {isOvertaken && (
            <button
              type="button"
              class="button fault"
              disabled={busy}
              onClick={() => run(() => save(draft.content, saved.revision))}
            >
              {t.overwrite}
            </button>
          )}
        </div>
      )}
    </section>
  );
}

export function Memory(props: PaneProps) {
  return (
    <section class="pane" aria-label={t.memory} hidden={!props.shown}>
      <DocumentEditor {...props} name="user" />
      <DocumentEditor {...props} name="memory" />
    </section>
  );
}

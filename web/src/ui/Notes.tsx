import { Pencil, Plus, Trash2, X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { type List, notes } from '../gateway/notes';
import { t } from '../text';
import { IconButton } from './buttons';
import { Editor, TextField } from './Editor';
import { useCommand, type View } from './hooks';
import { type PaneProps, ReadFault, useKept } from './kept';

interface ListProps extends View {
  /** Reads the lists again once `change` has ended, however it ends. */
  showing: <T>(change: Promise<T>) => Promise<T>;
}

function Item({ list, item, showing, ...view }: ListProps & { list: string; item: string }) {
  const [editing, setEditing] = useState(false);
  const [busy, run] = useCommand(view.session);
  const reword = async (words: string) => words !== item && showing(notes.reword(list, item, words));
  return (
    <li>
      <div class="note">
        <span class="prose">{item}</span>
        <IconButton icon={Pencil} label={t.edit(item)} aria-expanded={editing} onClick={() => setEditing(!editing)} />
        <IconButton
          icon={X}
          label={t.remove(item)}
          disabled={busy}
          onClick={() => run(() => showing(notes.remove(list, item)))}
        />
      </div>
      {editing && (
        <Editor
          {...view}
          label={t.edit(item)}
          save={(entered) => reword(entered('item'))}
          onClose={() => setEditing(false)}
        >
          <TextField label={t.item} name="item" value={item} />
        </Editor>
      )}
    </li>
  );
}

function NoteList({ list, items, ...props }: ListProps & List) {
  /** The list as it was when the user was asked whether to delete it. */
  const [doomed, setDoomed] = useState<List>();
  const [words, setWords] = useState('');
  const [busy, run] = useCommand(props.session);
  const add = async () => {
    await props.showing(notes.add(list, words));
    // The next item may have been begun meanwhile.
    setWords((typed) => (typed.startsWith(words) ? typed.slice(words.length) : typed));
  };
  return (
    <section class="kept" aria-label={list}>
      <div class="note">
        <h2 class="prose">{list}</h2>
        <IconButton
          icon={Trash2}
          label={t.deleteList(list)}
          aria-expanded={Boolean(doomed)}
          onClick={() => setDoomed(doomed ? undefined : { list, items })}
        />
      </div>
      {doomed && (
        <div class="actions">
          <button
            type="button"
            class="button fault"
            disabled={busy}
            onClick={() => run(() => props.showing(notes.drop(doomed)).finally(() => setDoomed(undefined)))}
          >
            {t.deleteWithItems(doomed.items.length)}
          </button>
          <button type="button" class="button" onClick={() => setDoomed(undefined)}>
            {t.keep}
          </button>
        </div>
      )}
      <ul>
        {items.map((item) => (
          <Item key={item} {...props} list={list} item={item} />
        ))}
      </ul>
      <form
        class="note"
        onSubmit={(event) => {
          event.preventDefault();
          run(add);
        }}
      >
        <input
          type="text"
          aria-label={t.addTo(list)}
          placeholder={t.addItem}
          value={words}
          required
          autocomplete="off"
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        <IconButton type="submit" icon={Plus} label={t.addItem} />
      </form>
    </section>
  );
}

export function Notes({ shown, ...view }: PaneProps) {
  const { value: lists, error, refresh } = useKept(notes.all, shown, view);
  const [starting, setStarting] = useState(false);
  const showing: ListProps['showing'] = (change) => change.finally(() => refresh());
  const start = async (name: string, item: string) => {
    const list = await showing(notes.add(name, item));
    if (lists?.some((known) => known.list === list)) view.session.showError(t.addedToExisting(list));
  };
  return (
    <section class="pane" aria-label={t.notes} hidden={!shown}>
      <div class="pane-head">
        <button type="button" class="button small" aria-expanded={starting} onClick={() => setStarting(!starting)}>
          <Plus /> {t.newList}
        </button>
        {starting && (
          <Editor
            {...view}
            label={t.newList}
            save={(entered) => start(entered('list'), entered('item'))}
            onClose={() => setStarting(false)}
          >
            <TextField label={t.listName} name="list" />
            <TextField label={t.firstItem} name="item" />
          </Editor>
        )}
      </div>
      <ReadFault error={error} />
      {lists?.length === 0 && <p class="muted">{t.noNotes}</p>}
      {lists?.map(({ list, items }) => (
        <NoteList key={list} {...view} showing={showing} list={list} items={items} />
      ))}
    </section>
  );
}

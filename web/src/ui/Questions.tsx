import { MessageCircleQuestion, ShieldQuestion } from 'lucide-preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { api } from '../gateway/api';
import { page } from '../page';
import { askingTasks } from '../state/status';
import { t } from '../text';
import { revealHidden } from '../text/format';
import type { Decision, Permission } from '../wire';
import { useCommand, type View } from './hooks';
import { InputForm } from './InputForm';
import { KEYS, useShortcut } from './shortcuts';

const DECISIONS: Decision[] = ['once', 'always', 'reject'];

/** Whether an element holds more than it shows. Many systems hide the scroll bar that would say so. */
function useOverflow() {
  const ref = useRef<HTMLDivElement>(null);
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const observer = new ResizeObserver(() => setOverflows(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return { ref, overflows };
}

function PermissionForm({ session, state, permission }: View & { permission: Permission }) {
  const [busy, run] = useCommand(session);
  const { ref, overflows } = useOverflow();
  const { command, paths, description } = permission.operation;
  const decide = (decision: Decision) => run(() => api.decide(permission.id, decision));
  useShortcut(KEYS.once, () => decide('once'));
  useShortcut(KEYS.always, () => decide('always'));
  useShortcut(KEYS.reject, () => decide('reject'));
  return (
    <>
      <div ref={ref} class="question-body" tabIndex={0}>
        <pre class="command">{revealHidden(command ?? (paths.join('\n') || permission.summary))}</pre>
        {command && paths.length > 0 && <pre class="muted">{revealHidden(paths.join('\n'))}</pre>}
        {description && <p class="muted">{description}</p>}
      </div>
      {overflows && <small>{t.scrollForMore}</small>}
      <div class="actions">
        {DECISIONS.map((decision) => (
          <button
            key={decision}
            type="button"
            class={decision === 'once' ? 'button primary' : 'button'}
            title={decision === 'always' ? t.alwaysMeans : undefined}
            aria-keyshortcuts={`Alt+${KEYS[decision]}`}
            disabled={busy || state.gateway !== 'online'}
            // The second click of a double click would land on the next request, unread.
            onClick={(event) => event.detail < 2 && decide(decision)}
          >
            {t.decision[decision]}
            <kbd aria-hidden="true">Alt {KEYS[decision]}</kbd>
          </button>
        ))}
      </div>
    </>
  );
}

/** The request that has waited longest. One at a time, so that a shortcut can mean only one thing. */
export function Questions(view: View) {
  const [task, ...others] = askingTasks(view.state.tasks);
  const permission = task?.authorization;
  const title = permission ? t.wants[permission.category] : t.question;
  return (
    <>
      <p class="for-readers" aria-live="assertive">
        {task && `${title} ${permission?.summary ?? task.inputRequest?.prompt ?? ''}`}
      </p>
      {task && (
        <section class="question" aria-label={t.presence.needsYou}>
          <div class="question-head">
            {permission ? <ShieldQuestion /> : <MessageCircleQuestion />}
            <h2>{title}</h2>
            {others.length > 0 && <small>{t.moreWaiting(others.length)}</small>}
            <p class="clip muted" title={task.objective}>
              {task.sessionId !== page.sessionId && `${t.fromSession(task.sessionId)} · `}
              {t.forTask(task.objective)}
            </p>
          </div>
          {permission ? (
            <PermissionForm key={permission.id} {...view} permission={permission} />
          ) : (
            task.inputRequest && <InputForm key={task.inputRequest.id} {...view} request={task.inputRequest} />
          )}
        </section>
      )}
    </>
  );
}

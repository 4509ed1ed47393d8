import { AlarmClock, Ban, ChevronRight, CircleAlert, CircleCheck, CircleX, LoaderCircle, Plus } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { api } from '../gateway/api';
import { page } from '../page';
import { isActive } from '../state/status';
import { moment, t } from '../text';
import { duration } from '../text/format';
import type { Schedule, Task } from '../wire';
import { useCommand, useNow, type View } from './hooks';
import type { PaneProps } from './kept';
import { Outcome, RetryButton } from './Outcome';
import { ReminderEditor } from './ReminderEditor';
import { TaskProgress } from './TaskProgress';

const ICONS = {
  scheduled: AlarmClock,
  active: LoaderCircle,
  cancelling: LoaderCircle,
  needsYou: CircleAlert,
  completed: CircleCheck,
  failed: CircleX,
  cancelled: Ban,
};

function stateOf(task: Task): keyof typeof ICONS {
  if (task.status === 'cancelling') return task.status;
  return (task.authorization ?? task.inputRequest) ? 'needsYou' : task.workState;
}

function deliveryOf({ notificationStatus: status, notificationOutcome: outcome }: Task) {
  if (status === 'none') return undefined;
  return status === 'delivered' ? (outcome ?? 'heard') : status === 'unheard' ? status : 'waiting';
}

function dueOf({ at, recurrence }: Schedule): string[] {
  return recurrence === 'once' ? [moment(at)] : [moment(at), t.recurrence[recurrence]];
}

/** What is under way, then what is due, soonest first, then what has ended. */
function inOrder(tasks: Task[]): Task[] {
  const scheduled = tasks.filter((task) => task.workState === 'scheduled');
  scheduled.sort((a, b) => (a.schedule?.at ?? 0) - (b.schedule?.at ?? 0));
  return [...new Set([...tasks.filter(isActive), ...scheduled, ...tasks])];
}

function TaskRow({ task, ...view }: View & { task: Task }) {
  const { session } = view;
  const online = view.state.gateway === 'online';
  const [editing, setEditing] = useState(false);
  const active = isActive(task);
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? active;
  const [busy, run] = useCommand(session);
  const now = useNow(active && online);
  const elapsed = active ? now - (task.startedAt ?? task.createdAt) : task.elapsedMs;
  const state = stateOf(task);
  const delivery = deliveryOf(task);
  const Icon = ICONS[state];
  return (
    <li class="task" data-state={state}>
      <button type="button" class="task-title" aria-expanded={open} onClick={() => choose(!open)}>
        <Icon class="state-icon" />
        <span>{task.objective}</span>
        <ChevronRight class="chevron" />
      </button>
      <div class="task-facts">
        <p>
          <span class="task-state">
            {state === 'scheduled' && task.kind === 'reminder' ? t.reminder : t.taskState[state]}
          </span>
          {state !== 'scheduled' && task.kind !== 'reminder' && <span>{duration(elapsed)}</span>}
          {state === 'scheduled' && task.schedule && dueOf(task.schedule).map((fact) => <span key={fact}>{fact}</span>)}
          {delivery && <span data-delivery={delivery}>{t.delivery[delivery]}</span>}
          {task.sessionId !== page.sessionId && <span>{t.fromSession(task.sessionId)}</span>}
        </p>
        <div class="task-buttons">
          {state === 'scheduled' && (
            <button type="button" class="button small" aria-expanded={editing} onClick={() => setEditing(!editing)}>
              {t.change}
            </button>
          )}
          {(active || state === 'scheduled') && state !== 'cancelling' && (
            <button
              type="button"
              class="button small"
              disabled={busy || !online}
              onClick={() => run(() => api.cancel(task.id))}
            >
              {t.cancel}
            </button>
          )}
          {(state === 'failed' || state === 'cancelled') && task.kind !== 'reminder' && (
            <RetryButton session={session} task={task} />
          )}
        </div>
      </div>
      {editing && <ReminderEditor {...view} task={task} onClose={() => setEditing(false)} />}
      {open && (
        <div class="task-details">
          <TaskProgress task={task} />
          {!active && <Outcome task={task} />}
        </div>
      )}
    </li>
  );
}

export function TaskList({ shown, ...view }: PaneProps) {
  const { tasks, loaded, gateway } = view.state;
  const [adding, setAdding] = useState(false);
  return (
    <section class="pane" aria-label={t.tasks} hidden={!shown} data-online={gateway === 'online'}>
      <div class="pane-head">
        <button type="button" class="button small" aria-expanded={adding} onClick={() => setAdding(!adding)}>
          <Plus /> {t.newReminder}
        </button>
        {adding && <ReminderEditor {...view} onClose={() => setAdding(false)} />}
      </div>
      {loaded && tasks.length === 0 && <p class="muted">{t.noTasks}</p>}
      <ul>
        {inOrder(tasks).map((task) => (
          <TaskRow key={task.id} {...view} task={task} />
        ))}
      </ul>
    </section>
  );
}

import { Circle, CircleCheck, CircleDot, CircleX, FileText, Image, Pencil, Search, Terminal } from 'lucide-preact';
import { isActive } from '../state/status';
import { t } from '../text';
import type { Activity, Task } from '../wire';

const STEP_ICONS = { pending: Circle, running: CircleDot, completed: CircleCheck, failed: CircleX };
const TOOL_ICONS = { image: Image, search: Search, read: FileText, write: Pencil, run: Terminal };

function describe(activity: Activity): string | undefined {
  switch (activity.kind) {
    case 'tool':
      return activity.detail || activity.label;
    case 'thinking':
      return activity.status === 'running' ? t.presence.thinking : undefined;
    case 'mode':
      return t.mode(activity.mode);
    case 'session':
      return activity.title;
    case 'plan':
      return undefined;
  }
}

/** The agent's plan, what it has done, and its latest words. */
export function TaskProgress({ task }: { task: Task }) {
  const plan = task.activity.findLast((activity) => activity.kind === 'plan');
  const doings = task.activity.filter((activity) => describe(activity) && (isActive(task) || activity.kind === 'tool'));
  return (
    <>
      {task.delegation && <p class="muted">{t.delegatedTo(task.delegation.title)}</p>}
      {plan && (
        <ol class="steps" aria-label={t.plan}>
          {plan.steps.map(({ text, status }, index) => {
            const Icon = STEP_ICONS[status];
            return (
              <li key={index} data-status={status}>
                <Icon /> <span class="for-readers">{t.progress[status]}: </span>
                {text}
              </li>
            );
          })}
        </ol>
      )}
      {doings.length > 0 && (
        <ol class="steps doings" aria-label={t.activity}>
          {doings.map((activity) => {
            const Icon = activity.kind === 'tool' ? TOOL_ICONS[activity.category] : Circle;
            return (
              <li key={activity.id} data-status={activity.status} title={describe(activity)}>
                <Icon /> <span class="for-readers">{t.progress[activity.status]}: </span>
                <span class="clip">{describe(activity)}</span>
              </li>
            );
          })}
        </ol>
      )}
      {task.message && <p class="prose muted">{task.message}</p>}
    </>
  );
}

import { CircleCheck, CircleX, RotateCcw } from 'lucide-preact';
import { useMemo } from 'preact/hooks';
import { api } from '../gateway/api';
import { Markdown } from '../markdown/Markdown';
import type { Session } from '../session/session';
import { t } from '../text';
import type { Task } from '../wire';
import { ArtifactCard } from './Artifact';
import { CopyButton } from './buttons';
import { useCommand } from './hooks';

export interface TaskProps {
  session: Session;
  task: Task;
}

export function RetryButton({ session, task }: TaskProps) {
  const [busy, run] = useCommand(session);
  return (
    <button type="button" class="button small" disabled={busy} onClick={() => run(() => api.retry(task.id))}>
      <RotateCcw /> {t.retry}
    </button>
  );
}

/** All that a task has produced. */
export function Outcome({ task }: { task: Task }) {
  return (
    <div class="outcome">
      {task.error && <p class="prose fault">{task.error}</p>}
      {task.result && <Markdown text={task.result} />}
      {task.artifacts.map((artifact) => (
        <ArtifactCard key={artifact.id} artifact={artifact} />
      ))}
    </div>
  );
}

/** A finished task, in the conversation. */
export function OutcomeCard({ session, task }: TaskProps) {
  return useMemo(() => {
    const failed = task.workState === 'failed';
    return (
      <article class="card" data-state={task.workState} aria-label={`${t.result}: ${task.objective}`}>
        <div class="card-head">
          {failed ? <CircleX class="state-icon" /> : <CircleCheck class="state-icon" />}
          <h2 class="clip" title={task.objective}>
            {task.kind === 'reminder' ? t.reminder : task.objective}
          </h2>
          {failed && <RetryButton session={session} task={task} />}
          {task.result && <CopyButton text={task.result} label={t.copyResult} />}
        </div>
        <Outcome task={task} />
      </article>
    );
  }, [session, task]);
}

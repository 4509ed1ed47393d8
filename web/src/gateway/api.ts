import { t } from '../text';
import type {
  ActorTree,
  Decision,
  Draft,
  GatewayHealth,
  Grant,
  HistoryMessage,
  InputAnswer,
  NewReminder,
  Task,
  TurnTiming,
} from '../wire';

const READ_TIMEOUT_MS = 10_000;

/** The gateway answered, and said no. Any other error means that it could not be reached. */
export class Refusal extends Error {}

/** It said no because things are no longer as they were. */
class Conflict extends Refusal {}

/** Why a request failed, in words for the user. */
export function reasonOf(error: unknown): string {
  return error instanceof Refusal ? error.message : t.unreachable;
}

export async function request<T>(method: string, path: string, body?: object): Promise<T> {
  const response = await fetch(`/api/${path}`, {
    method,
    cache: 'no-store',
    // A command may rightly take long: a cancel is answered when the agent has stopped.
    signal: method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
    ...(body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } }),
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as T;
  const { error } = (await response.json().catch(() => ({}))) as { error?: string };
  throw new (response.status === 409 ? Conflict : Refusal)(error ?? `HTTP ${response.status}`);
}

const escape = encodeURIComponent;

export interface Snapshot {
  tasks: Task[];
  messages: HistoryMessage[];
  grants: Grant[];
}

export type MemoryDocument = 'user' | 'memory';

export const api = {
  health: () => request<GatewayHealth>('GET', 'health'),
  actors: () => request<ActorTree>('GET', 'debug/actors'),
  turns: () => request<{ turns: TurnTiming[] }>('GET', 'debug/turns'),
  async snapshot(sessionId: string): Promise<Snapshot> {
    const [{ tasks }, { messages }, { grants }] = await Promise.all([
      request<Pick<Snapshot, 'tasks'>>('GET', `tasks?sessionId=${escape(sessionId)}`),
      request<Pick<Snapshot, 'messages'>>('GET', `history?sessionId=${escape(sessionId)}`),
      request<Pick<Snapshot, 'grants'>>('GET', 'grants'),
    ]);
    return { tasks, messages, grants };
  },
  task: (taskId: string) => request<Task>('GET', `tasks/${escape(taskId)}`),
  cancel: (taskId: string) => request<Task>('DELETE', `tasks/${escape(taskId)}`),
  retry: (taskId: string) => request<Task>('POST', `tasks/${escape(taskId)}/retry`),
  schedule: (sessionId: string, reminder: NewReminder) =>
    request<Task>('POST', `reminders?sessionId=${escape(sessionId)}`, reminder),
  document: (name: MemoryDocument) => request<Draft>('GET', `memory/${name}`),
  /** The document as saved, or nothing if it has changed since `draft.revision`. */
  saveDocument: (name: MemoryDocument, draft: Draft) =>
    request<Draft>('PUT', `memory/${name}`, draft).catch((error: unknown) => {
      if (error instanceof Conflict) return undefined;
      throw error;
    }),
  decide: (id: string, decision: Decision) => request('POST', `permissions/${escape(id)}`, { decision }),
  answer: (id: string, answer: InputAnswer) => request('POST', `inputs/${escape(id)}`, answer),
  revoke: (sessionId: string) => request('DELETE', `grants/${escape(sessionId)}`),
};

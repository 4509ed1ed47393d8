import type { ActorTree, Decision, GatewayHealth, Grant, HistoryMessage, InputAnswer, Task } from '../wire';

const READ_TIMEOUT_MS = 10_000;

/** The gateway answered, and said no. Any other error means that it could not be reached. */
export class Refusal extends Error {}

async function request<T>(method: string, path: string, body?: object): Promise<T> {
  const response = await fetch(`/api/${path}`, {
    method,
    cache: 'no-store',
    // A command may rightly take long: a cancel is answered when the agent has stopped.
    signal: method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
    ...(body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } }),
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as T;
  const { error } = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Refusal(error ?? `HTTP ${response.status}`);
}

const escape = encodeURIComponent;

export interface Snapshot {
  tasks: Task[];
  messages: HistoryMessage[];
  grants: Grant[];
}

export const api = {
  health: () => request<GatewayHealth>('GET', 'health'),
  actors: () => request<ActorTree>('GET', 'debug/actors'),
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
  decide: (id: string, decision: Decision) => request('POST', `permissions/${escape(id)}`, { decision }),
  answer: (id: string, answer: InputAnswer) => request('POST', `inputs/${escape(id)}`, answer),
  revoke: (sessionId: string) => request('DELETE', `grants/${escape(sessionId)}`),
};

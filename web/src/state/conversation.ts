// What has been said and what has come back, in order.

import type { HistoryMessage, Role, ServerEvent, Task, Transcript } from '../wire';

export interface Message {
  kind: 'message';
  id: string;
  at: number;
  role: Role;
  text: string;
  /** It reports a task's result. */
  announces: boolean;
  /** More words may come. */
  live: boolean;
  interrupted: boolean;
}

/** The place of a task's result or error. */
export interface Outcome {
  kind: 'outcome';
  id: string;
  at: number;
}

export type Entry = Message | Outcome;

export function hearEvent(entries: Entry[], event: ServerEvent, now: number): Entry[] {
  switch (event.type) {
    case 'transcript.delta':
    case 'transcript.final':
      return withTranscript(entries, event, event.type === 'transcript.delta', now);
    // The transcript may trail the reply, so the turn's place is kept for it.
    case 'turn.started':
      return withTranscript(entries, { role: 'user', turnId: event.turnId, content: '', replace: true }, true, now);
    // Likewise for a reply, whose words wait for its sound.
    case 'response.started':
      return withTranscript(entries, { ...event, role: 'assistant', content: '' }, true, now);
    case 'transcript.discard':
      return entries.filter((entry) => entry.id !== event.turnId);
    case 'response.interrupted':
      return entries.map((entry) =>
        entry.id === event.responseId ? { ...entry, live: false, interrupted: true } : entry,
      );
    default:
      return 'task' in event ? withOutcome(entries, event.task, now) : entries;
  }
}

/** Folds in what the gateway has stored. Its words and times win over what this page saw. */
export function withStored(entries: Entry[], messages: HistoryMessage[], tasks: Task[]): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  for (const { id, role, content, origin, interrupted, createdAt } of messages) {
    const announces = origin === 'announcement';
    byId.set(id, { kind: 'message', id, at: createdAt, role, text: content, announces, live: false, interrupted });
  }
  for (const { id, completedAt, createdAt } of tasks.filter(hasOutcome)) {
    byId.set(id, { kind: 'outcome', id, at: completedAt ?? createdAt });
  }
  return [...byId.values()].sort((a, b) => a.at - b.at);
}

/** The connection is gone, so whatever was being said is cut off. */
export function cutOff(entries: Entry[]): Entry[] {
  return entries.flatMap((entry) => {
    if (entry.kind !== 'message' || !entry.live) return [entry];
    return entry.role === 'assistant' ? [{ ...entry, live: false, interrupted: true }] : [];
  });
}

function withTranscript(entries: Entry[], transcript: Transcript, live: boolean, now: number): Entry[] {
  const { role, content } = transcript;
  const id = role === 'user' ? transcript.turnId : transcript.responseId;
  const index = entries.findLastIndex((entry) => entry.id === id);
  const known = entries[index];
  if (known?.kind !== 'message') {
    const announces = role === 'assistant' && transcript.origin === 'announcement';
    return [
      ...entries,
      { kind: 'message', id, at: after(entries, now), role, text: content, announces, live, interrupted: false },
    ];
  }
  if (live && !known.live) return entries;
  const adds = live && (role === 'assistant' || !transcript.replace);
  return entries.with(index, { ...known, live, text: adds ? known.text + content : content });
}

function withOutcome(entries: Entry[], task: Task, now: number): Entry[] {
  if (!hasOutcome(task) || entries.some((entry) => entry.id === task.id)) return entries;
  return [...entries, { kind: 'outcome', id: task.id, at: after(entries, now) }];
}

function hasOutcome(task: Task): boolean {
  return task.workState === 'completed' || task.workState === 'failed';
}

/** This browser's clock may be behind the gateway's. */
function after(entries: Entry[], now: number): number {
  return Math.max(now, entries.at(-1)?.at ?? 0);
}

// All that the page shows, as a pure function of what has happened.

import type { Snapshot } from '../gateway/api';
import type { Preferences } from '../preferences';
import type { GatewayHealth, Grant, ServerEvent, Task, TaskId } from '../wire';
import type { Attachment } from './attachments';
import { cutOff, type Entry, hearEvent, withStored } from './conversation';
import { SWITCHED_OFF, UNCONNECTED, type Voice, voiceAfter } from './voice';

export interface State {
  gateway: 'connecting' | 'online' | 'offline';
  /** The stored conversation has arrived at least once. */
  loaded: boolean;
  health: GatewayHealth | null;
  voice: Voice;
  entries: Entry[];
  /** Newest first. */
  tasks: Task[];
  grants: Grant[];
  /** What this socket has reported. A snapshot races with the socket, and must not undo these. */
  pushed: { tasks: TaskId[]; grants: boolean };
  attachments: Attachment[];
  error: string | null;
  preferences: Preferences;
}

export type Action =
  | { type: 'opened' | 'closed' }
  | { type: 'event'; event: ServerEvent; now: number }
  | { type: 'snapshot'; snapshot: Snapshot }
  | { type: 'voice'; change: Partial<Voice> }
  | { type: 'set'; change: Partial<Pick<State, 'health' | 'attachments' | 'error' | 'preferences'>> };

const NOTHING_PUSHED = { tasks: [], grants: false };

export function initialState(preferences: Preferences): State {
  return {
    gateway: 'connecting',
    loaded: false,
    health: null,
    voice: { ...SWITCHED_OFF, ...UNCONNECTED },
    entries: [],
    tasks: [],
    grants: [],
    pushed: NOTHING_PUSHED,
    attachments: [],
    error: null,
    preferences,
  };
}

export function reduce(state: State, action: Action): State {
  switch (action.type) {
    case 'opened':
      return { ...state, gateway: 'online', error: null, pushed: NOTHING_PUSHED };
    case 'closed':
      return {
        ...state,
        gateway: 'offline',
        voice: { ...state.voice, ...UNCONNECTED },
        entries: cutOff(state.entries),
      };
    case 'event':
      return withEvent(state, action.event, action.now);
    case 'snapshot':
      return withSnapshot(state, action.snapshot);
    case 'voice':
      return { ...state, voice: { ...state.voice, ...action.change } };
    case 'set':
      return { ...state, ...action.change };
  }
}

function withEvent(before: State, event: ServerEvent, now: number): State {
  const state = { ...before, voice: voiceAfter(before.voice, event), entries: hearEvent(before.entries, event, now) };
  if ('task' in event) {
    const { task } = event;
    const tasks = newestFirst([task, ...state.tasks.filter(({ id }) => id !== task.id)]);
    return { ...state, tasks, pushed: { ...state.pushed, tasks: [...new Set(state.pushed.tasks).add(task.id)] } };
  }
  switch (event.type) {
    case 'grants.changed':
      return { ...state, grants: event.grants, pushed: { ...state.pushed, grants: true } };
    case 'error':
      return { ...state, error: event.message };
    case 'transcript.final': {
      const tookStagedFiles = event.role === 'user' && event.turnId.startsWith('voice-');
      return tookStagedFiles && state.attachments.length > 0 ? { ...state, attachments: [] } : state;
    }
    default:
      return state;
  }
}

function withSnapshot(state: State, snapshot: Snapshot): State {
  const isPushed = (task: Task) => state.pushed.tasks.includes(task.id);
  const tasks = newestFirst([...state.tasks.filter(isPushed), ...snapshot.tasks.filter((task) => !isPushed(task))]);
  return {
    ...state,
    loaded: true,
    tasks,
    grants: state.pushed.grants ? state.grants : snapshot.grants,
    entries: withStored(state.entries, snapshot.messages, tasks),
  };
}

function newestFirst(tasks: Task[]): Task[] {
  return tasks.sort((a, b) => b.createdAt - a.createdAt || a.id.localeCompare(b.id));
}

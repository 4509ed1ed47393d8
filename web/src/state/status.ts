// Conclusions that several views draw from the state.

import type { Task } from '../wire';
import type { State } from './reducer';
import { isHearing } from './voice';

export type Presence =
  | 'offline'
  | 'connecting'
  | 'needsYou'
  | 'hearing'
  | 'speaking'
  | 'thinking'
  | 'unavailable'
  | 'working'
  | 'listening'
  | 'muted'
  | 'asleep'
  | 'suspended'
  | 'off';

/** Tasks that wait for the user, longest waiting first. */
export function askingTasks(tasks: Task[]): Task[] {
  return tasks.filter((task) => task.authorization ?? task.inputRequest).reverse();
}

export function isActive(task: Task): boolean {
  return task.workState === 'active';
}

/** What the voice is doing, whatever the agent does. */
export function voicePresence({ gateway, voice, preferences }: State): Presence {
  if (gateway !== 'online') return gateway;
  if (voice.activity === 'listening') return 'hearing';
  if (voice.activity === 'speaking') return 'speaking';
  if (voice.activity === 'processing') return 'thinking';
  if (!voice.wanted) return 'off';
  if (voice.suspendedBy !== null) return 'suspended';
  if (voice.asleep) return 'asleep';
  if (voice.connection === 'unavailable') return 'unavailable';
  if (voice.ownership !== 'active' || voice.connection !== 'connected') return 'connecting';
  return isHearing(voice, preferences.pushToTalk) ? 'listening' : 'muted';
}

/** The one word that matters most, for a view with room for only one. */
export function overallPresence(state: State): Presence {
  const voice = voicePresence(state);
  if (state.gateway !== 'online') return voice;
  if (askingTasks(state.tasks).length > 0) return 'needsYou';
  const isQuiet = ['listening', 'muted', 'asleep', 'off'].includes(voice);
  return isQuiet && state.tasks.some(isActive) ? 'working' : voice;
}

// What the user wants of the voice, what the devices allow, and what the gateway has granted.

import type { MicrophoneFault } from '../audio/microphone';
import type { ConnectionState, Hello, Holder, Ownership, ServerEvent, VoiceState } from '../wire';

export interface Voice {
  wanted: boolean;
  /** Claim the voice even from another client. Spent once it is ours. */
  takeover: boolean;
  muted: boolean;
  /** The push-to-talk key is down. */
  held: boolean;
  microphone: 'closed' | 'open' | MicrophoneFault;
  speakerRunning: boolean;
  ownership: Ownership;
  holder: Holder | null;
  connection: ConnectionState | null;
  /** Download progress, or why the provider is unavailable. */
  connectionMessage: string | null;
  inputSampleRate: number | null;
  activity: VoiceState;
  asleep: { wakeWord: string | null; message: string | null } | null;
  /** The program that has asked for the microphone. */
  suspendedBy: string | null;
}

export const UNCONNECTED = {
  ownership: 'available',
  holder: null,
  connection: null,
  connectionMessage: null,
  inputSampleRate: null,
  activity: 'idle',
  asleep: null,
  suspendedBy: null,
} satisfies Partial<Voice>;

export const SWITCHED_OFF = {
  wanted: false,
  takeover: false,
  muted: false,
  held: false,
  microphone: 'closed',
  speakerRunning: false,
} satisfies Partial<Voice>;

export function voiceAfter(voice: Voice, event: ServerEvent): Voice {
  switch (event.type) {
    case 'voice.state':
      return { ...voice, activity: event.state };
    case 'voice.connection':
      return { ...voice, connection: event.state, connectionMessage: event.message };
    case 'voice.ready':
      return { ...voice, inputSampleRate: event.inputSampleRate };
    case 'voice.sleep': {
      const { state, wakeWord, message } = event;
      return { ...voice, asleep: state === 'sleeping' ? { wakeWord, message } : null };
    }
    case 'input.suspend':
      return { ...voice, suspendedBy: event.owner };
    case 'input.resume':
      return { ...voice, suspendedBy: null };
    case 'voice.deactivated':
      return { ...voice, ...SWITCHED_OFF, ownership: 'busy', holder: event.holder };
    case 'voice.ownership': {
      const next = { ...voice, ownership: event.state, holder: event.holder };
      if (event.state === 'busy' && voice.wanted && !voice.takeover) return { ...next, ...SWITCHED_OFF };
      if (event.state !== 'active' || voice.ownership === 'active') return next;
      // Speech gets a connection of its own, so what was known of the one for text no longer holds.
      return { ...next, takeover: false, connection: null, connectionMessage: null };
    }
    default:
      return voice;
  }
}

/** The voice is claimed only while sound can really be played: otherwise replies would wait, unheard and unseen. */
export function modeOf(voice: Voice): Hello {
  if (!voice.wanted || !voice.speakerRunning || voice.microphone === 'closed') return { textOnly: true };
  return { voiceEnabled: true, inputEnabled: voice.microphone === 'open', binaryAudio: true };
}

export function isHearing(voice: Voice, pushToTalk: boolean): boolean {
  // Asleep, sound is of use only for the wake phrase.
  if (voice.suspendedBy !== null || voice.asleep?.wakeWord === null) return false;
  return voice.microphone === 'open' && voice.ownership === 'active' && (pushToTalk ? voice.held : !voice.muted);
}

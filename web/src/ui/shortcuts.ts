import type { Decision } from '../wire';
import { useWindowEvent, type View } from './hooks';

/** Letters that are pressed with Alt, so that they work while typing and are never hit by accident. */
export const KEYS: Record<Decision | 'voice' | 'mute', string> = {
  once: 'Y',
  always: 'A',
  reject: 'N',
  voice: 'V',
  mute: 'M',
};

export function useShortcut(letter: string, action: () => void): void {
  useWindowEvent('keydown', (event) => {
    // On a Mac, Option turns a letter into a symbol, and only the key's place is left to go by.
    const pressed = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace('Key', '');
    if (pressed !== letter || !event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}

export function useVoiceShortcuts({ session, state }: View): void {
  useShortcut(KEYS.voice, () => session.toggleVoice());
  useShortcut(KEYS.mute, () => session.toggleMute());
  useWindowEvent('keydown', (event) => {
    if (event.key === 'Escape' && !event.isComposing && !document.querySelector(':popover-open')) session.interrupt();
    if (event.code !== 'Space' || !state.preferences.pushToTalk || !state.voice.wanted || needsSpace(event)) return;
    event.preventDefault();
    session.hold(true);
  });
  useWindowEvent('keyup', (event) => event.code === 'Space' && session.hold(false));
  useWindowEvent('blur', () => session.hold(false));
}

/** Space keeps its meaning in a control, unless that is the talk button or an empty message box. */
function needsSpace({ target }: KeyboardEvent): boolean {
  if (!(target instanceof Element) || target.matches('.talk, .composer textarea:placeholder-shown')) return false;
  return target.matches('input, textarea, select, button, summary');
}

import { render } from 'preact';
import type { Session } from '../session/session';
import { overallPresence, voicePresence } from '../state/status';
import { t } from '../text';
import { useView } from './hooks';
import { useLevel } from './level';
import { Questions } from './Questions';
import { VoiceButtons } from './VoiceControls';

/** The compact view: one word for the state, the last thing said, and any question. */
export function Orb({ session }: { session: Session }) {
  const view = useView(session);
  const { state } = view;
  const presence = overallPresence(state);
  const orb = useLevel<HTMLDivElement>(session, voicePresence(state));
  const said = state.entries.findLast((entry) => entry.kind === 'message' && entry.text);
  return (
    <main class="compact" data-presence={presence} data-theme={state.preferences.theme}>
      <div class="compact-state">
        <div ref={orb} class="orb" />
        <div class="compact-words">
          <h1>{t.presence[presence]}</h1>
          {said?.kind === 'message' && <p>{said.text}</p>}
        </div>
      </div>
      <Questions {...view} />
      <div class="compact-buttons">
        <VoiceButtons {...view} />
      </div>
    </main>
  );
}

/** Opens the orb in a window that stays above all others. It shares this page's socket and devices. */
export async function floatOrb(session: Session): Promise<void> {
  const floating = await window.documentPictureInPicture?.requestWindow({ width: 360, height: 280 });
  if (!floating) return;
  const { head, body, documentElement } = floating.document;
  documentElement.lang = document.documentElement.lang;
  for (const { href } of document.styleSheets) {
    if (href) head.append(Object.assign(document.createElement('link'), { rel: 'stylesheet', href }));
  }
  // Keys pressed in the floating window are the page's shortcuts too.
  for (const type of ['keydown', 'keyup'] as const) {
    floating.addEventListener(type, (event) => {
      const isTyping = (event.target as Element).matches('input, textarea, select, button:not(.talk)');
      if (isTyping && event.code === 'Space') return;
      if (!dispatchEvent(new KeyboardEvent(type, event))) event.preventDefault();
    });
  }
  floating.addEventListener('blur', () => session.hold(false));
  floating.addEventListener('pagehide', () => render(null, body));
  render(<Orb session={session} />, body);
}

import { useEffect, useRef } from 'preact/hooks';
import type { Session } from '../session/session';
import type { Presence } from '../state/status';

/** Keeps an element's `--level` at the loudness of whoever has the floor, without rendering again. */
export function useLevel<T extends HTMLElement>({ devices }: Session, presence: Presence) {
  const ref = useRef<T>(null);
  const isHeard = presence === 'listening' || presence === 'hearing';
  const read = presence === 'speaking' ? devices.outputLevel : isHeard ? devices.inputLevel : undefined;
  useEffect(() => {
    const element = ref.current;
    // A floating window goes on drawing while the page's own is hidden.
    const view = element?.ownerDocument.defaultView;
    if (!element || !view || !read) return;
    let level = 0;
    let frame = view.requestAnimationFrame(function draw() {
      level = Math.max(read(), level * 0.88);
      element.style.setProperty('--level', level.toFixed(2));
      frame = view.requestAnimationFrame(draw);
    });
    return () => {
      view.cancelAnimationFrame(frame);
      element.style.removeProperty('--level');
    };
  }, [read]);
  return ref;
}

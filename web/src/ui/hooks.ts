import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Session } from '../session/session';
import type { State } from '../state/reducer';

export interface View {
  session: Session;
  state: State;
}

export function useView(session: Session): View {
  const [state, setState] = useState(session.store.state);
  useLayoutEffect(() => {
    setState(session.store.state);
    return session.store.subscribe(() => setState(session.store.state));
  }, [session]);
  return { session, state };
}

/** The time, renewed each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return now;
}

/** Whether `condition` has held for a second, for states that are normal when they pass at once. */
export function useLasting(condition: boolean): boolean {
  const [lasted, setLasted] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLasted(condition), condition ? 1000 : 0);
    return () => clearTimeout(timer);
  }, [condition]);
  return condition && lasted;
}

/** Runs one command at a time, so that a second click cannot repeat it. */
export function useCommand(session: Session): [busy: boolean, run: (command: () => Promise<unknown>) => void] {
  const [busy, setBusy] = useState(false);
  const run = (command: () => Promise<unknown>) => {
    if (busy) return;
    setBusy(true);
    void session.run(command()).then(() => setBusy(false));
  };
  return [busy, run];
}

/** Listens on the window with the latest `handler`. */
export function useWindowEvent<K extends keyof WindowEventMap>(type: K, handler: (event: WindowEventMap[K]) => void) {
  const latest = useRef(handler);
  latest.current = handler;
  useLayoutEffect(() => {
    const listener = (event: WindowEventMap[K]) => latest.current(event);
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, [type]);
}

// What the notes and the memory share. The assistant changes both, and no event says so.

import { Refusal } from '../gateway/api';
import type { View } from './hooks';
import { usePolled } from './polling';

const POLL_MS = 2000;

/** A pane that is not `shown` stays mounted, so that it keeps what has been typed. */
export interface PaneProps extends View {
  shown: boolean;
}

export function useKept<T>(read: (before?: T) => Promise<T>, shown: boolean, { state }: View) {
  return usePolled(read, POLL_MS, shown && state.gateway === 'online');
}

/** A gateway that cannot be reached is reported elsewhere. */
export function ReadFault({ error }: { error?: Error }) {
  return error instanceof Refusal ? (
    <p class="prose fault" role="alert">
      {error.message}
    </p>
  ) : null;
}

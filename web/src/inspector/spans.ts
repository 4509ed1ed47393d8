import type { Stage, TurnTiming } from '../wire';

/** The wait for one stage, in milliseconds since the user finished. */
export interface Span {
  stage: Exclude<Stage, 'started' | 'processing'>;
  from: number;
  to: number;
}

/** What the user waited for. The time that they took to speak is no latency, so the clock starts when they stop. */
export function spansOf({ marks }: TurnTiming): Span[] {
  const zero = marks.find(({ stage }) => stage === 'processing')?.afterMs ?? 0;
  const spans: Span[] = [];
  for (const { stage, afterMs } of marks) {
    if (stage === 'started' || stage === 'processing') continue;
    const from = spans.at(-1)?.to ?? 0;
    spans.push({ stage, from, to: Math.max(from, afterMs - zero) });
  }
  return spans;
}

/** The wait until sound, or for a turn without sound until its last stage. A tool may be called during the reply. */
export function latencyOf(spans: Span[]): number {
  return (spans.find(({ stage }) => stage === 'playing') ?? spans.at(-1))?.to ?? 0;
}

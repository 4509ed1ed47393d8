import { expect, test } from 'vitest';
import type { Stage } from '../wire';
import { latencyOf, spansOf } from './spans';

function spans(marks: Partial<Record<Stage, number>>) {
  const reached = Object.entries(marks).map(([stage, afterMs]) => ({ stage: stage as Stage, afterMs }));
  return spansOf({ turnId: 'turn', startedAt: 0, marks: reached });
}

test('the clock starts when the user stops, and each stage begins where the last ended', () => {
  expect(spans({ started: 0, processing: 2000, transcribed: 2300, playing: 2450 })).toEqual([
    { stage: 'transcribed', from: 0, to: 300 },
    { stage: 'playing', from: 300, to: 450 },
  ]);
});

test('a stage that was reached before the user stopped cost no wait', () => {
  expect(spans({ started: 0, transcribed: 900, processing: 1000 })).toEqual([{ stage: 'transcribed', from: 0, to: 0 }]);
});

test('the latency ends with the sound, or without sound at the last stage', () => {
  expect(latencyOf(spans({ processing: 100, playing: 400, tool_called: 900 }))).toBe(300);
  expect(latencyOf(spans({ processing: 100, response_started: 150 }))).toBe(50);
  expect(latencyOf(spans({ started: 0 }))).toBe(0);
});

import { expect, test } from 'vitest';
import { LEAD_SAMPLES, PlaybackQueue, type Receipt } from './queue';

function setUp() {
  const receipts: Receipt[] = [];
  const queue = new PlaybackQueue((receipt) => receipts.push(receipt));
  const render = (length: number) => {
    const output = new Float32Array(length);
    queue.render(output);
    return Array.from(output, (sample) => sample * 0x8000);
  };
  return { queue, render, receipts };
}

const started = (responseId: string) => ({ type: 'playback.started', responseId });
const ended = (responseId: string) => ({ type: 'playback.ended', responseId });
const cancelled = (responseId: string, playedMs: number) => ({ type: 'playback.cancelled', responseId, playedMs });
const sound = (ms: number) => new Int16Array(ms * 24).fill(1);

test('chunks and replies join without a gap', () => {
  const { queue, render, receipts } = setUp();
  queue.append('a', Int16Array.of(1, 2, 3));
  queue.append('a', Int16Array.of(4, 5));
  queue.complete('a');
  queue.append('b', Int16Array.of(-6, 7));
  queue.complete('b');
  expect([...render(4), ...render(4)]).toEqual([1, 2, 3, 4, 5, -6, 7, 0]);
  expect(receipts).toEqual([started('a'), ended('a'), started('b'), ended('b')]);
});

test('there is no receipt for sound that has not been rendered', () => {
  const { queue, render, receipts } = setUp();
  queue.complete('silent');
  queue.append('a', sound(100));
  queue.complete('a');
  expect(receipts).toEqual([]);
  render(2399);
  expect(receipts).toEqual([started('a')]);
  render(1);
  expect(receipts).toEqual([started('a'), ended('a')]);
});

test('a reply waits for its lead, and running dry does not end it', () => {
  const { queue, render, receipts } = setUp();
  queue.append('a', new Int16Array(LEAD_SAMPLES - 1).fill(1));
  expect(render(2)).toEqual([0, 0]);
  queue.append('a', Int16Array.of(1));
  render(10 * LEAD_SAMPLES);
  expect(receipts).toEqual([started('a')]);
});

test('clearing reports what was played of each reply, not counting silence while it ran dry', () => {
  const { queue, render, receipts } = setUp();
  queue.append('a', sound(100));
  render(24_000);
  queue.append('a', sound(500));
  queue.complete('a');
  queue.append('b', sound(500));
  render(24 * 150);
  queue.clear();
  expect(receipts).toEqual([started('a'), cancelled('a', 250), cancelled('b', 0)]);
});

test('late sound does not restart a cancelled reply', () => {
  const { queue, render, receipts } = setUp();
  queue.append('a', sound(100));
  queue.clear();
  queue.append('a', sound(100));
  queue.complete('a');
  expect(render(2)).toEqual([0, 0]);
  expect(receipts).toEqual([cancelled('a', 0)]);
});

test('a reply that never completes neither blocks the next nor counts as heard', () => {
  const { queue, render, receipts } = setUp();
  queue.append('a', sound(10));
  queue.append('b', sound(10));
  queue.complete('b');
  render(480);
  expect(receipts).toEqual([started('a'), cancelled('a', 10), started('b'), ended('b')]);
});

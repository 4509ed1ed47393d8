import { expect, test } from 'vitest';
import { Framer, SILENT_TAIL_FRAMES } from './framer';

/** At 100 Hz a frame is two samples. */
function setUp() {
  const frames: number[][] = [];
  return { frames, framer: new Framer(100, (frame) => frames.push([...new Int16Array(frame)])) };
}

test('sound is clipped, scaled and cut into whole frames', () => {
  const { framer, frames } = setUp();
  framer.open = true;
  framer.push(Float32Array.of(0, 2, -2));
  framer.push(Float32Array.of(0.25, 1));
  expect(frames).toEqual([
    [0, 32767],
    [-32767, 8192],
  ]);
});

test('a closed microphone sends silence for a while, then nothing', () => {
  const { framer, frames } = setUp();
  const loud = new Float32Array(1000).fill(1);
  framer.push(loud);
  expect(frames).toEqual([]);
  framer.open = true;
  framer.push(Float32Array.of(1, 1));
  framer.open = false;
  framer.push(loud);
  expect(frames.slice(1)).toEqual(Array(SILENT_TAIL_FRAMES).fill([0, 0]));
});

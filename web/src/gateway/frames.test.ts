import { expect, test } from 'vitest';
import { decodeAudioFrame } from './frames';

test.each(['r', 'r2'])('the samples follow the id %s, at an odd offset or an even one', (id) => {
  const frame = Uint8Array.of(id.length, ...new TextEncoder().encode(id), 1, 0, 0xfe, 0xff);
  expect(decodeAudioFrame(frame.buffer)).toEqual({ id, samples: Int16Array.of(1, -2) });
});

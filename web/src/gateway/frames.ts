export interface AudioFrame {
  id: string;
  samples: Int16Array;
}

/** Reads a binary frame: the length of the response id, that id, then PCM. */
export function decodeAudioFrame(frame: ArrayBuffer): AudioFrame {
  const bytes = new Uint8Array(frame);
  const start = 1 + (bytes[0] ?? 0);
  // Copied, because an Int16Array cannot begin at an odd byte.
  const pcm = frame.slice(start);
  return {
    id: new TextDecoder().decode(bytes.subarray(1, start)),
    samples: new Int16Array(pcm, 0, pcm.byteLength >> 1),
  };
}

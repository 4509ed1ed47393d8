const FRAME_MS = 20;
/** The voice ends a turn when it hears silence, so closing the microphone mid-sentence must send some. */
export const SILENT_TAIL_FRAMES = 3000 / FRAME_MS;

/** Cuts captured sound into frames of 16-bit PCM, and lets none through while it is closed. */
export class Framer {
  open = false;
  #frame: Int16Array<ArrayBuffer>;
  #filled = 0;
  #tail = 0;

  constructor(
    rate: number,
    private readonly emit: (frame: ArrayBuffer) => void,
  ) {
    this.#frame = new Int16Array((rate * FRAME_MS) / 1000);
  }

  push(samples: Float32Array): void {
    if (this.open) this.#tail = SILENT_TAIL_FRAMES;
    for (const sample of samples) {
      if (this.#tail === 0) return;
      this.#frame[this.#filled++] = this.open ? Math.round(Math.max(-1, Math.min(1, sample)) * 0x7fff) : 0;
      if (this.#filled < this.#frame.length) continue;
      this.emit(this.#frame.slice().buffer);
      this.#filled = 0;
      if (!this.open) this.#tail--;
    }
  }
}

import { Framer } from './framer';

class Capture extends AudioWorkletProcessor {
  readonly #framer = new Framer(sampleRate, (frame) => this.port.postMessage(frame, [frame]));

  constructor() {
    super();
    this.port.onmessage = ({ data: open }: MessageEvent<boolean>) => (this.#framer.open = open);
  }

  process(inputs: Float32Array[][]): boolean {
    const input = inputs[0]?.[0];
    if (input) this.#framer.push(input);
    return true;
  }
}

registerProcessor('capture', Capture);

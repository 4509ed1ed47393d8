import { PlaybackQueue } from './queue';

export type PlaybackCommand =
  | { type: 'append'; id: string; samples: Int16Array }
  | { type: 'complete'; id: string }
  | { type: 'clear' }
  | { type: 'reset' };

class Playback extends AudioWorkletProcessor {
  #queue = this.#emptyQueue();

  constructor() {
    super();
    this.port.onmessage = ({ data }: MessageEvent<PlaybackCommand>) => {
      if (data.type === 'append') this.#queue.append(data.id, data.samples);
      else if (data.type === 'complete') this.#queue.complete(data.id);
      else if (data.type === 'clear') this.#queue.clear();
      else this.#queue = this.#emptyQueue();
    };
  }

  #emptyQueue(): PlaybackQueue {
    return new PlaybackQueue((receipt) => this.port.postMessage(receipt));
  }

  process(_inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    const output = outputs[0]?.[0];
    if (output) this.#queue.render(output.fill(0));
    return true;
  }
}

registerProcessor('playback', Playback);

import { OUTPUT_SAMPLE_RATE } from '../wire';
import { meter } from './meter';
import type { PlaybackCommand } from './playback.worklet';
import workletUrl from './playback.worklet?worker&url';
import type { Receipt } from './queue';

export interface SpeakerListener {
  receipt(receipt: Receipt): void;
  /** False while the browser holds sound back, as it does until the user has touched the page. */
  running(running: boolean): void;
}

/** Plays the assistant's replies. The browser resamples them for the device. */
export class Speaker {
  level = () => 0;
  readonly #context = new AudioContext({ sampleRate: OUTPUT_SAMPLE_RATE, latencyHint: 'interactive' });
  #node?: AudioWorkletNode;

  async start(listener: SpeakerListener): Promise<void> {
    const context = this.#context;
    await context.audioWorklet.addModule(workletUrl);
    this.#node = new AudioWorkletNode(context, 'playback', { numberOfInputs: 0, outputChannelCount: [1] });
    this.#node.port.onmessage = ({ data }: MessageEvent<Receipt>) => listener.receipt(data);
    this.#node.connect(context.destination);
    this.level = meter(this.#node);
    context.onstatechange = () => listener.running(context.state === 'running');
    listener.running(context.state === 'running');
  }

  send(command: PlaybackCommand): void {
    this.#node?.port.postMessage(command);
  }

  resume(): void {
    void this.#context.resume();
  }

  /** A device that has been unplugged leaves the sound where it was. */
  useDevice(deviceId: string): void {
    this.#context.setSinkId?.(deviceId).catch(() => undefined);
  }

  close(): void {
    this.#context.onstatechange = null;
    void this.#context.close();
  }
}

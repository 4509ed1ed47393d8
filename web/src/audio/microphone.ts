import workletUrl from './capture.worklet?worker&url';
import { meter } from './meter';

export type MicrophoneFault = 'denied' | 'missing' | 'insecure' | 'failed';

export function faultOf(error: unknown): MicrophoneFault {
  if (!isSecureContext) return 'insecure';
  const name = error instanceof DOMException ? error.name : '';
  return name === 'NotAllowedError' ? 'denied' : name === 'NotFoundError' ? 'missing' : 'failed';
}

/** An open microphone. The browser cancels the assistant's echo and resamples for the voice. */
export class Microphone {
  level = () => 0;
  #context?: AudioContext;
  #node?: AudioWorkletNode;
  #open = false;

  private constructor(private readonly stream: MediaStream) {}

  static async request(deviceId: string, onUnplugged: () => void): Promise<Microphone> {
    const processing = { channelCount: 1, echoCancellation: true, noiseSuppression: true, autoGainControl: true };
    const ask = (device: MediaTrackConstraints) =>
      navigator.mediaDevices.getUserMedia({ audio: { ...processing, ...device } });
    const stream = await ask(deviceId ? { deviceId: { exact: deviceId } } : {}).catch((error: unknown) => {
      // The chosen device may be gone, and the default is better than none.
      if (deviceId && faultOf(error) !== 'denied') return ask({});
      throw error;
    });
    for (const track of stream.getTracks()) track.onended = onUnplugged;
    return new Microphone(stream);
  }

  async capture(sampleRate: number, onFrame: (frame: ArrayBuffer) => void): Promise<void> {
    if (this.#context?.sampleRate === sampleRate) return;
    void this.#context?.close();
    const context = (this.#context = new AudioContext({ sampleRate }));
    await context.audioWorklet.addModule(workletUrl);
    if (context !== this.#context) return;
    const source = context.createMediaStreamSource(this.stream);
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: 'explicit' } as const;
    this.#node = new AudioWorkletNode(context, 'capture', mono);
    this.#node.port.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => onFrame(data);
    this.#node.port.postMessage(this.#open);
    source.connect(this.#node);
    this.level = meter(source);
  }

  /** While closed, nothing that the microphone hears leaves the page. */
  setOpen(open: boolean): void {
    if (open !== this.#open) this.#node?.port.postMessage(open);
    this.#open = open;
  }

  close(): void {
    for (const track of this.stream.getTracks()) track.stop();
    void this.#context?.close();
    this.#context = undefined;
  }
}

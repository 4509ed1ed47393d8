import { type ClientEvent, OUTPUT_SAMPLE_RATE, type ResponseId } from '../wire';

export type Receipt = Extract<ClientEvent, { type: `playback.${string}` }>;

/** A reply waits for this much sound, or for its end, so that network jitter does not chop its first word. */
export const LEAD_SAMPLES = OUTPUT_SAMPLE_RATE * 0.06;
const REMEMBERED_CANCELLATIONS = 32;

interface Reply {
  id: ResponseId;
  chunks: Int16Array[];
  received: number;
  played: number;
  complete: boolean;
}

/** Replies waiting to be heard. Receipts come from the samples handed to the sound card, never from a clock. */
export class PlaybackQueue {
  #replies: Reply[] = [];
  #cancelled: ResponseId[] = [];

  constructor(private readonly report: (receipt: Receipt) => void) {}

  append(id: ResponseId, samples: Int16Array): void {
    // Sound that was already on its way when the user interrupted must not start the reply again.
    if (samples.length === 0 || this.#cancelled.includes(id)) return;
    let reply = this.#find(id);
    if (!reply) this.#replies.push((reply = { id, chunks: [], received: 0, played: 0, complete: false }));
    reply.chunks.push(samples);
    reply.received += samples.length;
  }

  /** No more sound will come. A reply that had none gets no receipt. */
  complete(id: ResponseId): void {
    const reply = this.#find(id);
    if (reply) reply.complete = true;
  }

  clear(): void {
    for (const reply of this.#replies.splice(0)) this.#cancel(reply);
  }

  /** Fills the start of `output`, which is silent on entry, with whatever is ready. */
  render(output: Float32Array): void {
    let filled = 0;
    for (let reply = this.#replies[0]; reply; reply = this.#replies[0]) {
      const mayGrow = !reply.complete && this.#replies.length === 1;
      if (mayGrow && reply.received < LEAD_SAMPLES) return;
      filled += this.#play(reply, output.subarray(filled));
      if (mayGrow || reply.chunks.length > 0) return;
      this.#replies.shift();
      // One that a later reply overtook before its end was not heard whole.
      if (reply.complete) this.report({ type: 'playback.ended', responseId: reply.id });
      else this.#cancel(reply);
    }
  }

  #play(reply: Reply, output: Float32Array): number {
    let filled = 0;
    for (let chunk = reply.chunks[0]; chunk && filled < output.length; chunk = reply.chunks[0]) {
      const count = Math.min(chunk.length, output.length - filled);
      for (let i = 0; i < count; i++) output[filled++] = (chunk[i] ?? 0) / 0x8000;
      if (count < chunk.length) reply.chunks[0] = chunk.subarray(count);
      else reply.chunks.shift();
    }
    if (reply.played === 0 && filled > 0) this.report({ type: 'playback.started', responseId: reply.id });
    reply.played += filled;
    return filled;
  }

  #cancel({ id, played }: Reply): void {
    this.#cancelled = [...this.#cancelled, id].slice(-REMEMBERED_CANCELLATIONS);
    const playedMs = Math.round((played * 1000) / OUTPUT_SAMPLE_RATE);
    this.report({ type: 'playback.cancelled', responseId: id, playedMs });
  }

  #find(id: ResponseId): Reply | undefined {
    return this.#replies.find((reply) => reply.id === id);
  }
}

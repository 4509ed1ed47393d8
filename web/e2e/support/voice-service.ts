// A realtime voice service in DashScope's dialect. It tells speech from silence by loudness, and always hears `words`.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';

const LOUD = 1500;
/** A second and a half at 16 kHz: longer than any pause in the recordings. */
const QUIET_BYTES = 48_000;

interface Request {
  type: string;
  audio?: string;
  session?: { modalities?: string[] };
  item?: { content?: { text: string }[] };
  response?: { instructions?: string };
}

export class VoiceService {
  words = 'Hello';
  /** How long each spoken reply lasts. */
  replySeconds = 0.3;
  readonly #server = new WebSocketServer({ host: '127.0.0.1', port: 0 });

  async listen(): Promise<string> {
    this.#server.on('connection', (socket) => new Call(this, socket));
    await once(this.#server, 'listening');
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}/`;
  }

  close(): void {
    for (const socket of this.#server.clients) socket.terminate();
    this.#server.close();
  }
}

class Call {
  #speaks = true;
  #typed = '';
  #utterance?: { id: string; quietBytes: number };

  constructor(
    private readonly service: VoiceService,
    private readonly socket: WebSocket,
  ) {
    socket.on('message', (data: Buffer) => this.#handle(JSON.parse(data.toString()) as Request));
    socket.on('error', () => socket.terminate());
    this.#send('session.created', { session: {} });
  }

  #handle({ type, audio = '', session, item, response }: Request): void {
    if (type === 'input_audio_buffer.append') this.#listen(Buffer.from(audio, 'base64'));
    if (type === 'session.update') {
      this.#speaks = session?.modalities?.includes('audio') ?? true;
      this.#send('session.updated', { session });
    }
    if (type === 'conversation.item.create') {
      // What the gateway itself has to say comes in tags.
      this.#typed = item?.content?.[0]?.text.replace(/^<(\w+)>.*<\/\1>\s*/s, '') || this.#typed;
      this.#send('conversation.item.created', { item });
    }
    if (type === 'response.create') {
      if (response?.instructions) this.#respond('There is news.');
      else this.#answer(this.#typed);
    }
  }

  #listen(pcm: Buffer): void {
    if (new Int16Array(Uint8Array.from(pcm).buffer).some((sample) => sample > LOUD)) {
      const id = this.#utterance?.id ?? randomUUID();
      if (!this.#utterance) this.#send('input_audio_buffer.speech_started', { item_id: id });
      this.#utterance = { id, quietBytes: 0 };
    } else if (this.#utterance && (this.#utterance.quietBytes += pcm.length) > QUIET_BYTES) {
      const item_id = this.#utterance.id;
      this.#utterance = undefined;
      this.#send('input_audio_buffer.speech_stopped', { item_id });
      this.#send('conversation.item.input_audio_transcription.completed', { item_id, transcript: this.service.words });
      this.#answer(this.service.words);
    }
  }

  /** "Please …" asks for work, "In N seconds, …" for a daily reminder, and anything else is echoed. */
  #answer(words: string): void {
    const [, objective] = /Please (.+)/.exec(words) ?? [];
    const [, seconds, reminder] = /In (\d+) seconds, (.+)/.exec(words) ?? [];
    this.#typed = '';
    if (objective) this.#respond('On it.', 'spawn_thinking', { objective });
    else if (reminder)
      this.#respond('Noted.', 'schedule_reminder', { reminder, delay_seconds: Number(seconds), recurrence: 'daily' });
    else this.#respond(`You said: ${words}`);
  }

  #respond(text: string, tool?: string, input?: object): void {
    const response_id = randomUUID();
    this.#send('response.created', { response: { id: response_id } });
    this.#send(this.#speaks ? 'response.audio_transcript.delta' : 'response.text.delta', { response_id, delta: text });
    for (let tenth = 0; this.#speaks && tenth < this.service.replySeconds * 10; tenth++) {
      this.#send('response.audio.delta', { response_id, delta: TENTH_OF_TONE });
    }
    if (tool) {
      const call = { call_id: randomUUID(), name: tool, arguments: JSON.stringify(input) };
      this.#send('response.function_call_arguments.done', { response_id, ...call });
    }
    this.#send('response.done', { response: { id: response_id, status: 'completed' } });
  }

  #send(type: string, fields: object): void {
    this.socket.send(JSON.stringify({ type, ...fields }));
  }
}

const TENTH_OF_TONE = Buffer.from(
  Int16Array.from({ length: 2400 }, (_, i) => 2000 * Math.sin((i * 2 * Math.PI) / 60)).buffer,
).toString('base64');

import type { ClientEvent, GatewayHealth, ServerEvent } from '../wire';
import { api } from './api';
import { type AudioFrame, decodeAudioFrame } from './frames';

const HEALTH_INTERVAL_MS = 3000;
const FIRST_RETRY_MS = 250;
/** About two seconds of sound. Speech that is later than this is better dropped than answered. */
const MAX_AUDIO_BACKLOG_BYTES = 64_000;

export interface SocketListener {
  health(health: GatewayHealth): void;
  opened(): void;
  closed(): void;
  event(event: ServerEvent): void;
  audio(frame: AudioFrame): void;
}

/**
 * The realtime socket, reopened for as long as the page lives. Health is polled beside it: that reports on the agent,
 * brings the identity cookie that the upgrade needs, and exposes a gateway that has hung with its socket open.
 */
export class GatewaySocket {
  #socket?: WebSocket;
  #timer?: number;
  #retryMs = FIRST_RETRY_MS;

  constructor(
    private readonly sessionId: string,
    private readonly listener: SocketListener,
  ) {}

  async check(): Promise<void> {
    const health = await api.health().catch(() => undefined);
    if (!health) return this.drop();
    this.listener.health(health);
    this.#socket ??= this.#open();
    this.#checkIn(HEALTH_INTERVAL_MS);
  }

  /** Gives up this connection and tries for a new one. */
  drop(): void {
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
      this.#socket = undefined;
    }
    this.listener.closed();
    this.#checkIn(this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, HEALTH_INTERVAL_MS);
  }

  /** The connection has proved good, so the next loss is retried at once. */
  resetBackoff(): void {
    this.#retryMs = FIRST_RETRY_MS;
  }

  send(event: ClientEvent): void {
    this.#ready?.send(JSON.stringify(event));
  }

  sendAudio(frame: ArrayBuffer): void {
    if (this.#ready && this.#ready.bufferedAmount < MAX_AUDIO_BACKLOG_BYTES) this.#ready.send(frame);
  }

  get #ready(): WebSocket | undefined {
    return this.#socket?.readyState === WebSocket.OPEN ? this.#socket : undefined;
  }

  #checkIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => void this.check(), ms);
  }

  #open(): WebSocket {
    const origin = location.origin.replace(/^http/, 'ws');
    const socket = new WebSocket(`${origin}/api/realtime?sessionId=${encodeURIComponent(this.sessionId)}`);
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => this.listener.opened();
    socket.onclose = () => this.drop();
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === 'string') this.listener.event(JSON.parse(data) as ServerEvent);
      else this.listener.audio(decodeAudioFrame(data));
    };
    return socket;
  }
}

import { api, reasonOf } from '../gateway/api';
import { GatewaySocket } from '../gateway/socket';
import { page } from '../page';
import { type Preferences, savedPreferences, savedVoice } from '../preferences';
import { type Attachment, breachOf, partOf } from '../state/attachments';
import { initialState } from '../state/reducer';
import { isActive } from '../state/status';
import { Store } from '../state/store';
import { modeOf, SWITCHED_OFF, type Voice } from '../state/voice';
import { locale, t, timeZone } from '../text';
import type { ServerEvent } from '../wire';
import { Devices } from './devices';
import { readAttachment } from './files';

/** How long a reloaded page waits for its devices, so that a waiting result is spoken rather than sent as text. */
const DEVICE_WAIT_MS = 2000;
/** Lets the gateway tell this page's return from another's arrival. Plain HTTP has no `randomUUID`. */
const INSTANCE_ID = crypto.getRandomValues(new Uint32Array(3)).join('-');

/** One conversation with the gateway: the user's commands, and the effects that follow from the state. */
export class Session {
  readonly store = new Store(initialState(savedPreferences.load()));
  readonly #socket: GatewaySocket = new GatewaySocket(page.sessionId, {
    health: (health) => {
      this.store.dispatch({ type: 'set', change: { health } });
      void this.#refreshBorrowedTasks();
    },
    opened: () => void this.#opened(),
    closed: () => this.#closed(),
    event: (event) => this.#receive(event),
    audio: (frame) => this.devices.play({ type: 'append', ...frame }),
  });
  readonly devices = new Devices(this.store, this.#socket);
  /** What the open socket has been told. */
  #told: { mode?: string; staged?: Attachment[] } = {};

  start(): void {
    this.store.subscribe(() => this.#sync());
    const { on, muted } = savedVoice.load();
    if (!on && !page.takeover) return void this.#socket.check();
    this.#setVoice({ wanted: true, muted, takeover: page.takeover });
    const connect = () => {
      clearTimeout(timer);
      unsubscribe();
      void this.#socket.check();
    };
    const timer = setTimeout(connect, DEVICE_WAIT_MS);
    const unsubscribe = this.store.subscribe(() => modeOf(this.store.state.voice).voiceEnabled && connect());
  }

  toggleVoice(): void {
    const { wanted, ownership, asleep } = this.store.state.voice;
    if (asleep) this.setAsleep(false);
    this.#setVoice(wanted ? SWITCHED_OFF : { wanted: true, takeover: ownership === 'busy' });
  }

  toggleMute(): void {
    const { wanted, muted } = this.store.state.voice;
    if (wanted) this.#setVoice({ muted: !muted });
  }

  hold(held: boolean): void {
    if (held !== this.store.state.voice.held) this.#setVoice({ held });
  }

  setAsleep(asleep: boolean): void {
    this.#socket.send({ type: asleep ? 'sleep' : 'wake' });
  }

  interrupt(): void {
    this.#socket.send({ type: 'interrupt' });
    this.devices.play({ type: 'clear' });
  }

  say(text: string): void {
    const parts = this.store.state.attachments.map(partOf);
    this.store.dispatch({ type: 'set', change: { attachments: [], error: null } });
    this.#socket.send({ type: 'input.message', text, parts });
  }

  async attach(files: File[]): Promise<void> {
    for (const file of files) {
      const breach = breachOf(this.store.state.attachments, file.size);
      const attachment = breach ? undefined : await readAttachment(file).catch(() => undefined);
      if (attachment) this.#setAttachments([...this.store.state.attachments, attachment]);
      else this.showError(t.attachmentFault[breach ?? 'unreadable'](file.name));
    }
  }

  detach(attachment: Attachment): void {
    this.#setAttachments(this.store.state.attachments.filter((other) => other !== attachment));
  }

  prefer(change: Partial<Preferences>): void {
    const preferences = { ...this.store.state.preferences, ...change };
    savedPreferences.save(preferences);
    this.store.dispatch({ type: 'set', change: { preferences } });
  }

  /** Shows the failure of an HTTP command. Its success needs no handling: that comes as an event. */
  async run(command: Promise<unknown>): Promise<void> {
    this.showError(null);
    await command.catch((error: unknown) => this.showError(reasonOf(error)));
  }

  showError(error: string | null): void {
    this.store.dispatch({ type: 'set', change: { error } });
  }

  async #opened(): Promise<void> {
    const told = (this.#told = {});
    this.store.dispatch({ type: 'opened' });
    // Asked for only now, so that every change is either in the snapshot or comes over the socket.
    const snapshot = await api.snapshot(page.sessionId).catch(() => undefined);
    if (told !== this.#told) return;
    if (!snapshot) return this.#socket.drop();
    this.#socket.resetBackoff();
    this.store.dispatch({ type: 'snapshot', snapshot });
  }

  /** Another conversation's tasks are sent here only while it has no client of its own, so their news can stop. */
  async #refreshBorrowedTasks(): Promise<void> {
    for (const known of this.store.state.tasks.filter((task) => isActive(task) && task.sessionId !== page.sessionId)) {
      const task = await api.task(known.id).catch(() => undefined);
      if (task && this.store.state.tasks.includes(known)) this.#receive({ type: 'task.snapshot', task });
    }
  }

  #closed(): void {
    this.#told = {};
    this.devices.play({ type: 'reset' });
    this.store.dispatch({ type: 'closed' });
  }

  #receive(event: ServerEvent): void {
    if (event.type === 'audio.done') this.devices.play({ type: 'complete', id: event.responseId });
    if (event.type === 'playback.clear') this.devices.play({ type: 'clear' });
    this.store.dispatch({ type: 'event', event, now: Date.now() });
    if (event.type === 'input.suspend') this.#socket.send({ type: 'input.suspend.ack' });
  }

  #sync(): void {
    const { gateway, voice, attachments } = this.store.state;
    savedVoice.save({ on: voice.wanted, muted: voice.muted });
    this.devices.sync();
    if (gateway !== 'online') return;
    this.#tellMode(voice);
    const staged = voice.ownership === 'active' && attachments.length > 0 ? attachments : undefined;
    if (staged !== this.#told.staged) this.#socket.send({ type: 'input.parts', parts: staged?.map(partOf) ?? [] });
    this.#told.staged = staged;
  }

  #tellMode(voice: Voice): void {
    const mode = modeOf(voice);
    if (JSON.stringify(mode) === this.#told.mode) return;
    this.#told.mode = JSON.stringify(mode);
    if (mode.textOnly) this.devices.play({ type: 'clear' });
    this.#socket.send({
      type: 'connect',
      ...mode,
      takeover: voice.takeover && !mode.textOnly,
      clientType: 'web',
      clientStates: ['sleeping'],
      clientInstanceId: INSTANCE_ID,
      timeZone,
      locale,
    });
  }

  #setVoice(change: Partial<Voice>): void {
    this.store.dispatch({ type: 'voice', change });
  }

  #setAttachments(attachments: Attachment[]): void {
    this.store.dispatch({ type: 'set', change: { attachments } });
  }
}

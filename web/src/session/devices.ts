import { faultOf, Microphone } from '../audio/microphone';
import type { PlaybackCommand } from '../audio/playback.worklet';
import { Speaker } from '../audio/speaker';
import type { GatewaySocket } from '../gateway/socket';
import type { Store } from '../state/store';
import { isHearing, SWITCHED_OFF, type Voice } from '../state/voice';
import { t } from '../text';

/** Keeps the microphone and the speaker as the state wants them, and reports what they allow. */
export class Devices {
  #speaker?: Speaker;
  #speakerId = '';
  #microphone?: Microphone;
  /** The latest request for a microphone. The user may change their mind while the browser is asking. */
  #request?: { deviceId: string };

  constructor(
    private readonly store: Store,
    private readonly socket: GatewaySocket,
  ) {}

  readonly inputLevel = () => this.#microphone?.level() ?? 0;
  readonly outputLevel = () => this.#speaker?.level() ?? 0;

  sync(): void {
    const { voice, preferences } = this.store.state;
    if (!voice.wanted) return this.#close();
    this.#speaker ??= this.#openSpeaker();
    if (this.#speakerId !== preferences.speaker) this.#speaker.useDevice((this.#speakerId = preferences.speaker));
    if (voice.suspendedBy !== null && voice.microphone !== 'closed') return this.#closeMicrophone();
    if (this.#request?.deviceId !== preferences.microphone) void this.openMicrophone();
    const microphone = this.#microphone;
    microphone?.setOpen(isHearing(voice, preferences.pushToTalk));
    if (voice.inputSampleRate === null) return;
    microphone
      ?.capture(voice.inputSampleRate, (frame) => this.socket.sendAudio(frame))
      .catch(() => microphone === this.#microphone && this.#report({ microphone: 'failed' }));
  }

  play(command: PlaybackCommand): void {
    this.#speaker?.send(command);
  }

  resumeSound(): void {
    this.#speaker?.resume();
  }

  async openMicrophone(): Promise<void> {
    this.#closeMicrophone();
    const request = (this.#request = { deviceId: this.store.state.preferences.microphone });
    try {
      const microphone = await Microphone.request(request.deviceId, () => void this.openMicrophone());
      if (request !== this.#request) return microphone.close();
      this.#microphone = microphone;
      this.#report({ microphone: 'open' });
    } catch (error) {
      if (request === this.#request) this.#report({ microphone: faultOf(error) });
    }
    // A browser that held sound back allows it to a page that is recording.
    this.resumeSound();
  }

  #openSpeaker(): Speaker {
    const speaker = new Speaker();
    speaker
      .start({
        receipt: (receipt) => this.socket.send(receipt),
        running: (speakerRunning) => speaker === this.#speaker && this.#report({ speakerRunning }),
      })
      .catch(() => {
        if (speaker !== this.#speaker) return;
        this.#report(SWITCHED_OFF);
        this.store.dispatch({
          type: 'set',
          change: { error: isSecureContext ? t.noSound : t.microphoneFault.insecure },
        });
      });
    return speaker;
  }

  #close(): void {
    this.#closeMicrophone();
    this.#speaker?.close();
    this.#speaker = undefined;
    this.#speakerId = '';
  }

  #closeMicrophone(): void {
    this.#microphone?.close();
    this.#microphone = this.#request = undefined;
  }

  #report(change: Partial<Voice>): void {
    this.store.dispatch({ type: 'voice', change });
  }
}

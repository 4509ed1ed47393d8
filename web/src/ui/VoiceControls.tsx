import { AudioLines, Mic, MicOff, Moon, Power, CircleStop } from 'lucide-preact';
import { voicePresence } from '../state/status';
import { t } from '../text';
import { IconButton } from './buttons';
import type { View } from './hooks';
import { useLevel } from './level';
import { KEYS } from './shortcuts';
import { heldBy } from './Status';

function MicrophoneButton({ session, state: { voice, preferences } }: View) {
  if (voice.microphone !== 'open') return null;
  if (!preferences.pushToTalk) {
    return (
      <IconButton
        icon={voice.muted ? MicOff : Mic}
        label={t.mute}
        class="icon-button mute"
        aria-pressed={voice.muted}
        aria-keyshortcuts={`Alt+${KEYS.mute}`}
        onClick={() => session.toggleMute()}
      />
    );
  }
  return (
    <button
      type="button"
      class="button talk"
      aria-pressed={voice.held}
      aria-keyshortcuts="Space"
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        session.hold(true);
      }}
      onLostPointerCapture={() => session.hold(false)}
    >
      <Mic /> {t.holdToTalk}
    </button>
  );
}

export function VoiceButtons(view: View) {
  const { session, state } = view;
  const { wanted, ownership, activity, asleep } = state.voice;
  return (
    <>
      <button
        type="button"
        class="button voice-switch"
        data-on={wanted}
        aria-keyshortcuts={`Alt+${KEYS.voice}`}
        disabled={!wanted && state.gateway !== 'online'}
        onClick={() => session.toggleVoice()}
      >
        {wanted ? <Power /> : <AudioLines />}
        <span>{wanted ? t.endVoice : ownership === 'busy' ? t.takeOver : t.startVoice}</span>
      </button>
      <MicrophoneButton {...view} />
      {ownership === 'active' && (activity === 'idle' || activity === 'listening') && (
        <IconButton
          icon={Moon}
          label={t.sleep}
          aria-pressed={asleep !== null}
          onClick={() => session.setAsleep(!asleep)}
        />
      )}
      {(activity === 'speaking' || activity === 'processing') && (
        <IconButton
          icon={CircleStop}
          label={t.interrupt}
          aria-keyshortcuts="Escape"
          onClick={() => session.interrupt()}
        />
      )}
    </>
  );
}

export function VoiceControls(view: View) {
  const { voice } = view.state;
  const presence = voicePresence(view.state);
  const meter = useLevel<HTMLSpanElement>(view.session, presence);
  const whenOff = voice.ownership === 'busy' ? heldBy(voice.holder) : '';
  return (
    <>
      <VoiceButtons {...view} />
      <p class="presence" data-presence={presence}>
        <span ref={meter} class="meter" hidden={presence === 'off' || presence === 'offline'}>
          <i />
          <i />
          <i />
          <i />
        </span>
        <span class="clip">{presence === 'off' ? whenOff : t.presence[presence]}</span>
      </p>
    </>
  );
}

import { useEffect, useState } from 'preact/hooks';
import { addressOf } from '../page';
import type { Preferences } from '../preferences';
import { t } from '../text';
import type { View } from './hooks';
import { KEYS } from './shortcuts';

const SHORTCUTS = [
  [t.toggleVoice, `Alt ${KEYS.voice}`],
  [t.mute, `Alt ${KEYS.mute}`],
  [t.holdToTalk, 'Space'],
  [t.interrupt, 'Esc'],
];

/** Browsers name the devices only once the microphone has been allowed. */
function useDevices(microphoneIsOpen: boolean): MediaDeviceInfo[] {
  const [devices, setDevices] = useState<MediaDeviceInfo[]>([]);
  useEffect(() => {
    if (!isSecureContext) return;
    const list = () => void navigator.mediaDevices.enumerateDevices().then(setDevices);
    list();
    navigator.mediaDevices.addEventListener('devicechange', list);
    return () => navigator.mediaDevices.removeEventListener('devicechange', list);
  }, [microphoneIsOpen]);
  return devices.filter(({ deviceId, label }) => label && deviceId !== 'default');
}

interface ChoiceProps {
  label: string;
  value: string;
  options: [value: string, label: string][];
  onChoose: (value: string) => void;
}

function Choice({ label, value, options, onChoose }: ChoiceProps) {
  const shown = options.some(([option]) => option === value) ? value : options[0]?.[0];
  return (
    <label class="row">
      <span>{label}</span>
      <select value={shown} onChange={(event) => onChoose(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Settings({ session, state: { preferences, voice } }: View) {
  const devices = useDevices(voice.microphone === 'open');
  const deviceChoice = (role: 'microphone' | 'speaker', kind: MediaDeviceKind) => (
    <Choice
      label={t[role]}
      value={preferences[role]}
      options={[
        ['', t.systemDefault],
        ...devices.filter((device) => device.kind === kind).map((d): [string, string] => [d.deviceId, d.label]),
      ]}
      onChoose={(deviceId) => session.prefer({ [role]: deviceId })}
    />
  );
  const chooseLanguage = (language: string) => {
    session.prefer({ language });
    location.replace(addressOf(location.pathname, 'lang'));
  };
  return (
    <div id="settings" class="popover" popover="auto" role="dialog" aria-label={t.settings}>
      <section>
        {deviceChoice('microphone', 'audioinput')}
        {'setSinkId' in AudioContext.prototype && deviceChoice('speaker', 'audiooutput')}
        <label class="row">
          <span>{t.pushToTalk}</span>
          <input
            type="checkbox"
            checked={preferences.pushToTalk}
            onChange={(event) => session.prefer({ pushToTalk: event.currentTarget.checked })}
          />
        </label>
      </section>
      <section>
        <Choice
          label={t.theme}
          value={preferences.theme}
          options={[
            ['system', t.systemDefault],
            ['light', t.light],
            ['dark', t.dark],
          ]}
          onChoose={(theme) => session.prefer({ theme: theme as Preferences['theme'] })}
        />
        <Choice
          label={t.language}
          value={preferences.language}
          options={[
            ['', t.systemDefault],
            ['en', 'English'],
            ['zh', '中文'],
          ]}
          onChoose={chooseLanguage}
        />
      </section>
      <section class="keyboard-only" aria-label={t.shortcuts}>
        {SHORTCUTS.map(([action, keys]) => (
          <p key={keys} class="row fact">
            <span>{action}</span>
            <kbd>{keys}</kbd>
          </p>
        ))}
      </section>
    </div>
  );
}

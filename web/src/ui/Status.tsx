import { Network } from 'lucide-preact';
import { addressOf } from '../page';
import type { State } from '../state/reducer';
import { t } from '../text';
import type { BackendStatus, Holder } from '../wire';

interface Part {
  name: string;
  tone: 'good' | 'busy' | 'bad' | 'quiet';
  word: string;
  facts?: [string, string | null][];
  notes?: string[];
}

const AGENT_TONES: Record<BackendStatus, Part['tone']> = {
  not_configured: 'quiet',
  stopped: 'quiet',
  starting: 'busy',
  ready: 'good',
  failed: 'bad',
};

export function heldBy(holder: Holder | null): string {
  return t.heldBy(holder?.label ?? (holder?.type === 'web' ? t.anotherTab : t.anotherClient));
}

function voiceCondition({ voice }: State): Pick<Part, 'tone' | 'word'> {
  if (voice.asleep) return { tone: 'quiet', word: t.presence.asleep };
  if (voice.connection === 'unavailable') return { tone: 'bad', word: t.unavailable };
  if (voice.connection === 'connecting') return { tone: 'busy', word: t.presence.connecting };
  if (voice.ownership === 'busy') return { tone: 'quiet', word: heldBy(voice.holder) };
  const isOn = voice.ownership === 'active' && voice.connection === 'connected';
  return isOn ? { tone: 'good', word: t.connected } : { tone: 'quiet', word: t.off };
}

function partsOf(state: State): Part[] {
  const { gateway, health } = state;
  if (gateway !== 'online' || !health) {
    // What was last known of the voice and the agent may no longer be true.
    return [
      {
        name: t.gateway,
        tone: gateway === 'offline' ? 'bad' : 'busy',
        word: t.presence[gateway === 'offline' ? gateway : 'connecting'],
      },
      { name: t.voice, tone: 'quiet', word: t.unknown },
      { name: t.agent, tone: 'quiet', word: t.unknown },
    ];
  }
  const { backend } = health;
  return [
    { name: t.gateway, tone: 'good', word: t.connected, facts: [[t.version, health.version]] },
    { name: t.voice, ...voiceCondition(state), facts: [[health.realtimeLabel, health.realtimeModel]] },
    {
      name: backend.enabled ? backend.label : t.agent,
      tone: AGENT_TONES[backend.status],
      word: t.agentStatus[backend.status],
      facts: [
        [t.workspace, backend.directory],
        [t.model, backend.model],
        [t.permissionMode, backend.permissionMode],
      ],
      notes: backend.enabled ? backend.notices : [t.noAgent],
    },
  ];
}

/** Three lights, for the gateway, the voice and the agent, which open into the details. */
export function Status({ state }: { state: State }) {
  const parts = partsOf(state);
  const label = `${t.status}. ${parts.map(({ name, word }) => `${name}: ${word}`).join('. ')}`;
  return (
    <>
      <button type="button" class="lights" popovertarget="status">
        <span class="for-readers">{label}</span>
        {parts.map(({ name, tone, word }, index) => (
          <span key={index} aria-hidden="true" title={`${name}: ${word}`}>
            <i class="dot" data-tone={tone} />
            <span class="light-name">{name}</span>
          </span>
        ))}
      </button>
      <div id="status" class="popover" popover="auto" role="dialog" aria-label={t.status}>
        {parts.map(({ name, tone, word, facts = [], notes = [] }, index) => (
          <section key={index}>
            <div class="row">
              <i class="dot" data-tone={tone} />
              <h2>{name}</h2>
              <span>{word}</span>
            </div>
            {facts
              .filter(([, value]) => value)
              .map(([fact, value]) => (
                <p key={fact} class="row fact">
                  <span>{fact}</span>
                  <span>{value}</span>
                </p>
              ))}
            {notes.map((note) => (
              <p key={note} class="fact">
                {note}
              </p>
            ))}
          </section>
        ))}
        <section>
          <a class="row" href={addressOf('/debug')} target="_blank">
            <Network /> {t.inspector}
          </a>
        </section>
      </div>
    </>
  );
}

import { CircleAlert, Info, type LucideIcon, Moon, ShieldCheck, X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { api } from '../gateway/api';
import { page } from '../page';
import { locale, t } from '../text';
import type { Grant } from '../wire';
import { IconButton } from './buttons';
import { useCommand, useLasting, useNow, type View } from './hooks';

interface NoticeProps {
  text: string;
  isFault?: boolean;
  icon?: LucideIcon;
  children?: ComponentChildren;
}

export function Notice({ text, isFault, icon: Icon = isFault ? CircleAlert : Info, children }: NoticeProps) {
  return (
    <div class="notice" data-fault={isFault} role={isFault ? 'alert' : 'status'}>
      <Icon />
      <p>{text}</p>
      {children}
    </div>
  );
}

function GrantNotice({ session, grant }: Pick<View, 'session'> & { grant: Grant }) {
  const [busy, run] = useCommand(session);
  const now = useNow(true);
  if (grant.expiresAt <= now) return null;
  const until = new Date(grant.expiresAt).toLocaleTimeString(locale, { timeStyle: 'short' });
  const text = grant.sessionId === page.sessionId ? t.grant(until) : t.grantElsewhere(grant.sessionId, until);
  return (
    <Notice icon={ShieldCheck} text={text}>
      <button type="button" class="button" disabled={busy} onClick={() => run(() => api.revoke(grant.sessionId))}>
        {t.revoke}
      </button>
    </Notice>
  );
}

/** Whatever is wrong, with its fix, and whatever stands that the user should not forget. */
export function Notices({ session, state: { gateway, voice, health, error, grants } }: View) {
  const [dismissedFault, setDismissedFault] = useState<string>();
  const isSoundHeld = useLasting(voice.wanted && voice.microphone !== 'closed' && !voice.speakerRunning);
  if (gateway === 'offline') return <Notice isFault text={t.gatewayDown} />;
  const fault = voice.microphone === 'open' || voice.microphone === 'closed' ? undefined : voice.microphone;
  return (
    <>
      {voice.connection === 'unavailable' && <Notice isFault text={voice.connectionMessage ?? t.voiceDown} />}
      {voice.connection === 'connecting' && voice.connectionMessage && <Notice text={voice.connectionMessage} />}
      {health?.backend.status === 'failed' && <Notice isFault text={health.backend.error ?? t.agentDown} />}
      {fault && fault !== dismissedFault && (
        <Notice text={t.microphoneFault[fault]}>
          <button type="button" class="button" onClick={() => void session.devices.openMicrophone()}>
            {t.retry}
          </button>
          <IconButton icon={X} label={t.dismiss} onClick={() => setDismissedFault(fault)} />
        </Notice>
      )}
      {voice.wanted && voice.suspendedBy !== null && <Notice text={t.suspendedBy(voice.suspendedBy)} />}
      {voice.asleep && (
        <Notice icon={Moon} text={voice.asleep.message ?? t.asleep(voice.asleep.wakeWord)}>
          <button type="button" class="button" onClick={() => session.setAsleep(false)}>
            {t.wake}
          </button>
        </Notice>
      )}
      {isSoundHeld && (
        <Notice text={t.soundBlocked}>
          <button type="button" class="button" onClick={() => session.devices.resumeSound()}>
            {t.enableSound}
          </button>
        </Notice>
      )}
      {grants.map((grant) => (
        <GrantNotice key={grant.sessionId} session={session} grant={grant} />
      ))}
      {error && (
        <Notice isFault text={error}>
          <IconButton icon={X} label={t.dismiss} onClick={() => session.showError(null)} />
        </Notice>
      )}
    </>
  );
}

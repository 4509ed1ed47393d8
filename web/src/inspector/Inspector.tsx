import { useEffect, useState } from 'preact/hooks';
import { api } from '../gateway/api';
import { addressOf } from '../page';
import { locale, t } from '../text';
import { duration } from '../text/format';
import { Brand } from '../ui/Brand';
import { Notice } from '../ui/Notices';
import { type Row, rowsOf, type Sample } from './rows';

const POLL_MS = 1000;
const TONES = { running: 'good', starting: 'busy', stuck: 'bad' };

function useRows(): { rows: Row[]; offline: boolean } {
  const [view, setView] = useState({ rows: [] as Row[], offline: false });
  useEffect(() => {
    let timer: number;
    const poll = async (before?: Sample) => {
      const tree = await api.actors().catch(() => undefined);
      const sample = tree && { at: performance.now(), actors: tree.actors };
      setView({ rows: sample ? rowsOf(sample, before) : [], offline: !sample });
      timer = window.setTimeout(() => void poll(sample), POLL_MS);
    };
    void poll();
    return () => clearTimeout(timer);
  }, []);
  return view;
}

function ActorRow({ kind, name, status, state, mailbox, rate, handled, restarts, uptimeMs, depth }: Row) {
  return (
    <tr>
      <th scope="row">
        <span class="branch">
          {Array.from({ length: depth }, (_, level) => (
            <i key={level} class="guide" />
          ))}
          <i class="dot" data-tone={TONES[status]} role="img" aria-label={t.actorStatus[status]} />
          {kind}
          {name !== kind && <span class="muted">{name}</span>}
        </span>
      </th>
      <td>{status === 'running' ? state : [t.actorStatus[status], state].filter(Boolean).join(' · ')}</td>
      <td data-notable={mailbox > 0}>{mailbox}</td>
      <td>{rate?.toFixed(1) ?? '–'}</td>
      <td>{handled.toLocaleString(locale)}</td>
      <td data-notable={restarts > 0}>{restarts}</td>
      <td>{duration(uptimeMs)}</td>
    </tr>
  );
}

/** The live supervision tree. It opens no socket, so looking changes nothing. */
export function Inspector() {
  const { rows, offline } = useRows();
  useEffect(() => void (document.title = `${t.inspector} · qwenaudio`), []);
  return (
    <div class="app">
      <header class="header">
        <Brand detail={t.inspector} />
        <a class="button" href={addressOf('/')}>
          {t.conversation}
        </a>
      </header>
      <main class="inspector" tabIndex={0}>
        {offline ? (
          <Notice isFault text={t.gatewayDown} />
        ) : (
          <table>
            <caption class="label">{t.actors(rows.length)}</caption>
            <thead>
              <tr>
                {Object.values(t.column).map((title) => (
                  <th key={title} scope="col">
                    {title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <ActorRow key={row.id} {...row} />
              ))}
            </tbody>
          </table>
        )}
      </main>
    </div>
  );
}

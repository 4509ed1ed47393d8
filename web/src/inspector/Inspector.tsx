import { useEffect } from 'preact/hooks';
import { api } from '../gateway/api';
import { addressOf } from '../page';
import { locale, t } from '../text';
import { duration } from '../text/format';
import { Brand } from '../ui/Brand';
import { Notice } from '../ui/Notices';
import { usePolled } from '../ui/polling';
import { type Row, rowsOf, type Sample } from './rows';
import { Waterfall } from './Waterfall';

const POLL_MS = 1000;
const TONES = { running: 'good', starting: 'busy', stuck: 'bad' };

async function read(before?: Sample): Promise<Sample & { rows: Row[] }> {
  const { actors } = await api.actors();
  const sample = { at: performance.now(), actors };
  return { ...sample, rows: rowsOf(sample, before) };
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

/** The live supervision tree and the turns' latency. It opens no socket, so it is no client. */
export function Inspector() {
  const { value: tree, error: offline } = usePolled(read, POLL_MS);
  // Read apart, since an actor answers this, and the tree matters most when one is stuck.
  const { value: timings } = usePolled(api.turns, POLL_MS);
  const rows = tree?.rows ?? [];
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
        {!offline && timings && <Waterfall turns={timings.turns} />}
      </main>
    </div>
  );
}

import { ChevronRight } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { locale, t } from '../text';
import type { TurnTiming } from '../wire';
import { latencyOf, type Span, spansOf } from './spans';

const milliseconds = (ms: number) => `${ms.toLocaleString(locale)} ms`;

function Track({ spans, scale }: { spans: Span[]; scale: number }) {
  const share = (ms: number) => `${(100 * ms) / Math.max(1, scale)}%`;
  return (
    <span class="track">
      {spans.map(({ stage, from, to }) => (
        <i key={stage} data-stage={stage} style={{ left: share(from), width: share(to - from) }} />
      ))}
    </span>
  );
}

function Turn({ at, spans, scale, isLatest }: { at: number; spans: Span[]; scale: number; isLatest: boolean }) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? isLatest;
  const latency = latencyOf(spans);
  return (
    <li class="turn">
      <button type="button" class="timing" aria-expanded={open} onClick={() => choose(!open)}>
        <span>
          <ChevronRight /> {new Date(at).toLocaleTimeString(locale)}
        </span>
        <Track spans={spans.filter(({ to }) => to <= latency)} scale={scale} />
        <span>{milliseconds(latency)}</span>
      </button>
      {open && (
        <ol>
          {spans.map((span) => (
            <li key={span.stage} class="timing muted">
              <span>{t.stage[span.stage]}</span>
              <Track spans={[span]} scale={spans.at(-1)?.to ?? 0} />
              <span>+{milliseconds(span.to - span.from)}</span>
            </li>
          ))}
        </ol>
      )}
    </li>
  );
}

/** The turns, newest first and on one scale. Each opens into its stages, on a scale of its own. */
export function Waterfall({ turns }: { turns: TurnTiming[] }) {
  const timed = turns.map((turn) => ({ ...turn, spans: spansOf(turn) })).filter(({ spans }) => spans.length > 0);
  const scale = Math.max(...timed.map(({ spans }) => latencyOf(spans)));
  return (
    <section class="waterfall" aria-labelledby="waterfall-title">
      <h2 id="waterfall-title" class="label">
        {t.latency}
      </h2>
      {timed.length === 0 && <p class="muted">{t.noTurns}</p>}
      <ol>
        {timed.reverse().map(({ turnId, startedAt, spans }, index) => (
          <Turn key={turnId} at={startedAt} spans={spans} scale={scale} isLatest={index === 0} />
        ))}
      </ol>
    </section>
  );
}

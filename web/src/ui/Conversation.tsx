import { ArrowDown } from 'lucide-preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Message } from '../state/conversation';
import { moment, t } from '../text';
import { en } from '../text/en';
import { IconButton } from './buttons';
import type { View } from './hooks';
import { OutcomeCard } from './Outcome';

/** Entries drawn at first, and added by each "show earlier". */
const PAGE = 100;
const NEAR_END_PX = 48;

/** Keeps a scrolling element at its end as `content` changes, unless the user has scrolled back to read. */
function useFollow(content: unknown) {
  const ref = useRef<HTMLElement>(null);
  const lastTop = useRef(0);
  const [following, setFollowing] = useState(true);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element || !following) return;
    const toEnd = () => (element.scrollTop = element.scrollHeight);
    const observer = new ResizeObserver(toEnd);
    observer.observe(element);
    // Media takes up its room only when it has loaded.
    const over = new AbortController();
    for (const type of ['load', 'loadedmetadata'])
      element.addEventListener(type, toEnd, { capture: true, signal: over.signal });
    toEnd();
    return () => {
      observer.disconnect();
      over.abort();
    };
  }, [content, following]);
  const onScroll = () => {
    if (!ref.current) return;
    const { scrollTop, scrollHeight, clientHeight } = ref.current;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) setFollowing(true);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  };
  return { ref, onScroll, following, setFollowing };
}

/** A written announcement may go on to quote the result that is just above it, so the rest is folded. */
function Words({ text, announces }: Message) {
  const end = announces ? text.indexOf('\n\n') : -1;
  if (end < 1) return <p class="prose">{text}</p>;
  return (
    <details>
      <summary>{text.slice(0, end)}</summary>
      <p class="prose muted">{text.slice(end).trim()}</p>
    </details>
  );
}

function MessageRow({ message }: { message: Message }) {
  return useMemo(
    () => (
      <div class="message" data-role={message.role} aria-busy={message.live} title={moment(message.at)}>
        <span class="for-readers">{message.role === 'user' ? t.you : t.assistant}: </span>
        <Words {...message} />
        {message.interrupted && <small>{t.interrupted}</small>}
      </div>
    ),
    [message],
  );
}

function Welcome({ state }: View) {
  const hasAgent = state.health?.backend.enabled;
  // The embedded voice understands English only.
  const { workExamples, chatExamples } = state.health?.realtimeProvider === 'embedded' ? en : t;
  return (
    <div class="welcome">
      <h2>{t.welcome}</h2>
      <p>{hasAgent ? t.welcomeDetail : t.noAgent}</p>
      <h3 class="label">{t.trySaying}</h3>
      <ul>
        {[...(hasAgent ? workExamples : []), ...chatExamples].map((example) => (
          <li key={example}>“{example}”</li>
        ))}
      </ul>
    </div>
  );
}

export function Conversation(view: View) {
  const { session, state } = view;
  const entries = useMemo(() => state.entries.filter((e) => e.kind === 'outcome' || e.text), [state.entries]);
  const { ref, onScroll, following, setFollowing } = useFollow(entries);
  const lastTurn = entries.findLast((entry) => entry.kind === 'message' && entry.role === 'user')?.id;
  // Whoever has just said something wants to see the answer.
  useLayoutEffect(() => setFollowing(true), [lastTurn, setFollowing]);
  const [first, setFirst] = useState(0);
  // The window slides only at the end of the log, so that nothing moves under a user who is reading.
  const start = following ? Math.max(0, entries.length - PAGE) : first;
  const fromEnd = useRef(0);
  useLayoutEffect(() => {
    setFirst(start);
    if (ref.current && fromEnd.current) ref.current.scrollTop = ref.current.scrollHeight - fromEnd.current;
    fromEnd.current = 0;
  }, [ref, start]);
  const showEarlier = () => {
    if (ref.current) fromEnd.current = ref.current.scrollHeight - ref.current.scrollTop;
    setFollowing(false);
    setFirst(Math.max(0, start - PAGE));
  };

  return (
    <div class="conversation">
      <section ref={ref} class="scroller" aria-label={t.conversation} tabIndex={0} onScroll={onScroll}>
        {state.loaded && entries.length === 0 && <Welcome {...view} />}
        {start > 0 && (
          <button type="button" class="button earlier" onClick={showEarlier}>
            {t.showEarlier}
          </button>
        )}
        {/* A screen reader would talk over the assistant, and into the microphone. */}
        <div class="log" role="log" aria-live={state.voice.wanted || !state.loaded ? 'off' : 'polite'}>
          {entries.slice(start).map((entry) => {
            if (entry.kind === 'message') return <MessageRow key={entry.id} message={entry} />;
            const task = state.tasks.find(({ id }) => id === entry.id);
            return task && <OutcomeCard key={entry.id} session={session} task={task} />;
          })}
        </div>
      </section>
      {!following && (
        <IconButton
          icon={ArrowDown}
          label={t.jumpToLatest}
          class="icon-button jump"
          onClick={() => setFollowing(true)}
        />
      )}
    </div>
  );
}

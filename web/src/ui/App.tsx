import { useEffect, useState } from 'preact/hooks';
import { page } from '../page';
import type { Session } from '../session/session';
import { askingTasks, isActive } from '../state/status';
import { t } from '../text';
import { Composer } from './Composer';
import { Conversation } from './Conversation';
import { Header } from './Header';
import { useView } from './hooks';
import { Memory } from './Memory';
import { Notes } from './Notes';
import { Notices } from './Notices';
import { Orb } from './Orb';
import { Questions } from './Questions';
import { useVoiceShortcuts } from './shortcuts';
import { TaskList } from './TaskList';

const SIDE_PANES = ['tasks', 'notes', 'memory'] as const;
type Pane = 'conversation' | (typeof SIDE_PANES)[number];

export function App({ session }: { session: Session }) {
  const view = useView(session);
  const { state } = view;
  /** What shows when there is room for only one pane. With more room, the conversation always does. */
  const [pane, setPane] = useState<Pane>('conversation');
  const side = pane === 'conversation' ? 'tasks' : pane;
  const asking = askingTasks(state.tasks).length;
  const active = state.tasks.filter(isActive).length;
  const { theme } = state.preferences;

  useVoiceShortcuts(view);
  useEffect(() => {
    const alert = state.gateway === 'offline' ? t.presence.offline : asking > 0 && `(${asking}) ${t.presence.needsYou}`;
    document.title = alert ? `${alert} · qwenaudio` : 'qwenaudio';
  }, [asking, state.gateway]);
  useEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);

  if (page.isOrb) return <Orb session={session} />;
  const switcher = (names: readonly Pane[], shown: Pane) => (
    <div class="panes">
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={shown === name} onClick={() => setPane(name)}>
          {t[name]}
          {name === 'tasks' && active > 0 && <span class="count">{active}</span>}
        </button>
      ))}
    </div>
  );
  return (
    <div class="app" data-pane={pane}>
      <Header {...view} />
      <main>
        {switcher(['conversation', ...SIDE_PANES], pane)}
        <Conversation {...view} />
        <div class="dock">
          <Notices {...view} />
          <Questions {...view} />
          <Composer {...view} />
        </div>
        <div class="side">
          {switcher(SIDE_PANES, side)}
          <TaskList {...view} shown={side === 'tasks'} />
          <Notes {...view} shown={side === 'notes'} />
          <Memory {...view} shown={side === 'memory'} />
        </div>
      </main>
    </div>
  );
}

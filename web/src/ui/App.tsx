import { useEffect, useState } from 'preact/hooks';
import { page } from '../page';
import type { Session } from '../session/session';
import { askingTasks, isActive } from '../state/status';
import { t } from '../text';
import { Composer } from './Composer';
import { Conversation } from './Conversation';
import { Header } from './Header';
import { useView } from './hooks';
import { Notices } from './Notices';
import { Orb } from './Orb';
import { Questions } from './Questions';
import { useVoiceShortcuts } from './shortcuts';
import { TaskList } from './TaskList';

export function App({ session }: { session: Session }) {
  const view = useView(session);
  const { state } = view;
  /** Which of the two panes shows when there is room for only one. */
  const [pane, setPane] = useState<'conversation' | 'tasks'>('conversation');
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
  return (
    <div class="app" data-pane={pane}>
      <Header {...view} />
      <main>
        <div class="panes">
          {(['conversation', 'tasks'] as const).map((name) => (
            <button key={name} type="button" aria-pressed={pane === name} onClick={() => setPane(name)}>
              {t[name]}
              {name === 'tasks' && active > 0 && <span class="count">{active}</span>}
            </button>
          ))}
        </div>
        <Conversation {...view} />
        <div class="dock">
          <Notices {...view} />
          <Questions {...view} />
          <Composer {...view} />
        </div>
        <TaskList {...view} />
      </main>
    </div>
  );
}

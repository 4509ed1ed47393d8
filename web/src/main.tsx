import { render } from 'preact';
import { page } from './page';
import { savedPreferences } from './preferences';
import { Session } from './session/session';
import './styles/index.css';
import { locale } from './text';
import { App } from './ui/App';

const root = document.getElementById('root') ?? document.body;
document.documentElement.lang = locale;
document.documentElement.dataset.theme = savedPreferences.load().theme;

if (page.isInspector) {
  void import('./inspector/Inspector').then(({ Inspector }) => render(<Inspector />, root));
} else {
  const session = new Session();
  session.start();
  render(<App session={session} />, root);
}

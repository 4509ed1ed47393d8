import { PictureInPicture2, Settings2 } from 'lucide-preact';
import { page } from '../page';
import { t } from '../text';
import { Brand } from './Brand';
import { IconButton } from './buttons';
import type { View } from './hooks';
import { floatOrb } from './Orb';
import { Settings } from './Settings';
import { Status } from './Status';

export function Header(view: View) {
  return (
    <header class="header">
      <Brand detail={page.sessionId === 'main' ? undefined : page.sessionId} />
      <Status state={view.state} />
      {window.documentPictureInPicture && (
        <IconButton icon={PictureInPicture2} label={t.float} onClick={() => void floatOrb(view.session)} />
      )}
      <IconButton icon={Settings2} label={t.settings} popovertarget="settings" />
      <Settings {...view} />
    </header>
  );
}

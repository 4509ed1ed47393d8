import { ArrowUp, File, Paperclip, X } from 'lucide-preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { t } from '../text';
import { size } from '../text/format';
import { MAX_TEXT_CHARS } from '../wire';
import { IconButton } from './buttons';
import { useWindowEvent, type View } from './hooks';
import { VoiceControls } from './VoiceControls';

/** Takes files that are pasted or dropped anywhere on the page, and tells whether some are being dragged over it. */
function useIncomingFiles(take: (files: File[]) => void): boolean {
  const [dragging, setDragging] = useState(false);
  const receive = (event: Event, transfer: DataTransfer | null) => {
    setDragging(false);
    if (!transfer?.files.length) return;
    event.preventDefault();
    take([...transfer.files]);
  };
  useWindowEvent('paste', (event) => receive(event, event.clipboardData));
  useWindowEvent('drop', (event) => receive(event, event.dataTransfer));
  useWindowEvent('dragleave', (event) => event.relatedTarget ?? setDragging(false));
  useWindowEvent('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    setDragging(true);
  });
  return dragging;
}

export function Composer(view: View) {
  const { session, state } = view;
  const [draft, setDraft] = useState('');
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const dragging = useIncomingFiles((files) => void session.attach(files));
  const canSend = state.gateway === 'online' && (draft.trim() !== '' || state.attachments.length > 0);

  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = 'auto';
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [draft]);

  const send = (event: Event) => {
    event.preventDefault();
    if (!canSend) return;
    if (Array.from(draft).length > MAX_TEXT_CHARS) return session.showError(t.textTooLong);
    session.say(draft.trim());
    setDraft('');
  };

  return (
    <form class="composer" data-dragging={dragging} onSubmit={send}>
      {state.attachments.length > 0 && (
        <ul class="attachments">
          {state.attachments.map((file, index) => (
            <li key={index}>
              {file.mime.startsWith('image/') ? <img src={file.url} alt="" /> : <File />}
              <span class="clip">{file.name}</span>
              <small>{size(file.bytes)}</small>
              <IconButton icon={X} label={t.remove(file.name)} onClick={() => session.detach(file)} />
            </li>
          ))}
        </ul>
      )}
      <textarea
        ref={box}
        rows={1}
        aria-label={t.message}
        placeholder={dragging ? t.dropFiles : t.placeholder}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && send(event)}
      />
      <div class="composer-bar">
        <VoiceControls {...view} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            void session.attach([...(currentTarget.files ?? [])]);
            currentTarget.value = '';
          }}
        />
        <IconButton icon={Paperclip} label={t.attach} onClick={() => picker.current?.click()} />
        <IconButton icon={ArrowUp} label={t.send} type="submit" class="icon-button primary" disabled={!canSend} />
      </div>
    </form>
  );
}

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { reasonOf } from '../gateway/api';
import { t } from '../text';
import { useCommand, type View } from './hooks';

interface EditorProps extends View {
  label: string;
  /** The editor closes if this succeeds, and otherwise keeps what was typed and says why. */
  save: (entered: (name: string) => string) => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A small form that opens in place. It takes the focus, and gives it back. */
export function Editor({ session, state, label, save, onClose, children }: EditorProps) {
  const ref = useRef<HTMLFormElement>(null);
  const [busy, run] = useCommand(session);
  const [fault, setFault] = useState<string>();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    ref.current?.querySelector('input')?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <form
      ref={ref}
      class="editor"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        const entered = (name: string) => (form.get(name) as string).trim();
        setFault(undefined);
        run(() => save(entered).then(onClose, (error: unknown) => setFault(reasonOf(error))));
      }}
      onKeyDown={(event) => {
        if (event.key !== 'Escape' || event.isComposing) return;
        // Elsewhere it interrupts the assistant.
        event.stopPropagation();
        onClose();
      }}
    >
      {children}
      {fault && (
        <p class="prose fault" role="alert">
          {fault}
        </p>
      )}
      <div class="actions">
        <button type="submit" class="button primary" disabled={busy || state.gateway !== 'online'}>
          {t.save}
        </button>
        <button type="button" class="button" onClick={onClose}>
          {t.discard}
        </button>
      </div>
    </form>
  );
}

export function TextField({ label, name, value }: { label: string; name: string; value?: string }) {
  return (
    <label class="field">
      {label}
      <input type="text" name={name} defaultValue={value} required autocomplete="off" />
    </label>
  );
}

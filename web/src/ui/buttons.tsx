import { Check, Copy, Download, type LucideIcon, X } from 'lucide-preact';
import type { ButtonHTMLAttributes } from 'preact';
import { useState } from 'preact/hooks';
import { t } from '../text';

interface IconButtonProps extends ButtonHTMLAttributes {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ icon: Icon, label, ...rest }: IconButtonProps) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

const COPY_STATES = {
  copied: { icon: Check, label: t.copied },
  failed: { icon: X, label: t.copyFailed },
};

export function CopyButton({ text, label = t.copy }: { text: string; label?: string }) {
  const [outcome, setOutcome] = useState<keyof typeof COPY_STATES>();
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome('copied');
    } catch {
      setOutcome('failed');
    }
    setTimeout(() => setOutcome(undefined), 1500);
  };
  return <IconButton {...(outcome ? COPY_STATES[outcome] : { icon: Copy, label })} onClick={() => void copy()} />;
}

export function DownloadButton({ name, content }: { name: string; content: () => BlobPart }) {
  const download = () => {
    // Never the file's own type: HTML at a blob address would run with this page's origin.
    const href = URL.createObjectURL(new Blob([content()], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  return <IconButton icon={Download} label={`${t.download} ${name}`} onClick={download} />;
}

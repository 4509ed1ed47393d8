// Addresses that an agent supplies. None is fetched until the user asks, since a fetch can carry data out.

import { Image, Play } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { t } from '../text';
import { webAddress } from '../text/format';

type MediaKind = 'img' | 'audio' | 'video';

export function mediaKind(mime: string): MediaKind | undefined {
  const [type] = mime.split('/');
  return type === 'image' ? 'img' : type === 'audio' || type === 'video' ? type : undefined;
}

export function RemoteLink({ address, children }: { address: string; children: ComponentChildren }) {
  const url = webAddress(address);
  if (!url) return <span title={address.startsWith('data:') ? undefined : address}>{children}</span>;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Besides what is inline, the content security policy loads media over HTTPS only. */
export function isLoadable(address: string): boolean {
  return address.startsWith('data:') || webAddress(address)?.protocol === 'https:';
}

export function Media({ kind: Kind, address, name }: { kind: MediaKind; address: string; name: string }) {
  const [state, setState] = useState<'unasked' | 'asked' | 'failed'>('unasked');
  const url = webAddress(address);
  if (state === 'failed' || !isLoadable(address)) {
    return (
      <RemoteLink address={address}>
        {name || url?.href} {state === 'failed' && `(${t.mediaFailed})`}
      </RemoteLink>
    );
  }
  if (url && state === 'unasked') {
    const load = (event: Event) => {
      // An image is often the text of a link.
      event.preventDefault();
      setState('asked');
    };
    return (
      <button type="button" class="button small" title={url.href} onClick={load}>
        {Kind === 'img' ? <Image /> : <Play />}{' '}
        <span class="clip">{[name, t.loadMedia(url.host)].filter(Boolean).join(' · ')}</span>
      </button>
    );
  }
  const common = { src: address, class: 'media', onError: () => setState('failed') };
  return Kind === 'img' ? <img {...common} alt={name} /> : <Kind {...common} controls aria-label={name} />;
}

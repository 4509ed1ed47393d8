export function duration(ms: number): string {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** A time on this computer's clock, as a `datetime-local` field holds it. */
export function wallClock(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** `name` with an extension, without which a saved file would not open. ACP gives images and sounds no name. */
export function fileName(name: string, mime: string): string {
  const subtype = /^(?:image|audio|video|application(?=\/(?:pdf|zip|json)$))\/(?:x-)?([a-z\d]+)/.exec(mime)?.[1];
  if (!subtype || /\.\w+$/.test(name)) return name;
  return `${name}.${mime === 'audio/mpeg' ? 'mp3' : subtype}`;
}

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Spells out characters that would hide or reorder part of a command that the user is asked to approve. */
export function revealHidden(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16) ?? ''}}`);
}

/** `address` as a URL, if it is one that is safe to link to. */
export function webAddress(address: string): URL | undefined {
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

import { MAX_FILE_BYTES, MAX_MESSAGE_BYTES, MAX_PARTS, type Part } from '../wire';

export interface Attachment {
  name: string;
  mime: string;
  bytes: number;
  /** A base64 `data:` address. */
  url: string;
}

export type Breach = 'tooMany' | 'fileTooLarge' | 'messageTooLarge';

/** The limit that one more file would break. Checked here so that the user learns of it before sending. */
export function breachOf(attached: Pick<Attachment, 'bytes'>[], bytes: number): Breach | undefined {
  if (attached.length >= MAX_PARTS) return 'tooMany';
  if (bytes > MAX_FILE_BYTES) return 'fileTooLarge';
  if (attached.reduce((sum, file) => sum + file.bytes, bytes) > MAX_MESSAGE_BYTES) return 'messageTooLarge';
  return undefined;
}

export function partOf({ name, mime, url }: Attachment): Part {
  return { type: 'file', filename: name, mime, url };
}

import type { Attachment } from '../state/attachments';

export async function readAttachment(file: File): Promise<Attachment> {
  const mime = await mimeOf(file);
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(file.name));
    reader.readAsDataURL(new Blob([file], { type: mime }));
  });
  return { name: file.name, mime, bytes: file.size, url };
}

/** Browsers go by extension, so most source files get no type and TypeScript is called video. */
async function mimeOf(file: File): Promise<string> {
  if (/^(image|text|audio)\/|^application\/(pdf|json)$/.test(file.type)) return file.type;
  const head = new Uint8Array(await file.slice(0, 4096).arrayBuffer());
  return head.includes(0) ? file.type || 'application/octet-stream' : 'text/plain';
}

const FENCE = /^ {0,3}(`{3,16}|~{3,16})(.{0,80})$/;

/**
 * Cuts Markdown into pieces of about `size` characters that each render alone, so that a huge result is parsed only as
 * far as it is shown. Cuts fall between blocks where they can; a code fence is closed and reopened across one.
 */
export function splitMarkdown(text: string, size: number): string[] {
  const pieces: string[] = [];
  let piece = '';
  let fence: { opening: string; marks: string } | undefined;
  for (const line of linesOf(text, size)) {
    const isBreak = !fence && line.trim() === '';
    const [, marks, info] = FENCE.exec(line.trimEnd()) ?? [];
    const closes = fence && marks?.startsWith(fence.marks) && !info;
    if (piece.length >= (isBreak ? size : 2 * size) && !closes) {
      pieces.push(fence ? `${piece.endsWith('\n') ? piece : `${piece}\n`}${fence.marks}` : piece);
      piece = fence?.opening ?? '';
    }
    piece += line;
    if (closes) fence = undefined;
    else if (marks && !info?.includes('`')) fence ??= { opening: line, marks };
  }
  return piece.trim() ? [...pieces, piece] : pieces;
}

/** Cuts plain text into pieces of about `size` characters, between lines where it can. */
export function splitLines(text: string, size: number): string[] {
  const pieces: string[] = [];
  let piece = '';
  for (const line of linesOf(text, size)) {
    piece += line;
    if (piece.length < size) continue;
    pieces.push(piece);
    piece = '';
  }
  return piece ? [...pieces, piece] : pieces;
}

/** Lines with their endings; one that is longer than `size` comes in parts. */
function linesOf(text: string, size: number): string[] {
  return text.match(new RegExp(`[^\\n]{1,${size}}\\n?|\\n`, 'gu')) ?? [];
}

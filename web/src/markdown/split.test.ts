import { expect, test } from 'vitest';
import { splitLines, splitMarkdown } from './split';

test('a short text is one piece', () => {
  expect(splitMarkdown('# A\n\nb', 100)).toEqual(['# A\n\nb']);
});

test('cuts fall between blocks', () => {
  expect(splitMarkdown('one two\nthree\n\nfour', 10)).toEqual(['one two\nthree\n', '\nfour']);
});

test('a long fence is closed and reopened, and a shorter one inside it is only text', () => {
  const pieces = splitMarkdown(`\`\`\`\`md\n\`\`\`\n${'line\n\n'.repeat(20)}\`\`\`\``, 20);
  expect(pieces.length).toBeGreaterThan(2);
  for (const piece of pieces) expect(piece).toMatch(/^````md\n[^]+\n````$/);
  expect(pieces.join('').match(/line/g)).toHaveLength(20);
});

test.each([splitMarkdown, splitLines])('one endless line is cut, but not inside a character', (split) => {
  const text = `a${'😀'.repeat(500)}`;
  const pieces = split(text, 10);
  expect(pieces.join('')).toBe(text);
  expect(pieces.filter((piece) => piece.length > 40 || !piece.isWellFormed())).toEqual([]);
});

import { expect, test } from 'vitest';
import { MAX_FILE_BYTES, MAX_PARTS } from '../wire';
import { breachOf } from './attachments';

test('each limit has its own refusal', () => {
  expect(breachOf([], MAX_FILE_BYTES)).toBeUndefined();
  expect(breachOf([], MAX_FILE_BYTES + 1)).toBe('fileTooLarge');
  expect(breachOf([{ bytes: MAX_FILE_BYTES }], MAX_FILE_BYTES)).toBe('messageTooLarge');
  expect(
    breachOf(
      Array.from({ length: MAX_PARTS }, () => ({ bytes: 1 })),
      1,
    ),
  ).toBe('tooMany');
});

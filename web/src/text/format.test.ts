import { expect, test } from 'vitest';
import { duration, fileName, revealHidden, size, webAddress } from './format';

test('durations and sizes take the largest fitting unit', () => {
  expect([-5, 59_999, 61_000, 3_720_000].map(duration)).toEqual(['0s', '59s', '1m 1s', '1h 2m']);
  expect([999, 1000, 999_600].map(size)).toEqual(['999 B', '1 kB', '1.0 MB']);
});

test('characters that could disguise a command are spelled out', () => {
  expect(revealHidden('ls\u202e\r\u200b\n\t好')).toBe('ls\\u{202e}\\u{d}\\u{200b}\n\t好');
});

test('only absolute web addresses are links', () => {
  const addresses = ['HTTPS://a.example/', 'javascript:alert(1)', '/api/tasks', '//a.example', 'data:,a', 'http://'];
  expect(addresses.filter(webAddress)).toEqual(['HTTPS://a.example/']);
});

test.each([
  ['Image', 'image/svg+xml', 'Image.svg'],
  ['Audio', 'audio/mpeg', 'Audio.mp3'],
  ['Audio', 'audio/x-wav', 'Audio.wav'],
  ['report', 'application/pdf', 'report.pdf'],
  ['photo.jpg', 'image/jpeg', 'photo.jpg'],
  ['core', 'application/octet-stream', 'core'],
])('%s of type %s is saved as %s', (name, mime, saved) => expect(fileName(name, mime)).toBe(saved));

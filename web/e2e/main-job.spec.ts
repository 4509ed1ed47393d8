import { expect, test } from './support/fixtures';

/** The first run downloads the voice models. */
const DOWNLOAD_MS = 600_000;

test.use({ settings: { DASHSCOPE_API_KEY: '', QWEN_AUDIO_REALTIME_BASE_URL: '' } });

test('with no key, a spoken request and a spoken yes make a file, and the result is heard', async ({
  tab,
  gateway,
}) => {
  test.setTimeout(DOWNLOAD_MS + test.info().timeout);
  gateway.script({ run: 'touch notes.txt' }, { say: 'I created the file.' });
  await tab.startVoice(DOWNLOAD_MS);

  await tab.speak('Please create a new file for my notes.');
  await expect(tab.tasks).toContainText(/create a new file/i);
  await expect(tab.question).toContainText('touch notes.txt');
  await tab.hear('permission');
  await expect(tab.presence).toHaveText('Listening');
  expect(gateway.read('notes.txt')).toBeUndefined();

  await tab.speak('Yes, go ahead.');
  await expect(tab.result).toContainText('I created the file.');
  expect(gateway.read('notes.txt')).toBe('');
  await tab.hear('announcement');
  await expect(tab.tasks).toContainText('Delivered');
});

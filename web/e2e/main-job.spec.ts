import { expect, test } from './support/fixtures';

/** The first run downloads the voice models. */
const DOWNLOAD_MS = 150_000;

test.use({ settings: { DASHSCOPE_API_KEY: '', QWEN_AUDIO_REALTIME_BASE_URL: '' } });

test('with no key, a spoken request and a spoken yes make a file, and the result is heard', async ({
  tab,
  gateway,
}) => {
  test.setTimeout(DOWNLOAD_MS + 90_000);
  gateway.script({ run: 'touch notes.txt' }, { say: 'I created the file.' });
  await tab.startVoice(DOWNLOAD_MS);

  await tab.speak('Please create a new file for my notes.');
  await expect(tab.tasks).toContainText(/create a new file/i);
  await expect(tab.question).toContainText('touch notes.txt');
  await expect(tab.log).toContainText('Shall I let it?');
  await expect(tab.presence).toHaveText('Listening');
  expect(gateway.read('notes.txt')).toBeUndefined();

  await tab.speak('Yes, go ahead.');
  await expect(tab.result).toContainText('I created the file.');
  expect(gateway.read('notes.txt')).toBe('');
  await expect(tab.tasks).toContainText('Delivered');
  await expect(tab.log.locator('.message').last()).toContainText('I created the file.');
  expect(tab.sent.at(-1)?.type).toBe('playback.ended');
});

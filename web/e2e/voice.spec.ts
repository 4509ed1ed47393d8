import { expect, test } from './support/fixtures';
import type { Tab } from './support/tab';

/** Longer than any wait, so that such a reply ends only by being cut. */
const LONG_REPLY_SECONDS = 120;

const receipts = (tab: Tab) => tab.sent.filter(({ type }) => type.startsWith('playback.'));

test('speaking over a reply stops it, and the receipt says how much was played', async ({ tab, voice }) => {
  voice.replySeconds = LONG_REPLY_SECONDS;
  await tab.startVoice();
  await tab.type('Tell me a story');
  await expect(tab.presence).toHaveText('Speaking');

  voice.replySeconds = 0.3;
  voice.words = 'Wait a moment';
  await tab.speak(voice.words);
  await expect(tab.log.locator('.message')).toHaveText([
    /Tell me a story/,
    /story.*Interrupted/,
    /Wait a moment/,
    /You said: Wait/,
  ]);
  await expect
    .poll(() => receipts(tab).map(({ type }) => type.slice('playback.'.length)))
    .toEqual(['started', 'cancelled', 'started', 'ended']);
  const playedMs = tab.sent.find((event) => event.type === 'playback.cancelled')?.playedMs;
  expect(playedMs).toBeGreaterThan(0);
  expect(playedMs).toBeLessThan(LONG_REPLY_SECONDS * 1000);
});

test('Escape cuts a result short, which is not the same as hearing it', async ({ tab, voice, gateway }) => {
  gateway.script({ waitFor: 'go' }, { say: 'Built.' });
  await tab.startVoice();
  await tab.type('Please build it');
  await tab.hear('model');
  voice.replySeconds = LONG_REPLY_SECONDS;
  gateway.write('go');
  await expect(tab.log).toContainText('There is news.');
  await expect(tab.tasks).toContainText('Not heard yet');
  await tab.page.keyboard.press('Escape');
  await expect(tab.tasks).toContainText('Cut short');
  await expect(tab.presence).toHaveText('Listening');
});

test('push to talk sends sound only once the key is held', async ({ tab }) => {
  await tab.inSettings(() => tab.page.getByLabel('Push to talk').check());
  await tab.button('Start voice').click();
  await tab.type('Are you there');
  await expect(tab.log).toContainText('You said: Are you there');
  await expect(tab.presence).toHaveText('Microphone off');
  await tab.speak('This is a sentence that goes on and on. '.repeat(10));
  expect(tab.frames).toBe(0);

  await tab.button('Hold to talk').focus();
  await tab.page.keyboard.down('Space');
  await expect(tab.presence).toHaveText('Hearing you');
  await tab.page.keyboard.up('Space');
  await expect(tab.log).toContainText('You said: Hello');
});

test('a second tab takes the voice over, and the first can still type', async ({ tab, openTab }) => {
  await tab.startVoice();
  const second = await openTab();
  await expect(second.presence).toHaveText('In use in another tab');
  await second.button('Take over voice').click();
  await expect(second.presence).toHaveText('Listening');
  await expect(tab.presence).toHaveText('In use in another tab');
  await tab.type('Still here');
  await expect(tab.log).toContainText('You said: Still here');

  await second.button('End voice').click();
  await tab.startVoice();
  await tab.page.keyboard.press('Alt+m');
  await expect(tab.presence).toHaveText('Microphone off');
  const third = await openTab('/?takeover=1');
  await expect(third.presence).toHaveText('Listening');
  await expect(tab.button('Take over voice')).toBeVisible();
});

test('while the browser holds sound back, replies come as text and get no receipt', async ({ tab }) => {
  await tab.page.evaluate(() => {
    window.AudioContext = class extends AudioContext {
      constructor(options?: AudioContextOptions) {
        super(options);
        addEventListener('hold-sound', () => this.sampleRate === 24_000 && void this.suspend());
      }
    };
  });
  await tab.startVoice();
  await tab.page.evaluate(() => dispatchEvent(new Event('hold-sound')));
  await expect(tab.button('Enable sound')).toBeVisible();
  await tab.type('Hello');
  await expect(tab.log).toContainText('You said: Hello');
  expect(receipts(tab)).toEqual([]);
  await tab.button('Enable sound').click();
  await expect(tab.presence).toHaveText('Listening');
});

test('after a sleep, and after another program has had the microphone, the assistant hears again', async ({
  tab,
  gateway,
  request,
  voice,
}) => {
  await tab.startVoice();
  await tab.button('Sleep').click();
  await expect(tab.presence).toHaveText('Asleep');
  await tab.audit('asleep');
  await tab.button('Wake').click();
  await expect(tab.presence).toHaveText('Listening');

  const data = { owner: 'Dictation', ttlMs: 300_000 };
  await request.post(`${gateway.origin}/api/input/suspend`, { data });
  await expect(tab.page.getByRole('status')).toContainText('Dictation is using the microphone');
  await expect(tab.presence).toHaveText('Paused');
  await tab.speak(voice.words);
  await request.post(`${gateway.origin}/api/input/resume`, { data: { owner: data.owner } });
  await expect(tab.log).toContainText(`You said: ${voice.words}`);
});

test.describe('with the microphone denied', () => {
  test.use({ permissions: [] });

  test('typing works, and replies are still spoken', async ({ tab }) => {
    await tab.button('Start voice').click();
    await expect(tab.page.getByRole('status')).toContainText('The microphone is blocked');
    await expect(tab.presence).toHaveText('Microphone off');
    await tab.type('Hello');
    await expect(tab.log).toContainText('You said: Hello');
    await expect.poll(() => receipts(tab).at(-1)?.type).toBe('playback.ended');
  });
});

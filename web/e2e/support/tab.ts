import { execFileSync } from 'node:child_process';
import { expect, type Locator, type Page, test } from '@playwright/test';
import axe from 'axe-core';
import type { ClientEvent, Origin, ServerEvent } from '../../src/wire';

/** The page, as its user works it. */
export class Tab {
  /** The events that the page has sent, and the count of its microphone frames. */
  readonly sent: ClientEvent[] = [];
  frames = 0;
  readonly log: Locator;
  readonly tasks: Locator;
  readonly question: Locator;
  readonly presence: Locator;
  readonly status: Locator;
  readonly result: Locator;
  readonly #origins = new Map<string, Origin>();
  #utterances = 0;

  constructor(
    readonly page: Page,
    private readonly recording: string,
  ) {
    this.log = page.getByRole('log');
    this.tasks = page.locator('.task');
    this.question = page.getByRole('region', { name: 'Needs you' });
    this.presence = page.locator('.presence');
    this.status = page.getByRole('button', { name: /^Status/ });
    this.result = this.log.getByRole('article');
    page.on('websocket', (socket) => {
      socket.on('framesent', ({ payload }) => {
        if (typeof payload === 'string') this.sent.push(JSON.parse(payload) as ClientEvent);
        else this.frames++;
      });
      socket.on('framereceived', ({ payload }) => {
        const event = typeof payload === 'string' ? (JSON.parse(payload) as ServerEvent) : undefined;
        if (event?.type === 'response.started') this.#origins.set(event.responseId, event.origin);
      });
    });
  }

  /** Waits until a reply with this origin has been played to its end, whatever its words. */
  async hear(origin: Origin): Promise<void> {
    const played = () =>
      this.sent.map((event) => event.type === 'playback.ended' && this.#origins.get(event.responseId));
    await expect.poll(played).toContain(origin);
  }

  button(name: string): Locator {
    return this.page.getByRole('button', { name, exact: true });
  }

  async type(text: string): Promise<void> {
    await expect(this.status).toHaveAccessibleName(/Gateway: Connected/);
    await this.page.getByRole('textbox', { name: 'Message' }).fill(text);
    await this.page.keyboard.press('Enter');
  }

  async startVoice(timeout?: number): Promise<void> {
    await this.button('Start voice').click();
    await expect(this.presence).toHaveText('Listening', { timeout });
  }

  /** Chromium plays the recording once whenever a microphone is opened, so speaking is choosing the other one. */
  async speak(words: string): Promise<void> {
    record(this.recording, words);
    await this.inSettings(() =>
      this.page.getByRole('combobox', { name: 'Microphone' }).selectOption({ index: 1 + (this.#utterances++ % 2) }),
    );
  }

  async showPane(name: string): Promise<void> {
    await this.page.locator('.panes').getByRole('button', { name }).click();
  }

  async inSettings(change: () => Promise<unknown>): Promise<void> {
    await this.button('Settings').click();
    await change();
    await this.button('Settings').click();
  }

  /** Checks the page as it is now at phone and desktop width, light and dark, and keeps a picture of each. */
  async audit(name: string): Promise<void> {
    await this.page.evaluate(axe.source);
    for (const width of [360, 1280]) {
      for (const colorScheme of ['dark', 'light'] as const) {
        await this.page.setViewportSize({ width, height: 800 });
        await this.page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
        const { violations } = await this.page.evaluate<axe.AxeResults>('axe.run({ preload: false })');
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
        expect(await this.page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
        await this.page.screenshot({ path: test.info().outputPath(`${name}-${width}-${colorScheme}.png`) });
      }
    }
  }
}

/** Writes a WAV file of `words`, after a pause in which the page can begin to capture. */
export function record(file: string, words: string): void {
  const ssml = `<speak><break time="1500ms"/>${words}<break time="500ms"/></speak>`;
  execFileSync('espeak-ng', ['-m', '-v', 'en-us', '-s', '150', '-w', file, ssml]);
}

import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { test as base, expect } from '@playwright/test';
import { Gateway } from './gateway';
import { record, Tab } from './tab';
import { VoiceService } from './voice-service';

interface TestFixtures {
  /** Settings for the gateway, over those that connect it to the mocks. */
  settings: Record<string, string>;
  voice: VoiceService;
  gateway: Gateway;
  openTab: (path?: string) => Promise<Tab>;
  tab: Tab;
}

function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const places = folders.flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)));
  const found = places.find((place) => existsSync(place));
  if (!found) throw new Error('These tests need chromium on PATH.');
  return found;
}

export const test = base.extend<TestFixtures, { scratch: string; recording: string }>({
  scratch: [
    async ({}, use) => {
      const folder = mkdtempSync(join(tmpdir(), 'qwenaudio-e2e-'));
      await use(folder);
      rmSync(folder, { recursive: true, force: true });
    },
    { scope: 'worker' },
  ],
  recording: [({ scratch }, use) => use(join(scratch, 'microphone.wav')), { scope: 'worker' }],
  launchOptions: [
    ({ recording }, use) =>
      use({
        executablePath: findChromium(),
        args: ['--use-fake-device-for-media-stream', `--use-file-for-fake-audio-capture=${recording}%noloop`],
      }),
    { scope: 'worker' },
  ],
  permissions: ['microphone', 'clipboard-read', 'clipboard-write'],
  settings: [{}, { option: true }],
  voice: async ({}, use) => {
    const voice = new VoiceService();
    await use(voice);
    voice.close();
  },
  gateway: async ({ scratch, voice, settings }, use, testInfo) => {
    const mocked = { DASHSCOPE_API_KEY: 'sk-test-key', QWEN_AUDIO_REALTIME_BASE_URL: await voice.listen() };
    const gateway = new Gateway(mkdtempSync(join(scratch, 'gateway-')), { ...mocked, ...settings });
    await gateway.start();
    await use(gateway);
    await gateway.stop();
    await testInfo.attach('gateway', { body: gateway.output });
  },
  openTab: async ({ context, gateway, recording }, use) => {
    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(error.error().message));
    context.on('console', (message) => message.text().includes('Content Security') && faults.push(message.text()));
    record(recording, '');
    await use(async (path = '/') => {
      const tab = new Tab(await context.newPage(), recording);
      await tab.page.goto(gateway.origin + path);
      return tab;
    });
    expect(faults).toEqual([]);
  },
  tab: async ({ openTab }, use) => use(await openTab()),
});

export { expect };

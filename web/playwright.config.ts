import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'e2e',
  // Sound is captured and played in real time, which a crowded machine would disturb.
  workers: 1,
  forbidOnly: true,
  // Only a failure waits this long, so the limits can allow for a very slow machine.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: 'list',
  use: { locale: 'en-US', viewport: { width: 1280, height: 800 }, screenshot: 'only-on-failure' },
});

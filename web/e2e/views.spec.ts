// Each audit leaves its pictures in test-results/.

import { gzipSync } from 'node:zlib';
import type { Response } from '@playwright/test';
import type { ActorTree } from '../src/wire';
import { expect, test } from './support/fixtures';
import type { Step } from './support/gateway';
import { Tab } from './support/tab';

const tool = (kind: string, title: string, rest: object = {}): Step => ({
  update: { sessionUpdate: 'tool_call', toolCallId: title, kind, title, status: 'completed', ...rest },
});
const plan = (steps: Record<string, string>): Step => ({
  update: {
    sessionUpdate: 'plan',
    entries: Object.entries(steps).map(([content, status]) => ({ content, status, priority: 'medium' })),
  },
});

test('the first load is small, comes from the gateway alone, and hints at what to say', async ({ tab, gateway }) => {
  const responses: Response[] = [];
  tab.page.on('response', (response) => responses.push(response));
  // Routing turns the cache off.
  await tab.page.route('**', (route) => route.continue());
  await tab.page.reload();
  await expect(tab.page.getByText('Try saying')).toBeVisible();
  await tab.page.evaluate(() => document.fonts.ready);
  const files = responses.filter((response) => !response.url().includes('/api/'));
  const sizes = await Promise.all(files.map(async (file) => gzipSync(await file.body()).length));
  expect(new Set(responses.map((response) => new URL(response.url()).origin))).toEqual(new Set([gateway.origin]));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(150_000);
  await tab.audit('first-run');
});

test('a busy conversation is accessible, and so are its panels', async ({ tab, gateway }) => {
  const diff = {
    type: 'diff',
    path: 'src/date.rs',
    oldText: 'let day = now.local();\n',
    newText: 'let day = now.utc();\n',
  };
  gateway.script(tool('edit', 'Edit src/date.rs', { content: [diff] }), {
    say: 'The test assumed **local time**. `today()` now uses UTC, and all 48 tests pass.',
  });
  await tab.startVoice();
  await tab.type('Please fix the failing date test');
  await expect(tab.result.locator('.hljs-addition').last()).toHaveText('+let day = now.utc();');
  await expect(tab.tasks).toContainText('Delivered');

  gateway.script(
    plan({ 'Read the upload client': 'completed', 'Add the retry loop': 'completed', 'Run the tests': 'in_progress' }),
    tool('read', 'Read src/upload.rs'),
    tool('edit', 'Edit src/upload.rs'),
    { run: 'cargo test --package upload' },
  );
  await tab.type('Please retry failed uploads with back-off');
  await expect(tab.question).toBeVisible();
  await expect(tab.page.getByRole('list', { name: 'Plan' })).toContainText('In progress: Run the tests');
  await tab.audit('busy');
  await tab.status.click();
  await tab.audit('status');
  await tab.button('Settings').click();
  await tab.audit('settings');
});

test('the floating orb shows a permission request and answers it', async ({ tab, gateway, context }) => {
  gateway.script({ run: 'touch built' }, { waitFor: 'go' });
  const opened = context.waitForEvent('page');
  await tab.button('Float above other windows').click();
  const orb = new Tab(await opened, '');
  await expect(orb.page.getByRole('heading', { level: 1 })).toHaveText('Voice off');
  await tab.type('Please build it');
  await expect(orb.page.getByRole('heading', { level: 1 })).toHaveText('Needs you');
  await expect(orb.question).toHaveCSS('border-radius', '12px');
  await orb.page.keyboard.press('Alt+y');
  await expect(orb.page.getByRole('heading', { level: 1 })).toHaveText('Working');
  await expect.poll(() => gateway.read('built')).toBe('');
});

test('the compact view can stand in place of the page', async ({ tab, openTab, gateway }) => {
  gateway.script({ run: 'touch built' });
  await tab.type('Please build it');
  const orb = await openTab('/?desktop=orb');
  await expect(orb.question).toContainText('touch built');
  await orb.audit('orb');
});

test('the page speaks Chinese when asked, and remembers a choice of language', async ({ openTab }) => {
  const tab = await openTab('/?lang=zh');
  await expect(tab.button('开启语音')).toBeEnabled();
  await tab.showPane('任务');
  await tab.button('新建提醒').click();
  await tab.audit('chinese');
  await tab.button('设置').click();
  await tab.page.getByRole('combobox', { name: '语言' }).selectOption('en');
  await expect(tab.button('Start voice')).toBeEnabled();
});

test.describe('with fault injection', () => {
  test.use({ settings: { QWEN_AUDIO_AGENT_DEBUG_FAULTS: '1' } });

  test('the inspector shows the stages of a turn, and an actor restart', async ({ tab, openTab, gateway, request }) => {
    gateway.script({ say: 'Built.' });
    await tab.startVoice();
    await tab.speak('Hello');
    await tab.hear('model');
    await tab.type('Please build it');
    const inspector = await openTab('/debug');
    const turns = inspector.page.locator('.turn');
    await expect(turns).toHaveCount(2);
    await expect(turns.first()).toContainText(/Tool called\+[\d,]+ ms/);
    await turns.last().getByRole('button').click();
    await expect(turns.last().getByRole('listitem')).toHaveText([
      /Transcript/,
      /Reply begun/,
      /First audio/,
      /Playing/,
    ]);

    const restarts = inspector.page
      .getByRole('row', { name: /Running lane/ })
      .getByRole('cell')
      .nth(4);
    await expect(restarts).toHaveText('0');
    const { actors } = (await (await request.get(`${gateway.origin}/api/debug/actors`)).json()) as ActorTree;
    const lane = encodeURIComponent(actors.find(({ kind }) => kind === 'lane')?.id ?? '');
    await expect(await request.post(`${gateway.origin}/api/debug/actors/${lane}/crash`)).toBeOK();
    await expect(restarts).toHaveText('1');
    await turns.last().scrollIntoViewIfNeeded();
    await inspector.audit('inspector');
    await inspector.page.setViewportSize({ width: 360, height: 800 });
    expect(await inspector.page.getByRole('main').evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  });
});

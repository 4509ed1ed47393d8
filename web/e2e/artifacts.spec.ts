import { readFileSync } from 'node:fs';
import type { Page } from '@playwright/test';
import { expect, test } from './support/fixtures';
import type { Step } from './support/gateway';

const send = (content: object): Step => ({ update: { sessionUpdate: 'agent_message_chunk', content } });
const file = (name: string, mimeType: string, bytes: Buffer) =>
  send({ type: 'resource', resource: { uri: `file:///${name}`, mimeType, blob: bytes.toString('base64') } });
const link = (name: string, uri: string, mimeType?: string) => send({ type: 'resource_link', name, uri, mimeType });

/** A short WebM, 320 pixels wide, from the browser's made-up camera. */
async function film(page: Page): Promise<Buffer> {
  await page.context().grantPermissions(['camera']);
  const bytes = await page.evaluate(async () => {
    const camera = await navigator.mediaDevices.getUserMedia({ video: { width: 320, height: 180 } });
    const recorder = new MediaRecorder(camera, { mimeType: 'video/webm' });
    const parts: Blob[] = [];
    recorder.ondataavailable = ({ data }) => parts.push(data) === 3 && recorder.stop();
    recorder.start(100);
    await new Promise((resolve) => (recorder.onstop = resolve));
    for (const track of camera.getTracks()) track.stop();
    return [...new Uint8Array(await new Blob(parts).arrayBuffer())];
  });
  return Buffer.from(bytes);
}

test('pictures, sounds and films are shown, and every file is saved byte for byte', async ({
  tab,
  gateway,
  recording,
}) => {
  const files = {
    'Image.png': await tab.page.screenshot({ clip: { x: 0, y: 0, width: 600, height: 48 } }),
    'Audio.wav': readFileSync(recording),
    'demo.webm': await film(tab.page),
    'page.html': Buffer.from('<script>window.ran = true</script>'),
  };
  gateway.script(
    send({ type: 'image', mimeType: 'image/png', data: files['Image.png'].toString('base64') }),
    send({ type: 'audio', mimeType: 'audio/wav', data: files['Audio.wav'].toString('base64') }),
    file('demo.webm', 'video/webm', files['demo.webm']),
    file('page.html', 'text/html', files['page.html']),
    file('broken.png', 'image/png', Buffer.from('no picture')),
  );
  await tab.type('Please show it');
  await expect(tab.result.getByRole('img', { name: 'Image' })).toHaveJSProperty('naturalWidth', 600);
  await expect(tab.result.locator('audio')).toHaveJSProperty('readyState', 4);
  await expect(tab.result.locator('video')).toHaveJSProperty('videoWidth', 320);
  await expect(tab.result).toContainText('Could not be loaded');
  // The log keeps to its end as they load and take up room.
  await expect(tab.log.locator('.message').last()).toBeInViewport();
  await tab.audit('artifacts');
  for (const [name, bytes] of Object.entries(files)) {
    const [download] = await Promise.all([tab.page.waitForEvent('download'), tab.button(`Download ${name}`).click()]);
    expect(download.suggestedFilename()).toBe(name);
    expect(readFileSync(await download.path()).equals(bytes)).toBe(true);
  }
});

test('only a web address becomes a link, and linked media waits for a click', async ({ tab, gateway, recording }) => {
  const fetched: string[] = [];
  await tab.page.route('https://*.example/**', (route) => {
    fetched.push(route.request().url());
    return route.fulfill({ path: recording });
  });
  gateway.script(
    link('Pull request', 'https://code.example/pull/12'),
    link('report.pdf', 'file:///reports/report.pdf', 'application/pdf'),
    link('chart.png', 'file:///reports/chart.png', 'image/png'),
    link('Script', 'javascript:alert(1)'),
    link('Summary', 'https://media.example/summary.wav', 'audio/wav'),
  );
  await tab.type('Please link it');
  await expect(tab.result.getByRole('link')).toHaveText(['https://code.example/pull/12']);
  await expect(tab.result).toContainText('file:///reports/chart.png');
  await tab.audit('links');
  expect(fetched).toEqual([]);
  await tab.result.getByRole('button', { name: 'Load from media.example' }).click();
  await expect(tab.result.locator('audio')).toHaveJSProperty('readyState', 4);
  expect(new Set(fetched)).toEqual(new Set(['https://media.example/summary.wav']));
});

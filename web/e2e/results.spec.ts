import type { HistoryMessage } from '../src/wire';
import { expect, test } from './support/fixtures';

const HOSTILE = `
<script>window.ran = true</script>

<img src=x onerror="window.ran = true"> <iframe srcdoc="<script>parent.ran = true</script>"></iframe>
<style>body { display: none }</style> <form action="/api/tasks"><button>Allow once</button></form>

[script](javascript:window.ran=true) [entity](java&#115;cript:window.ran=true) [page](data:text/html,hi)
[relative](/api/health) [docs](https://docs.example/a) ![local](/api/health) ![chart](https://media.example/chart.svg)

\`\`\`"><img/src=x/onerror=window.ran=true>
Vec<T>
\`\`\`

\`\`\`html
</code><script>window.ran = true</script>
\`\`\`
`;

test('hostile Markdown stays text, and remote media waits for a click', async ({ tab, gateway }) => {
  const fetched: string[] = [];
  await tab.page.route(
    (url) => url.origin !== gateway.origin,
    (route) => {
      fetched.push(route.request().url());
      return route.fulfill({ contentType: 'image/svg+xml', body: '<svg xmlns="http://www.w3.org/2000/svg"/>' });
    },
  );
  gateway.script({ say: HOSTILE });
  await tab.type('Please <b>report</b>');

  await expect(tab.log).toContainText('Please <b>report</b>');
  await expect(tab.result).toContainText('<img src=x onerror="window.ran = true">');
  await expect(tab.result.locator('.hljs-name').last()).toHaveText('script');
  await expect(tab.result.locator('script, img, iframe, style, form')).toHaveCount(0);
  await expect(tab.result.getByRole('link')).toHaveText(['docs']);
  expect(await tab.page.evaluate(() => 'ran' in window)).toBe(false);
  expect(fetched).toEqual([]);

  await tab.button('chart · Load from media.example').click();
  await expect(tab.result.getByRole('img', { name: 'chart' })).toBeVisible();
  await expect.poll(() => fetched).toEqual(['https://media.example/chart.svg']);
});

test('a result of nearly a megabyte is drawn as far as it is wanted, and copied whole', async ({ tab, gateway }) => {
  const section = '## Step\n\nSome **words** about `code`.\n\n```rust\nfn main() {}\n```\n\n' + 'And more. '.repeat(90);
  const result = `${`${section}\n\n`.repeat(1000)}The end.`;
  gateway.script({ say: result });
  await tab.type('Please report');
  await expect(tab.result.locator('.markdown > .piece')).toHaveCount(1);
  await tab.button('Copy result').click();
  expect(await tab.page.evaluate(async () => (await navigator.clipboard.readText()).length)).toBe(result.length);
  await tab.result.getByText(/^Show all/).click();
  await expect(tab.result.locator('.markdown > .piece:last-child')).toContainText('The end.');
});

test('of a thousand messages the latest are drawn, and earlier ones on request', async ({ tab }) => {
  const messages = Array.from({ length: 1000 }, (_, n): HistoryMessage => {
    return { id: `m${n}`, role: 'user', content: `Message ${n}`, origin: null, interrupted: false, createdAt: n };
  });
  await tab.page.route('**/api/history?*', (route) => route.fulfill({ json: { messages } }));
  await tab.page.reload();
  await expect(tab.log.getByText('Message 999')).toBeInViewport();
  await expect(tab.log.locator('.message')).toHaveCount(100);

  await tab.button('Show earlier messages').click();
  await expect(tab.log.locator('.message')).toHaveCount(200);
  await expect(tab.log.getByText('Message 900')).toBeInViewport();
  await tab.button('Jump to latest').click();
  await expect(tab.log.getByText('Message 999')).toBeInViewport();
});

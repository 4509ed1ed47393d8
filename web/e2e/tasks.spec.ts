import { expect, test } from './support/fixtures';

test('permissions stay in view on a phone, and each decision does what it says', async ({ tab, gateway }) => {
  const files = ['once', 'rejected', 'always', 'unasked', 'revoked'];
  const touch = files.map((file) => ({ run: `touch ${file}` }));
  gateway.script(...touch.slice(0, 4), { waitFor: 'go' }, ...touch.slice(4), { say: 'Finished.' });
  await tab.page.setViewportSize({ width: 360, height: 560 });
  await tab.type('Please make the files');

  await expect(tab.question).toContainText('touch once');
  await expect(tab.question).toContainText('make the files');
  await expect(tab.question).toBeInViewport({ ratio: 1 });
  await expect(tab.page).toHaveTitle('(1) Needs you · qwenaudio');
  await tab.button('Allow once').click();
  await expect(tab.question).toContainText('touch rejected');
  await tab.page.keyboard.press('Alt+n');
  await expect(tab.question).toContainText('touch always');
  await tab.button('Always allow').click();
  await expect.poll(() => gateway.read('unasked')).toBe('');

  await tab.button('Revoke').click();
  await expect(tab.button('Revoke')).toBeHidden();
  gateway.write('go');
  await expect(tab.question).toContainText('touch revoked');
  await tab.button('Reject').click();
  await expect(tab.result).toContainText('Finished.');
  await expect(tab.page).toHaveTitle('qwenaudio');
  expect(files.filter((file) => gateway.read(file) !== undefined)).toEqual(['once', 'always', 'unasked']);
});

test('a task can be cancelled, and a failed one retried', async ({ tab, gateway }) => {
  gateway.script({ waitFor: 'never' });
  await tab.type('Please build it');
  await expect(tab.tasks).toContainText('Working');
  await tab.button('Cancel').click();
  await expect(tab.tasks).toContainText('Cancelled');

  gateway.script({ fail: 'The disk is full' });
  await tab.button('Retry').click();
  await expect(tab.result).toContainText('The disk is full');
  gateway.script({ say: 'Built.' });
  await tab.result.getByRole('button', { name: 'Retry' }).click();
  await expect(tab.tasks).toHaveText([/Done/, /Failed/, /Cancelled/]);
});

test('an attached file reaches the agent, and one that is too large is refused at once', async ({ tab, gateway }) => {
  gateway.script({ say: 'Read.' });
  await tab.page.locator('input[type=file]').setInputFiles([
    { name: 'huge.bin', mimeType: 'application/octet-stream', buffer: Buffer.alloc(9 << 20) },
    { name: 'answer.ts', mimeType: 'video/mp2t', buffer: Buffer.from('const answer = 42;') },
  ]);
  await expect(tab.page.getByRole('alert')).toContainText('huge.bin is over 8 MiB');
  await expect(tab.button('Remove answer.ts')).toBeVisible();
  await tab.type('Please read this');
  await expect(tab.result).toContainText('Read.');
  expect(gateway.read('prompt.json')).toContain('const answer = 42;');
  await expect(tab.button('Remove answer.ts')).toBeHidden();
});

test("an agent's form is checked, then answered with typed values", async ({ tab, gateway }) => {
  const properties = {
    environment: { type: 'string', title: 'Environment', enum: ['staging', 'production'] },
    migrate: { type: 'boolean', title: 'Run migrations' },
    replicas: { type: 'integer', title: 'Replicas', minimum: 1, maximum: 5 },
  };
  const requestedSchema = { type: 'object', properties, required: ['environment'] };
  gateway.script({ elicit: { mode: 'form', message: 'Where should it go?', requestedSchema } });
  await tab.type('Please deploy it');
  await expect(tab.question).toContainText('Where should it go?');
  await tab.button('Submit').click();
  await expect(tab.question.getByLabel('Environment')).toBeFocused();
  await tab.question.getByLabel('Environment').selectOption('staging');
  await tab.question.getByLabel('Replicas').fill('9');
  await tab.button('Submit').click();
  await expect(tab.question.getByLabel('Replicas')).toBeFocused();
  await tab.question.getByLabel('Replicas').fill('3');
  await tab.audit('form');
  await tab.button('Submit').click();
  const answer = JSON.parse(await tab.result.locator('.markdown').innerText()) as unknown;
  expect(answer).toEqual({ action: 'accept', content: { environment: 'staging', migrate: false, replicas: 3 } });
});

test('pasted and dropped files go with the next spoken turn', async ({ tab, gateway, voice }) => {
  gateway.script({ say: 'Read.' });
  await tab.startVoice();
  await tab.page.evaluate(() => {
    const holding = (name: string) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([`content of ${name}`], name));
      return transfer;
    };
    dispatchEvent(new ClipboardEvent('paste', { clipboardData: holding('pasted.rs') }));
    dispatchEvent(new DragEvent('drop', { dataTransfer: holding('dropped.rs') }));
  });
  await expect(tab.page.locator('.attachments li')).toHaveCount(2);
  voice.words = 'Please read these';
  await tab.speak(voice.words);
  await expect(tab.result).toContainText('Read.');
  expect(
    gateway
      .read('prompt.json')
      ?.match(/content of \w+/g)
      ?.sort(),
  ).toEqual(['content of dropped', 'content of pasted']);
  await expect(tab.page.locator('.attachments li')).toHaveCount(0);
});

test('a long command is there whole, and says when it needs scrolling', async ({ tab, gateway }) => {
  gateway.script({ run: `echo ${'word '.repeat(200)}&& touch hidden` });
  await tab.page.setViewportSize({ width: 360, height: 560 });
  await tab.type('Please echo it');
  await expect(tab.question).toContainText('&& touch hidden');
  await expect(tab.question.getByText('There is more')).toBeInViewport();
  await expect(tab.button('Reject')).toBeInViewport({ ratio: 1 });
});

test('an agent can ask for a line of text, and for a visit to a page', async ({ tab, gateway }) => {
  const requestedSchema = { type: 'object', properties: { branch: { type: 'string' } }, required: ['branch'] };
  const url = `https://login.example/device?code=${'0123456789'.repeat(12)}`;
  const visit = { elicit: { mode: 'url', message: 'Sign in to go on.', elicitationId: 'login', url } };
  const text = { elicit: { mode: 'form', message: 'Which <b>branch</b>?', requestedSchema } };
  gateway.script(text, visit, { elicit: { ...text.elicit, message: 'And the next?' } });
  await tab.type('Please deploy it');
  await expect(tab.question).toContainText('Which <b>branch</b>?');
  await tab.question.getByRole('textbox', { name: 'Answer' }).fill('release');
  await tab.audit('text-input');
  await tab.question.getByRole('textbox').press('Enter');

  await expect(tab.question.getByRole('link')).toHaveAttribute('href', url);
  await tab.audit('url-input');
  await tab.button('Done').click();
  await expect(tab.question).toContainText('And the next?');
  await tab.button('Decline').click();
  await expect(tab.result).toContainText(
    '{"action":"accept","content":{"branch":"release"}}{"action":"accept"}{"action":"decline"}',
  );
});

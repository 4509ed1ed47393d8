import { appendFileSync, readFileSync } from 'node:fs';
import { expect, test as base } from './support/fixtures';

const test = base.extend<{ elsewhere: (action: string, list: string, ...items: string[]) => Promise<void> }>({
  /** Changes the notes as another client would. */
  elsewhere: ({ request, gateway }, use) =>
    use(async (action, list, ...items) => {
      await expect(await request.post(`${gateway.origin}/api/notes`, { data: { action, list, items } })).toBeOK();
    }),
});

test('lists can be made, changed and deleted, and show what others add', async ({ tab, elsewhere }) => {
  const { keyboard } = tab.page;
  const items = tab.page.getByRole('region', { name: 'Shopping' }).getByRole('listitem');
  await tab.showPane('Notes');
  await expect(tab.page.getByText('Lists that you keep')).toBeVisible();
  await tab.button('New list').click();
  await keyboard.type('Shopping');
  await tab.page.getByLabel('First item').fill('milk');
  await keyboard.press('Enter');
  await tab.page.getByLabel('Add to Shopping').fill('<b>tea</b>');
  await keyboard.press('Enter');
  await expect(items).toHaveText(['milk', '<b>tea</b>']);
  await elsewhere('add', 'Reading', 'The chapter on supervision trees, and the one after it on restart budgets');
  await expect(tab.page.getByRole('region', { name: 'Reading' })).toContainText('supervision');

  for (const [item, words, after] of [
    ['milk', 'Milk', ['<b>tea</b>', 'Milk']],
    ['<b>tea</b>', 'green tea', ['Milk', 'green tea']],
  ] as const) {
    await tab.button(`Edit ${item}`).click();
    await tab.page.getByLabel('Item', { exact: true }).fill(words);
    await keyboard.press('Enter');
    await expect(items).toHaveText([...after]);
  }
  await tab.button('Remove Milk').click();
  await expect(items).toHaveText(['green tea']);
  await tab.button('Delete Shopping').click();
  await tab.audit('notes');
  await tab.button('Delete the list and 1 item').click();
  await expect(tab.page.getByRole('region', { name: 'Shopping' })).toBeHidden();
});

test('a list that has changed meanwhile loses nothing that the user has not seen', async ({ tab, elsewhere }) => {
  const items = tab.page.getByRole('region', { name: 'Shopping' }).getByRole('listitem');
  await elsewhere('add', 'Shopping', 'milk', 'oat milk');
  await tab.showPane('Notes');
  await tab.button('Delete Shopping').click();
  await elsewhere('add', 'Shopping', 'tea');
  await tab.button('Delete the list and 2 items').click();
  await expect(tab.page.getByRole('alert')).toContainText('The list has changed');
  await expect(items).toHaveText(['milk', 'oat milk', 'tea']);

  // At the last moment, when "milk" fits only "oat milk".
  await tab.page.route('**/api/notes', async (route) => {
    if (route.request().postData()?.includes('"remove"')) await elsewhere('remove', 'Shopping', 'milk');
    await route.continue();
  });
  await tab.button('Remove milk').click();
  await expect(items).toHaveText(['tea', 'oat milk']);
  await expect(tab.page.getByRole('alert')).toContainText('The list has changed');
});

test('memory is saved to its file, but not over a change made meanwhile unless the user says so', async ({
  tab,
  gateway,
}) => {
  const file = gateway.configFile('MEMORY.md');
  const text = tab.page.getByRole('textbox', { name: 'What it remembers' });
  await tab.showPane('Memory');
  await text.fill('- Releases are on Fridays.\n');
  await tab.showPane('Notes');
  await tab.showPane('Memory');
  await tab.button('Save').click();
  await expect(tab.button('Save')).toBeHidden();
  expect(readFileSync(file, 'utf8')).toBe('- Releases are on Fridays.\n');

  await text.fill('- Releases are on Mondays.\n');
  // So late that the page cannot know.
  let saves = 0;
  await tab.page.route('**/api/memory/memory', (route) => {
    if (route.request().method() === 'PUT' && ++saves === 1) appendFileSync(file, '- Staging is slow.\n');
    return route.continue();
  });
  await tab.button('Save').click();
  await expect(tab.page.getByRole('alert')).toContainText('This changed while you were editing');
  await expect(tab.page.locator('.document pre')).toContainText('Staging is slow.');
  await expect(text).toHaveValue('- Releases are on Mondays.\n');
  expect(readFileSync(file, 'utf8')).toContain('Staging is slow.');
  await tab.button('Replace with mine').scrollIntoViewIfNeeded();
  await tab.audit('memory');
  await tab.button('Replace with mine').click();
  await expect(tab.button('Save')).toBeHidden();
  expect(readFileSync(file, 'utf8')).toBe('- Releases are on Mondays.\n');

  appendFileSync(file, '- The cache is shared.\n');
  await expect(text).toHaveValue(/The cache is shared/);
});

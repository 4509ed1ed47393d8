import type { Task } from '../src/wire';
import { expect, test } from './support/fixtures';

test.use({ timezoneId: 'Asia/Shanghai' });

const NEXT_YEAR = new Date().getFullYear() + 1;

test('a daily reminder is shown when due, and its next occurrence can be cancelled', async ({ tab }) => {
  await tab.type('In 2 seconds, stretch');
  await expect(tab.result).toHaveText(/Reminder\s*stretch/);
  await expect(tab.tasks).toHaveText([/stretch.*Reminder.*Daily/, /stretch.*Done/]);
  await tab.audit('reminder');
  await tab.button('Cancel').click();
  await expect(tab.tasks.first()).toContainText('Cancelled');
  await expect(tab.button('Retry')).toBeHidden();
});

test("a reminder is set on the user's clock, and an edit replaces it or changes nothing", async ({
  tab,
  gateway,
  request,
}) => {
  const scheduled = async () => {
    const { tasks } = (await (await request.get(`${gateway.origin}/api/tasks`)).json()) as { tasks: Task[] };
    return tasks.filter(({ workState }) => workState === 'scheduled');
  };
  const editor = tab.page.locator('.editor');
  const when = editor.getByLabel('When', { exact: true });
  await tab.button('New reminder').click();
  await tab.page.keyboard.type('Renew the certificate');
  await when.fill(`${NEXT_YEAR}-01-15T09:30`);
  await tab.button('Save').click();
  await expect(tab.tasks).toContainText(/Renew the certificate.*Reminder.*Jan 15.*9:30/);
  await expect(tab.button('New reminder')).toBeFocused();
  const at = Date.parse(`${NEXT_YEAR}-01-15T09:30+08:00`);
  expect(await scheduled()).toMatchObject([{ kind: 'reminder', schedule: { at, recurrence: 'once' } }]);

  await tab.button('Edit').click();
  await when.fill('2020-01-15T09:30');
  await tab.button('Save').click();
  await expect(tab.page.getByRole('alert')).toBeVisible();
  expect(await scheduled()).toMatchObject([{ schedule: { at } }]);
  await when.fill(`${NEXT_YEAR}-01-15T09:30`);
  await editor.getByLabel('Repeat').selectOption('Weekly');
  await editor.getByLabel('When due').selectOption('Run as a task');
  await tab.showPane('Tasks');
  await tab.audit('reminder-editor');
  await tab.button('Save').click();
  await expect(tab.tasks).toHaveText([/Scheduled.*Weekly/, /Cancelled/]);
  const replacements = await scheduled();
  expect(replacements).toMatchObject([{ kind: 'scheduled_task', schedule: { at, recurrence: 'weekly' } }]);

  await tab.button('Edit').click();
  await request.delete(`${gateway.origin}/api/tasks/${replacements[0]?.id ?? ''}`);
  await tab.button('Save').click();
  await expect(tab.page.getByRole('alert')).toContainText('cancelled meanwhile');
  expect(await scheduled()).toEqual([]);
});

import { page } from '../page';
import { t } from '../text';
import type { NewReminder, TaskId } from '../wire';
import { api, Refusal } from './api';

/** Sets a reminder, in place of `old` if given. The old one goes last, so that a refusal of the new one loses nothing. */
export async function saveReminder(reminder: NewReminder, old?: TaskId): Promise<void> {
  if (old && (await api.task(old)).workState !== 'scheduled') throw new Refusal(t.reminderGone);
  const { id } = await api.schedule(page.sessionId, reminder);
  if (!old) return;
  await api.cancel(old).catch(async (error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    await api.cancel(id);
    throw new Refusal(t.reminderGone);
  });
}

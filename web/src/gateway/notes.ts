// The notes route is the voice's own tool: it matches names and items loosely. These calls make it exact.

import { t } from '../text';
import type { ListSummary, NotesOutput } from '../wire';
import { Refusal, request } from './api';

type Output<Field extends string> = Extract<NotesOutput, Record<Field, unknown>>;

export type List = Omit<Output<'items'>, 'status'>;

type Dated<T> = T & Pick<ListSummary, 'updated_at'>;

interface Outputs {
  show: Output<'items'>;
  add: Output<'added'>;
  remove: Output<'not_found'>;
  drop: Output<'list'>;
}

async function call<A extends keyof Outputs>(action: A, list: string, items: string[] = []): Promise<Outputs[A]> {
  const output = await request<Outputs[A] | Output<'candidates'>>('POST', 'notes', { action, list, items });
  if (output.status === 'ok') return output;
  throw new Refusal(output.status === 'ambiguous' ? t.nameFits(output.candidates) : t.listChanged);
}

/** Refuses to go on unless the list is still there, and still as the user saw it. */
async function confirm(name: string, isAsSeen: (items: string[]) => boolean): Promise<void> {
  const { list, items } = await call('show', name);
  if (list !== name || !isAsSeen(items)) throw new Refusal(t.listChanged);
}

async function remove(list: string, item: string): Promise<void> {
  await confirm(list, (items) => items.includes(item));
  const { removed } = await call('remove', list, [item]);
  if (removed[0] === item) return;
  // It went in the moment since, and a longer item was taken for it.
  if (removed.length > 0) await call('add', list, removed);
  throw new Refusal(t.listChanged);
}

/** Every list with its items, which are read again only if the list has changed since `before`. */
async function all(before: Dated<List>[] = []): Promise<Dated<List>[]> {
  const { lists } = await request<Output<'lists'>>('GET', 'notes');
  const read = async ({ list, updated_at }: (typeof lists)[number]) => {
    const known = before.find((it) => it.list === list && it.updated_at === updated_at);
    const shown = known ?? (await request<Partial<List>>('GET', `notes?list=${encodeURIComponent(list)}`));
    return shown.items && shown.list === list ? [{ list, updated_at, items: shown.items }] : [];
  };
  return (await Promise.all(lists.map(read))).flat();
}

export const notes = {
  all,
  /** Makes the list if no name fits, and gives the name of the one that got the item. */
  add: async (list: string, item: string) => (await call('add', list, [item])).list,
  remove,
  /** The new words go in first, so that a refusal of them loses nothing. */
  async reword(list: string, item: string, words: string): Promise<void> {
    await confirm(list, (items) => items.includes(item));
    const { duplicates } = await call('add', list, [words]);
    await remove(list, item);
    if (duplicates[0]?.toLowerCase() === item.toLowerCase()) await call('add', list, [words]);
  },
  async drop({ list, items: seen }: List): Promise<void> {
    await confirm(list, (items) => items.every((item) => seen.includes(item)));
    await call('drop', list);
  },
};

import { expect, test } from 'vitest';
import type { ActorInfo } from '../wire';
import { rowsOf } from './rows';

function actor(id: string, parent: string | null, handled: number): ActorInfo {
  return {
    id,
    parent,
    handled,
    kind: id,
    name: id,
    status: 'running',
    mailbox: 0,
    restarts: 0,
    uptimeMs: 0,
    state: '',
  };
}

test('children follow their parent, with the rate since the last sample', () => {
  const before = { at: 0, actors: [actor('gateway', null, 1), actor('owner', 'gateway', 10)] };
  const actors = [
    actor('gateway', null, 1),
    actor('owner', 'gateway', 30),
    actor('store', 'gateway', 4),
    actor('lane', 'owner', 2),
  ];
  expect(rowsOf({ at: 2000, actors }, before).map(({ id, depth, rate }) => [id, depth, rate])).toEqual([
    ['gateway', 0, 0],
    ['owner', 1, 10],
    ['lane', 2, undefined],
    ['store', 1, undefined],
  ]);
});

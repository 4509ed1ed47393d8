import type { ActorInfo } from '../wire';

export interface Sample {
  at: number;
  actors: ActorInfo[];
}

export interface Row extends ActorInfo {
  depth: number;
  /** Messages a second since the sample before, if the actor was in it. */
  rate?: number;
}

/** The tree, depth first. */
export function rowsOf({ at, actors }: Sample, before?: Sample): Row[] {
  const handledBefore = new Map(before?.actors.map(({ id, handled }) => [id, handled]));
  const seconds = (at - (before?.at ?? at)) / 1000;
  const below = (parent: string | null, depth: number): Row[] =>
    actors
      .filter((actor) => actor.parent === parent)
      .flatMap((actor) => {
        const earlier = handledBefore.get(actor.id);
        const rate = earlier === undefined || seconds <= 0 ? undefined : Math.max(0, actor.handled - earlier) / seconds;
        return [{ ...actor, depth, rate }, ...below(actor.id, depth + 1)];
      });
  return below(null, 0);
}

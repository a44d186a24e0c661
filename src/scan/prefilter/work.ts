// Work that several threads share. Each takes the next item that no other has taken.
import { findRepeats, type KeySearch } from '../keys/repeated-keys.ts';
import type { PrefilterPlan } from '../plan/prefilter-plan.ts';
import { Scanner } from './scanner.ts';
import type { Task } from './task.ts';

export type Work = { kind: 'scan'; plan: PrefilterPlan; items: Task[] } | { kind: 'keys'; items: KeySearch[] };

/** `next` is in shared memory, and holds the index of the first item not yet taken. */
export type SharedWork = Work & { id: number; next: Int32Array };

/** Far past any item, so that threads also leave those that they have begun. */
export const stopped = 2 ** 30;

export type Worked = { id: number; index: number; result: unknown };

/** Gives a function that does the item at an index. */
export function performer(work: SharedWork, scanner?: Scanner): (index: number) => Promise<unknown> {
  if (work.kind === 'keys') return async (index) => findRepeats(work.items[index] as KeySearch);
  const own = scanner ?? new Scanner(work.plan);
  return (index) => own.scan(work.items[index] as Task, () => Atomics.load(work.next, 0) >= stopped);
}

export function takeItem({ next, items }: SharedWork): number | undefined {
  const index = Atomics.add(next, 0, 1);
  return index < items.length ? index : undefined;
}

// Adding entries to the one queue that products, monitors and pipelines share.

import type { Selectable } from 'kysely';
import { usesPartitionKey } from '../products/logic/template.ts';
import type { Product } from '../products/manifest/product.ts';
import type { Period } from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import type { ProductRunStatus } from '../store/product-tables.ts';
import type { EntryKind, ProductionTables, Trigger } from '../store/production-tables.ts';

export type Entry = Selectable<ProductionTables['run_queue']>;

/** What an entry runs. Two entries with one target do the same work. */
export type Target = Pick<Entry, 'kind' | 'product' | 'major' | 'period' | 'is_keyed'>;

/** An entry's `options`. */
export interface EntryOptions {
  /** Read the connector inputs again from their start. */
  refetch?: boolean;
  /** The entry runs nothing, and keeps runs away from its table. */
  isHold?: boolean;
  /** By input id: why it was not ready when its time was up. */
  lateInputs?: Record<string, string>;
}

/** What the queue needs to know of any attempt. */
export interface Outcome {
  status: Exclude<ProductRunStatus, 'running'>;
  /** Counts from 1. */
  attempt: number;
  reason?: string;
  code?: string;
  seconds?: number;
}

export interface Occasion {
  trigger: Trigger;
  /** For people: why the run was queued. */
  cause: string;
  now: number;
  /** When the first run in the chain that led to this one came due. The default is `now`. */
  originAt?: number | undefined;
}

export const optionsOf = (entry: Pick<Entry, 'options'>): EntryOptions => JSON.parse(entry.options);

export const cancellation = (actor: string): { code: string; reason: string } => ({
  code: 'run-cancelled',
  reason: `Cancelled by ${actor}`,
});

export function productTarget(product: Product, period: Period, isKeyed = usesPartitionKey(product)): Target {
  return {
    kind: 'product',
    product: product.name,
    major: product.major,
    period: period.key,
    is_keyed: Number(isKeyed),
  };
}

export function jobTarget(kind: EntryKind, name: string): Target {
  return { kind, product: name, major: 0, period: '', is_keyed: 0 };
}

/** The columns of a new entry. */
export function newEntry(target: Target, { trigger, cause, now, originAt = now }: Occasion) {
  const state = target.kind === 'product' ? ('waiting' as const) : ('queued' as const);
  return { ...target, trigger, cause, state, created_at: now, due_at: now, origin_at: originAt };
}

/** A request for a target that is queued already is merged into that entry. Call it under the tenant's lock. */
export async function enqueue(locked: Db, target: Target, occasion: Occasion): Promise<Entry> {
  const pending = await locked
    .selectFrom('run_queue')
    .selectAll()
    .where((where) => where.and(target))
    .where('state', 'in', ['waiting', 'queued'])
    // A rebuild is dropped once its partition is up to date, so it cannot stand for another call.
    .$if(occasion.trigger !== 'stale', (query) => query.where('trigger', '!=', 'stale'))
    .limit(1)
    .executeTakeFirst();
  return (
    pending ??
    locked.insertInto('run_queue').values(newEntry(target, occasion)).returningAll().executeTakeFirstOrThrow()
  );
}

// What people ask of the queue: to run, list, show, cancel, replay and dismiss.

import { randomUUID } from 'node:crypto';
import type { ProductContext } from '../products/context.ts';
import { planProductRun, type RunRequest } from '../products/run/run-product.ts';
import type { ProductRun, Step } from '../products/run/step.ts';
import { pageOf, readCursor } from '../registry/paging.ts';
import type { Page } from '../registry/registry.ts';
import type { Db } from '../store/open-store.ts';
import { type EntryKind, openStates, type QueueState, type Trigger } from '../store/production-tables.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { TrothError } from '../support/errors.ts';
import { cancellation, type Entry, enqueue, jobTarget, newEntry, optionsOf, productTarget } from './queue.ts';

/** A queued run as the API shows it. */
export interface QueuedRun {
  id: number;
  kind: EntryKind;
  /** The name of the product, monitor or pipeline. */
  product: string;
  major: number;
  /** Null when the run is for the whole table. */
  partition: string | null;
  trigger: Trigger;
  /** Why it was queued. */
  cause: string | null;
  /** Whether a command ran it, and not a server. */
  local: boolean;
  state: QueueState;
  attempts: number;
  dead_letter: boolean;
  reason: string | null;
  created_at: string;
  due_at: string;
  finished_at: string | null;
  result?: ProductRun;
  log?: string[];
}

export interface RunListing {
  limit: number;
  cursor?: string | undefined;
  product?: string | undefined;
  state?: QueueState | undefined;
  request?: string | undefined;
  deadLetters?: boolean | undefined;
}

const mostOpenRuns = 10_000;

export function queuedRunOf(entry: Entry, withResult = false): QueuedRun {
  const { id, kind, product, major, trigger, cause, state, attempts, reason, finished_at, result } = entry;
  const time = (ms: number): string => new Date(ms).toISOString();
  return {
    ...{
      id,
      kind,
      product,
      major,
      partition: entry.is_keyed ? entry.period : null,
      trigger,
      cause,
      state,
      attempts,
      reason,
    },
    local: entry.local_process !== null,
    dead_letter: entry.is_dead_letter === 1,
    created_at: time(entry.created_at),
    due_at: time(entry.due_at),
    finished_at: finished_at === null ? null : time(finished_at),
    ...(withResult && result !== null && { result: JSON.parse(result) }),
    ...(withResult && { log: entry.log?.split('\n').filter(Boolean) ?? [] }),
  };
}

/** Queues the steps that `troth run` would take. */
export async function requestRun(
  context: ProductContext,
  request: RunRequest,
): Promise<{ request: string; runs: number }> {
  const steps = await planProductRun(context, request);
  const [request_id, now] = [randomUUID(), context.now().getTime()];
  await withTenantLock(context.db, async (locked) => {
    const open = await locked.selectFrom('run_queue').select('id').where('state', 'in', openStates).execute();
    if (open.length + steps.length > mostOpenRuns) {
      const counts = `${open.length} are queued, and this asks for ${steps.length}`;
      throw new TrothError('queue-full', `A tenant may queue ${mostOpenRuns} runs: ${counts}`);
    }
    const occasion = { trigger: 'manual', cause: `Requested by ${context.actor}`, now } as const;
    const ids = new Map<Step, number>();
    for (const step of steps) {
      const { id } = await locked
        .insertInto('run_queue')
        .values({
          ...newEntry(productTarget(step.product, step.period, step.isKeyed), occasion),
          options: JSON.stringify({ refetch: step.forceReload }),
          request_id,
          needs: JSON.stringify(step.needs.map((need) => ids.get(need))),
          state: step.needs.length > 0 ? 'waiting' : 'queued',
        })
        .returning('id')
        .executeTakeFirstOrThrow();
      ids.set(step, id);
    }
  });
  return { request: request_id, runs: steps.length };
}

/** Queues a monitor or a pipeline now. Its kind must list it by the time that a server takes it up. */
export function requestJob(
  { db, actor, now }: ProductContext,
  kind: EntryKind,
  name: string,
  refetch = false,
): Promise<Entry> {
  const occasion = { trigger: 'manual', cause: `Requested by ${actor}`, now: now().getTime() } as const;
  return withTenantLock(db, async (locked) => {
    const entry = await enqueue(locked, jobTarget(kind, name), occasion);
    if (refetch)
      await locked
        .updateTable('run_queue')
        .set({ options: JSON.stringify({ refetch }) })
        .where('id', '=', entry.id)
        .execute();
    return entry;
  });
}

/** Newest first, except that the steps of a request come in their order. */
export async function pageRuns(db: Db, listing: RunListing, withResults = false): Promise<Page<QueuedRun>> {
  const { limit, cursor, product, state, request, deadLetters } = listing;
  const filter = { product, state, request_id: request, is_dead_letter: deadLetters ? 1 : undefined };
  let query = db
    .selectFrom('run_queue')
    .selectAll()
    .where((where) => where.and(Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined))))
    .orderBy('id', request ? 'asc' : 'desc');
  if (cursor !== undefined) query = query.where('id', request ? '>' : '<', Number(readCursor(cursor, /^\d{1,15}$/)));
  const rows = await query.limit(limit + 1).execute();
  return pageOf(
    rows,
    limit,
    (entry) => queuedRunOf(entry, withResults),
    ({ id }) => String(id),
  );
}

export async function getRun(db: Db, id: number): Promise<Entry> {
  const entry = await db.selectFrom('run_queue').selectAll().where('id', '=', id).executeTakeFirst();
  if (entry) return entry;
  throw new TrothError('run-not-found', `There is no run ${id}`);
}

/** Takes it off the list of dead letters. The run stays in the history. */
export async function dismissDeadLetter(db: Db, id: number): Promise<Entry> {
  const entry = await db
    .updateTable('run_queue')
    .set({ is_dead_letter: 0 })
    .where((where) => where.and({ id, is_dead_letter: 1 }))
    .returningAll()
    .executeTakeFirst();
  if (entry) return entry;
  throw new TrothError('dead-letter-not-found', `There is no dead letter ${id}`);
}

/** A new run for the same partition, with fresh attempts, on the version that is deployed now. */
export function replayDeadLetter({ db, actor, now }: ProductContext, id: number, refetch = false): Promise<Entry> {
  return withTenantLock(db, async (locked) => {
    const { kind, product, major, period, is_keyed } = await dismissDeadLetter(locked, id);
    const occasion = { trigger: 'replay', cause: `${actor} replayed run ${id}`, now: now().getTime() } as const;
    return locked
      .insertInto('run_queue')
      .values({
        ...newEntry({ kind, product, major, period, is_keyed }, occasion),
        options: JSON.stringify({ refetch }),
      })
      .returningAll()
      .executeTakeFirstOrThrow();
  });
}

/** A run that has not started ends at once. One under way stops within seconds, unless it has published by then. */
export function cancelRun(context: ProductContext, id: number): Promise<Entry> {
  return withTenantLock(context.db, async (locked) => {
    const entry = await getRun(locked, id);
    if (entry.finished_at !== null) throw new TrothError('run-ended', `Run ${id} has ended already, as ${entry.state}`);
    if (optionsOf(entry).isHold) throw new TrothError('product-busy', `Run ${id} cannot be cancelled: ${entry.cause}`);
    return cancelEntry(context, locked, entry);
  });
}

/** Call it under the tenant's lock. */
export function cancelEntry({ actor, now }: ProductContext, locked: Db, entry: Entry): Promise<Entry> {
  const { product, major, attempts: attempt } = entry;
  const { code, reason } = cancellation(actor);
  const partition = entry.is_keyed ? entry.period : null;
  const result = { product, version: `${major}.x`, partition, attempt, status: 'error', code, reason, inputs: [] };
  const ending = { state: 'cancelled', reason, finished_at: now().getTime(), result: JSON.stringify(result) } as const;
  return locked
    .updateTable('run_queue')
    .set({ cancelled_by: actor, ...(entry.state !== 'running' && ending) })
    .where('id', '=', entry.id)
    .returningAll()
    .executeTakeFirstOrThrow();
}

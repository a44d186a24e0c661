// Records what came of an attempt: done, another attempt, or a dead letter.

import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import type { ProductRun } from '../products/run/step.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { attemptsAt, type Claimed } from './claims.ts';
import type { Lease } from './lease.ts';
import { recordLostCommit } from './lost-attempts.ts';
import type { Outcome } from './queue.ts';

/** What became of an entry. `recovered` is a publish that cleared dead letters; `lost` is one that another server has. */
export type AttemptEnding = 'done' | 'recovered' | 'retry' | 'dead-letter' | 'cancelled' | 'lost';

/** An outcome for an attempt whose process gave none. */
export function outcomeOf(
  product: Product,
  entry: Claimed,
  outcome: Pick<ProductRun, 'status'> & Partial<ProductRun>,
): ProductRun {
  const { name, version } = product;
  const partition = entry.is_keyed ? entry.period : null;
  return {
    runId: entry.claim,
    product: name,
    version,
    partition,
    attempt: entry.attempts + 1,
    inputs: [],
    seconds: 0,
    ...outcome,
  };
}

/** The outcome of an attempt at this entry that committed and was stopped before it could say so. */
export async function recoverPublish(
  context: ProductContext,
  product: Product,
  entry: Claimed,
): Promise<ProductRun | undefined> {
  const commit = await recordLostCommit(context, product, attemptsAt(entry));
  if (!commit?.runId) return undefined;
  const { runId, version: tableVersion, inputs = [], partitions, rowCount } = commit;
  const published = {
    runId,
    tableVersion,
    inputs,
    ...(partitions && { partitions }),
    ...(rowCount !== undefined && { rowCount }),
  };
  return outcomeOf(product, entry, { status: 'published', ...published });
}

/** Records an attempt's outcome, unless the claim has been lost meanwhile. With a `delayMs` there is another attempt. */
export function finishAttempt(
  context: ProductContext,
  lease: Lease,
  outcome: Outcome,
  delayMs?: number,
): Promise<AttemptEnding> {
  const { id, claim, kind, product, major, period, is_keyed, local_process } = lease.entry;
  const { status, attempt, reason = null } = outcome;
  lease.release();
  lease.log(`Attempt ${attempt}: ${status}${reason ? `. ${reason}` : ''}`, context.now());
  const now = context.now().getTime();
  return withTenantLock(context.db, async (db) => {
    const held = await db
      .selectFrom('run_queue')
      .select('cancelled_by')
      .where((where) => where.and({ id, claim }))
      .executeTakeFirst();
    if (!held) return 'lost';
    const isCancelled = outcome.code === 'run-cancelled' || (held.cancelled_by !== null && delayMs !== undefined);
    const isRetried = delayMs !== undefined && !isCancelled;
    // Whoever runs a command sees its failure, and runs it again.
    const isDead = !isRetried && !isCancelled && local_process === null && (status === 'failed' || status === 'error');
    const next = isRetried
      ? { state: 'queued' as const, due_at: now + delayMs }
      : { state: isCancelled ? ('cancelled' as const) : status, finished_at: now, is_dead_letter: Number(isDead) };
    await db
      .updateTable('run_queue')
      .set({
        ...next,
        claim: null,
        lease_until: null,
        attempts: attempt,
        reason,
        result: JSON.stringify(outcome),
        log: lease.logText,
      })
      .where('id', '=', id)
      .execute();
    if (isCancelled) return 'cancelled';
    if (isRetried) return 'retry';
    if (status !== 'published') return isDead ? 'dead-letter' : 'done';
    const cleared = await db
      .updateTable('run_queue')
      .set({ is_dead_letter: 0 })
      .where((where) => where.and({ kind, product, major, is_dead_letter: 1 }))
      .$if(is_keyed === 1, (query) => query.where('period', '=', period))
      .returning('id')
      .execute();
    return cleared.length > 0 ? 'recovered' : 'done';
  });
}

/** Ends an entry whose product, monitor or pipeline is no longer there. */
export async function dropClaimed({ db, now }: ProductContext, { id, claim, product }: Claimed): Promise<void> {
  const reason = `${product} is no longer deployed`;
  await db
    .updateTable('run_queue')
    .set({ state: 'cancelled', reason, finished_at: now().getTime(), claim: null, lease_until: null })
    .where((where) => where.and({ id, claim }))
    .execute();
}

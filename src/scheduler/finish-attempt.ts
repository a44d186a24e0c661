import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import { retryDelayMs } from '../products/run/retry.ts';
import type { ProductRun } from '../products/run/step.ts';
import { attemptsAt, type Claimed } from './claims.ts';
import { recordLostCommit } from './lost-attempts.ts';

/** What became of an entry. `recovered` is a publish that cleared dead letters; `lost` is one that another server has. */
export type AttemptEnding = 'done' | 'recovered' | 'retry' | 'dead-letter' | 'lost';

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

/** Records an attempt's outcome, unless the claim has been lost meanwhile. */
export function finishAttempt(
  context: ProductContext,
  product: Product,
  entry: Claimed,
  run: ProductRun,
): Promise<AttemptEnding> {
  const now = context.now().getTime();
  const delay = retryDelayMs(product, run, entry.trigger !== 'manual');
  const isDead = delay === undefined && (run.status === 'failed' || run.status === 'error');
  const next =
    delay === undefined
      ? { state: run.status, finished_at: now, is_dead_letter: Number(isDead) }
      : { state: 'queued' as const, due_at: now + delay };
  return context.db.transaction().execute(async (db) => {
    const { numUpdatedRows } = await db
      .updateTable('run_queue')
      .set({
        ...next,
        claim: null,
        lease_until: null,
        attempts: run.attempt,
        reason: run.reason ?? null,
        result: JSON.stringify(run),
      })
      .where('id', '=', entry.id)
      .where('claim', '=', entry.claim)
      .executeTakeFirst();
    if (Number(numUpdatedRows) === 0) return 'lost';
    if (delay !== undefined) return 'retry';
    if (run.status !== 'published') return isDead ? 'dead-letter' : 'done';
    const cleared = await db
      .updateTable('run_queue')
      .set({ is_dead_letter: 0 })
      .where((where) => where.and({ product: entry.product, major: entry.major, is_dead_letter: 1 }))
      .$if(entry.is_keyed === 1, (query) => query.where('period', '=', entry.period))
      .returning('id')
      .execute();
    return cleared.length > 0 ? 'recovered' : 'done';
  });
}

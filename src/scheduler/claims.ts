import { randomUUID } from 'node:crypto';
import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import { openTable } from '../products/product-table.ts';
import { type TableVersion, tableVersions } from '../products/table-versions.ts';
import type { Db } from '../store/open-store.ts';
import { type Entry, withQueue } from './queue.ts';

/** An entry that this server runs. `claim` is also the id of the attempt. */
export type Claimed = Entry & { claim: string };

// A table has one run at a time, so a lost attempt's commit is among its last.
const commitsSearched = 50;

/** Takes over a run whose lease has run out, or else starts the oldest that is due, within the tenant's quota. */
export function claimRun(db: Db, now: number, quota: number, leaseMs: number): Promise<Claimed | undefined> {
  return withQueue(db, async (locked) => {
    const running = await locked.selectFrom('run_queue').selectAll().where('state', '=', 'running').execute();
    let entry = running.find(({ lease_until }) => (lease_until ?? 0) < Date.now());
    if (!entry && running.length < quota) {
      entry = await locked
        .selectFrom('run_queue')
        .selectAll()
        .where('state', '=', 'queued')
        .where('due_at', '<=', now)
        .where((where) => where.and(running.map(({ product, major }) => where.not(where.and({ product, major })))))
        .orderBy('id')
        .limit(1)
        .executeTakeFirst();
    }
    if (!entry) return undefined;
    const claim = randomUUID();
    const changes = {
      state: 'running',
      claim,
      lease_until: Date.now() + leaseMs,
      run_ids: JSON.stringify([...attemptsAt(entry), claim]),
    } as const;
    await locked.updateTable('run_queue').set(changes).where('id', '=', entry.id).execute();
    if (entry.claim) await abandonAttempt(locked, entry.claim, 'Its server stopped, and the run was taken over', now);
    return { ...entry, ...changes };
  });
}

/** False once another server has taken the run over. A length of 0 hands it over at once. */
export async function renewLease(db: Db, { id, claim }: Claimed, leaseMs: number): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('run_queue')
    .set({ lease_until: leaseMs && Date.now() + leaseMs })
    .where('id', '=', id)
    .where('claim', '=', claim)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Closes the record of an attempt whose process did not. */
export async function abandonAttempt(db: Db, runId: string, reason: string, now: number): Promise<void> {
  await db
    .updateTable('product_runs')
    .set({ status: 'error', reason, finished_at: now })
    .where('id', '=', runId)
    .where('status', '=', 'running')
    .execute();
}

/** The commit of any of these attempts. The lake decides whether a run has published; the store only follows. */
export async function findCommit(
  context: ProductContext,
  product: Product,
  attempts: string[],
): Promise<TableVersion | undefined> {
  const commits = await tableVersions(await openTable(context, product), commitsSearched);
  return commits.find(({ runId }) => runId !== undefined && attempts.includes(runId));
}

export const attemptsAt = (entry: Entry): string[] => JSON.parse(entry.run_ids);
export const isFirstClaim = (entry: Entry): boolean => attemptsAt(entry).length === 1;

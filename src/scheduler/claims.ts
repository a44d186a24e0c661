// Hands queue entries to servers, one at a time for each table or job.

import { randomUUID } from 'node:crypto';
import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import { openTable } from '../products/product-table.ts';
import { abandonAttempt } from '../products/run/attempts.ts';
import { type TableVersion, tableVersions } from '../products/table-versions.ts';
import type { Db } from '../store/open-store.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { type Entry, optionsOf } from './queue.ts';

/** An entry that this server runs. `claim` is also the id of the attempt. */
export type Claimed = Entry & { claim: string };

// A table has one run at a time, so a lost attempt's commit is among its last.
const commitsSearched = 50;

/** Takes over a run whose lease has run out, or else starts the oldest that is due, within the tenant's quota. */
export function claimRun(db: Db, now: number, quota: number, leaseMs: number): Promise<Claimed | undefined> {
  return withTenantLock(db, async (locked) => {
    const running = await locked.selectFrom('run_queue').selectAll().where('state', '=', 'running').execute();
    const onServers = running.filter(({ local_process }) => local_process === null);
    const held = running.filter((each) => optionsOf(each).isHold).map(({ product }) => product);
    let entry = onServers.find((each) => (each.lease_until ?? 0) < Date.now() && !held.includes(each.product));
    if (!entry && onServers.length < quota) {
      entry = await locked
        .selectFrom('run_queue')
        .selectAll()
        .where('state', '=', 'queued')
        .where('due_at', '<=', now)
        .where((where) =>
          where.and(running.map(({ kind, product, major }) => where.not(where.and({ kind, product, major })))),
        )
        // Rebuilding history never delays new data.
        .orderBy((row) => row('trigger', '=', 'stale'))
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
    if (entry.claim)
      await abandonAttempt(
        locked,
        entry.claim,
        'run-interrupted',
        'Its server stopped, and the run was taken over',
        now,
      );
    return { ...entry, ...changes };
  });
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

// Keeps runs away from a product's tables while an operation changes what they read or write.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import type { Db } from '../store/open-store.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { Lease } from './lease.ts';
import { isLocalRunLost, thisProcess } from './local-process.ts';
import { type Entry, newEntry, optionsOf, type Target } from './queue.ts';

const leaseMs = 60_000;
const longestWaitMs = 60_000;

type Table = Pick<Product, 'name' | 'major'>;

/** The entries that are running on a table, without those whose process or server is gone. */
async function liveEntries(db: Db, { name, major }: Table): Promise<Entry[]> {
  const running = await db
    .selectFrom('run_queue')
    .selectAll()
    .where((where) => where.and({ kind: 'product', product: name, major, state: 'running' }))
    .execute();
  return running.filter((entry) => !isLocalRunLost(entry));
}

function busy({ product, id, cause }: Entry): TrothError {
  return new TrothError('product-busy', `${product} is busy with run ${id} (${cause})`, {
    hint: `Try again when it has ended. To follow it: troth runs show ${id}`,
  });
}

/** Takes a running entry for this process, unless the table is being held. */
export function startLocally(context: ProductContext, target: Target, cause: string, isHold = false): Promise<Lease> {
  const claim = randomUUID();
  const occasion = { trigger: 'manual', cause, now: context.now().getTime() } as const;
  return withTenantLock(context.db, async (locked) => {
    const hold = (await liveEntries(locked, { name: target.product, major: target.major })).find(
      (entry) => optionsOf(entry).isHold,
    );
    if (hold) throw busy(hold);
    return locked
      .insertInto('run_queue')
      .values({
        ...newEntry(target, occasion),
        state: 'running',
        claim,
        lease_until: Date.now() + leaseMs,
        local_process: thisProcess(),
        options: JSON.stringify({ isHold }),
      })
      .returningAll()
      .executeTakeFirstOrThrow();
  }).then((entry) => new Lease(context.db, { ...entry, claim }, leaseMs, (error) => context.log(describeError(error))));
}

/** Waits for the runs under way and lets no other start. If the process is killed, its entries end as errors. */
export async function holdTables<Result>(
  context: ProductContext,
  tables: Table[],
  purpose: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const { db, actor, signal } = context;
  const leases: Lease[] = [];
  try {
    for (const { name, major } of tables) {
      const target = { kind: 'product', product: name, major, period: '', is_keyed: 0 } as const;
      leases.push(await startLocally(context, target, `${purpose} by ${actor}`, true));
    }
    const deadline = Date.now() + longestWaitMs;
    for (const table of tables) {
      for (let pause = 50; ; pause = Math.min(2 * pause, 1000)) {
        const other = (await liveEntries(db, table)).find((entry) => !optionsOf(entry).isHold);
        if (!other) break;
        if (Date.now() > deadline) throw busy(other);
        await sleep(pause, undefined, { signal });
      }
    }
    return await work();
  } finally {
    for (const lease of leases) lease.release();
    for (const { entry } of leases) await db.deleteFrom('run_queue').where('id', '=', entry.id).execute();
  }
}

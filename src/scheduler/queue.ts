import type { Selectable } from 'kysely';
import { lookBack } from '../products/cron.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import type { Product } from '../products/manifest/product.ts';
import type { Period } from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import type { ProductionTables, Trigger } from '../store/production-tables.ts';

export type Entry = Selectable<ProductionTables['run_queue']>;

/** A transaction that has the tenant's queue to itself, on all servers. Inside it, use only the handle given. */
export function withQueue<Result>(db: Db, work: (locked: Db) => Promise<Result>): Promise<Result> {
  return db.transaction().execute(async (locked) => {
    await locked
      .insertInto('tenant_grants')
      .values({ grants: '{}' })
      .onConflict((conflict) =>
        conflict.column('tenant_id').doUpdateSet((row) => ({ grants: row.ref('tenant_grants.grants') })),
      )
      .execute();
    return work(locked);
  });
}

/** Queues a period and its look-back. A run that has not started yet stands for any later call for the same period. */
export async function queuePeriod(
  locked: Db,
  product: Product,
  due: Period,
  trigger: Trigger,
  now: number,
): Promise<void> {
  for (const period of [...lookBack(product, due), due]) {
    const key = {
      product: product.name,
      major: product.major,
      period: period.key,
      is_keyed: Number(usesPartitionKey(product)),
    };
    const pending = await locked
      .selectFrom('run_queue')
      .select('id')
      .where((where) => where.and(key))
      .where('state', 'in', ['waiting', 'queued'])
      .limit(1)
      .executeTakeFirst();
    if (pending) continue;
    const why = period === due || trigger === 'event' ? trigger : 'look_back';
    await locked
      .insertInto('run_queue')
      .values({ ...key, trigger: why, state: 'waiting', created_at: now, due_at: now })
      .execute();
  }
}

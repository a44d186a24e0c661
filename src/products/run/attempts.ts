// The store's record of each attempt at a product's run, and which of them speaks for each partition.

import type { Selectable, Updateable } from 'kysely';
import type { Db } from '../../store/open-store.ts';
import type { ProductTables } from '../../store/product-tables.ts';
import { majorOf } from '../deployments.ts';
import type { Product } from '../manifest/product.ts';

export type AttemptRecord = Selectable<ProductTables['product_runs']>;
type Ending = Updateable<ProductTables['product_runs']> & Pick<AttemptRecord, 'status' | 'finished_at'>;

/** An attempt that ended like this says nothing about the product or its data. */
const inconclusiveCodes = ['run-interrupted', 'run-cancelled', 'run-superseded', 'publish-conflict'];

/** Completes an attempt's record. It becomes its partition's latest unless one that began later has ended. */
export function closeAttempt(db: Db, runId: string, ending: Ending, { ifRunning = false } = {}): Promise<void> {
  async function close(transaction: Db): Promise<void> {
    const run = await transaction
      .updateTable('product_runs')
      .set(ending)
      .where('id', '=', runId)
      .$if(ifRunning, (query) => query.where('status', '=', 'running'))
      .returningAll()
      .executeTakeFirst();
    if (run && !inconclusiveCodes.includes(run.code ?? '')) await markLatest(transaction, run);
  }
  return db.isTransaction ? close(db) : db.transaction().execute(close);
}

/** Closes the record of an attempt whose process did not. */
export function abandonAttempt(db: Db, runId: string, code: string, reason: string, now: number): Promise<void> {
  return closeAttempt(db, runId, { status: 'error', code, reason, finished_at: now }, { ifRunning: true });
}

async function markLatest(db: Db, { id, product, version, partition_key, status, started_at }: AttemptRecord) {
  const rivals = await latestOf(db, product, majorOf(version))
    .select(['id', 'started_at'])
    .where('partition_key', partition_key === null ? 'is' : '=', partition_key)
    .where('id', '!=', id)
    .execute();
  // A publish always counts, since its rows are the table's now.
  if (status !== 'published' && rivals.some((rival) => rival.started_at > started_at)) return;
  await db.updateTable('product_runs').set({ is_latest: 1 }).where('id', '=', id).execute();
  const outdated = latestOf(db, product, majorOf(version))
    .select('id')
    .where('id', '!=', id)
    // A publish of the whole table speaks for every partition.
    .$if(status !== 'published' || partition_key !== null, (query) =>
      query.where('partition_key', partition_key === null ? 'is' : '=', partition_key),
    );
  await db.updateTable('product_runs').set({ is_latest: null }).where('id', 'in', outdated).execute();
}

function latestOf(db: Db, name: string, major: number) {
  return db
    .selectFrom('product_runs')
    .where('product', '=', name)
    .where('is_latest', 'is not', null)
    .where('version', 'like', `${major}.%`);
}

/** The last conclusive attempt at each partition, by its key. One at the whole table is under null. */
export async function latestAttempts(db: Db, { name, major }: Product): Promise<Map<string | null, AttemptRecord>> {
  const rows = await latestOf(db, name, major).selectAll().orderBy('finished_at').execute();
  return new Map(rows.map((row) => [row.partition_key, row]));
}

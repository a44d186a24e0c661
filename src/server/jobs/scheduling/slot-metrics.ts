// How much log each replication slot held back when it was last read.

import type { InputRead } from '../../../products/product-table.ts';
import type { Db } from '../../../store/open-store.ts';
import type { Family } from '../../metrics.ts';

export async function slotMetrics(db: Db, tenant: string): Promise<Family> {
  const samples: Family['samples'] = [];
  const add = (kind: string, name: string, input: string, value: number | undefined): void => {
    if (value !== undefined) samples.push({ labels: { tenant, kind, name, input }, value });
  };
  for (const { name, slot_lags } of await db.selectFrom('pipelines').select(['name', 'slot_lags']).execute()) {
    for (const [resource, bytes] of Object.entries<number>(JSON.parse(slot_lags ?? '{}')))
      add('pipeline', name, resource, bytes);
  }
  const capturing = await db
    .selectFrom('input_states')
    .select('product')
    .distinct()
    .where('cursor', 'like', '%"troth_%')
    .execute();
  for (const { product } of capturing) {
    const last = await db
      .selectFrom('product_runs')
      .select('inputs')
      .where('product', '=', product)
      .where('inputs', '!=', '[]')
      .orderBy('started_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    const reads: InputRead[] = JSON.parse(last?.inputs ?? '[]');
    for (const { id, replicationLagBytes } of reads) add('product', product, id, replicationLagBytes);
  }
  const help = 'The log that a change data capture slot held back when it was last read';
  return { name: 'troth_replication_slot_lag_bytes', type: 'gauge', help, samples };
}

// Delivers each finished run to a sink.

import type { Selectable } from 'kysely';
import type { Catalog } from '../../products/catalog/catalog.ts';
import type { ProductContext } from '../../products/context.ts';
import { majorOf } from '../../products/deployments.ts';
import type { Product } from '../../products/manifest/product.ts';
import type { ProductTables } from '../../store/product-tables.ts';
import { withLease } from '../sink-lease.ts';

export type FinishedRun = Selectable<ProductTables['product_runs']>;

const batchSize = 100;

/** Hands each finished run to `deliver` until that succeeds, oldest first. After a crash one may come twice. */
export async function deliverRuns(
  { db, signal }: ProductContext,
  catalog: Catalog,
  sink: 'sent_to_kafka' | 'sent_to_lineage',
  deliver: (run: FinishedRun, product: Product) => Promise<void>,
): Promise<void> {
  const unsent = db.selectFrom('product_runs').selectAll().where(sink, 'is', null).where('status', '!=', 'running');
  if (!(await unsent.limit(1).executeTakeFirst())) return;
  await withLease(db, sink, async ({ lost }) => {
    for (let more = true; more; ) {
      const runs = await unsent.orderBy('started_at').limit(batchSize).execute();
      for (const run of runs) {
        signal?.throwIfAborted();
        lost.throwIfAborted();
        const [served] = catalog.matching(`${run.product}@${majorOf(run.version)}`);
        // It was deployed after the catalog was read, so it is for the next round.
        if (!served) return;
        if (run.status !== 'skipped') await deliver(run, served.product);
        await db.updateTable('product_runs').set(sink, 1).where('id', '=', run.id).execute();
      }
      more = runs.length === batchSize;
    }
  });
}

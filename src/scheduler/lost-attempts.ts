import type { Catalog } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import { majorOf } from '../products/deployments.ts';
import type { Product } from '../products/manifest/product.ts';
import { secondsOf } from '../products/manifest/quantities.ts';
import type { TableVersion } from '../products/table-versions.ts';
import { abandonAttempt, findCommit } from './claims.ts';

const graceMs = 60_000;

/** If one of these attempts committed, completes its record from the table's log. */
export async function recordLostCommit(
  context: ProductContext,
  product: Product,
  attempts: string[],
): Promise<TableVersion | undefined> {
  const commit = await findCommit(context, product, attempts);
  if (!commit?.runId) return undefined;
  await context.db
    .updateTable('product_runs')
    .set({
      status: 'published',
      reason: null,
      // It may have been reported as a failure meanwhile.
      sent_to_lineage: null,
      finished_at: context.now().getTime(),
      table_version: commit.version,
      row_count: commit.rowCount ?? null,
      inputs: JSON.stringify(commit.inputs ?? []),
    })
    .where('id', '=', commit.runId)
    .execute();
  return commit;
}

/** A local command holds no lease, so its run is known to have been killed only once its timeout has passed. */
export async function closeLostLocalRuns(context: ProductContext, catalog: Catalog): Promise<void> {
  const { db } = context;
  const now = context.now().getTime();
  const claims = db.selectFrom('run_queue').select('claim').where('state', '=', 'running');
  const unclaimed = await db
    .selectFrom('product_runs')
    .select(['id', 'product', 'version', 'started_at'])
    .where('status', '=', 'running')
    .where('followed_at', 'is', null)
    .where('id', 'not in', claims)
    .execute();
  for (const run of unclaimed) {
    const product = catalog.find(run.product, majorOf(run.version));
    if (!product || now < run.started_at + secondsOf(product.manifests.compute.resources.timeout) * 1000 + graceMs)
      continue;
    if (!(await recordLostCommit(context, product, [run.id])))
      await abandonAttempt(db, run.id, 'Its process was killed', now);
  }
}

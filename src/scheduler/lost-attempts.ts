// Completes the records of attempts whose processes were killed.

import type { Catalog } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import { majorOf } from '../products/deployments.ts';
import type { Product } from '../products/manifest/product.ts';
import { abandonAttempt, closeAttempt } from '../products/run/attempts.ts';
import type { TableVersion } from '../products/table-versions.ts';
import { findCommit } from './claims.ts';
import { isLocalRunLost } from './local-process.ts';

const killed = 'Its process was killed';

/** If one of these attempts committed, completes its record from the table's log. */
export async function recordLostCommit(
  context: ProductContext,
  product: Product,
  attempts: string[],
): Promise<TableVersion | undefined> {
  const commit = await findCommit(context, product, attempts);
  if (!commit?.runId) return undefined;
  await closeAttempt(context.db, commit.runId, {
    status: 'published',
    reason: null,
    code: null,
    // It may have been reported as a failure meanwhile.
    sent_to_lineage: null,
    finished_at: context.now().getTime(),
    table_version: commit.version,
    row_count: commit.rowCount ?? null,
    inputs: JSON.stringify(commit.inputs ?? []),
  });
  return commit;
}

/** Closes the entries of commands that were killed, and their attempts. No server takes these over. */
export async function closeLostLocalRuns(context: ProductContext, catalog: Catalog): Promise<void> {
  const { db } = context;
  const local = await db
    .selectFrom('run_queue')
    .select(['id', 'local_process', 'lease_until'])
    .where('state', '=', 'running')
    .where('local_process', 'is not', null)
    .execute();
  for (const { id } of local.filter(isLocalRunLost)) {
    const attempts = db
      .selectFrom('product_runs')
      .select(['id', 'product', 'version', 'status'])
      .where('entry_id', '=', id);
    for (const run of await attempts.where('status', '=', 'running').execute()) await closeLost(context, catalog, run);
    const ended = await attempts.execute();
    const isPublished = ended.some(({ status }) => status === 'published');
    await db
      .updateTable('run_queue')
      .set({
        state: isPublished ? 'published' : 'error',
        reason: isPublished ? null : killed,
        attempts: ended.length,
        finished_at: context.now().getTime(),
        claim: null,
        lease_until: null,
      })
      .where((where) => where.and({ id, state: 'running' }))
      .execute();
  }
}

/** Closes the attempts that no entry is running. */
export async function closeOrphanedAttempts(context: ProductContext, catalog: Catalog): Promise<void> {
  const running = context.db.selectFrom('run_queue').where('state', '=', 'running');
  const orphans = await context.db
    .selectFrom('product_runs')
    .select(['id', 'product', 'version'])
    .where('status', '=', 'running')
    .where('followed_at', 'is', null)
    .where('id', 'not in', running.select('claim'))
    .where((where) => where('entry_id', 'is', null).or('entry_id', 'not in', running.select('id')))
    .execute();
  for (const run of orphans) await closeLost(context, catalog, run);
}

async function closeLost(
  context: ProductContext,
  catalog: Catalog,
  run: { id: string; product: string; version: string },
): Promise<void> {
  const product = catalog.find(run.product, majorOf(run.version));
  if (product && (await recordLostCommit(context, product, [run.id]))) return;
  await abandonAttempt(context.db, run.id, 'run-killed', killed, context.now().getTime());
}

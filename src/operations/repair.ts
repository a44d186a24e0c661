// Reconciles a store and a lake that were copied at different moments. The lake decides what has been published.

import { mendTable } from '../formats/delta/mend.ts';
import { Catalog } from '../products/catalog/catalog.ts';
import { referenceTo } from '../products/catalog/lineage.ts';
import type { ProductContext } from '../products/context.ts';
import { contentsOf, wholeTable } from '../products/freshness/provenance.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import { connectorInputs, type Product } from '../products/manifest/product.ts';
import { openTable } from '../products/product-table.ts';
import { closeAttempt, latestAttempts } from '../products/run/attempts.ts';
import { recoverInputState } from '../products/run/input-state.ts';
import { type TableVersion, tableVersions } from '../products/table-versions.ts';
import { counted } from '../report/wording.ts';
import { holdTables } from '../scheduler/hold-tables.ts';
import { closeLostLocalRuns, closeOrphanedAttempts } from '../scheduler/lost-attempts.ts';
import { readState } from '../serving/lookup/load.ts';
import { openLookupDatabase } from '../serving/lookup/open-database.ts';
import { audit, type OperationReport } from './operation.ts';
import { clearRealtimeKeys } from './serving-copies.ts';

const lost = {
  status: 'error',
  code: 'publish-lost',
  reason: 'Its rows are not in the restored lake',
  table_version: null,
} as const;

export async function repair(
  context: ProductContext,
  _: Record<string, never>,
): Promise<OperationReport & { repaired: string[] }> {
  const catalog = await Catalog.open(context.db);
  await closeLostLocalRuns(context, catalog);
  await closeOrphanedAttempts(context, catalog);
  const [repaired, messages]: [string[], string[]] = [[], []];
  for (const { product } of catalog.all) {
    const lines = await holdTables(context, [product], 'Repair', () => repairMajor(context, catalog, product));
    if (lines.length === 0) continue;
    repaired.push(referenceTo(product));
    messages.push(...lines.map((line) => `${referenceTo(product)}: ${line}`));
  }
  if (repaired.length > 0) await audit(context, 'repair', repaired.join(', '));
  return { repaired, messages };
}

async function repairMajor(context: ProductContext, catalog: Catalog, product: Product): Promise<string[]> {
  const table = await openTable(context, product);
  const { detachedCommits, absentFiles } = await mendTable(table.store);
  const versions = await tableVersions(table);
  const lines = [
    ...(detachedCommits > 0 ? [`set aside ${counted(detachedCommits, 'commit')} after a gap in the table's log`] : []),
    ...(absentFiles > 0
      ? [`went back to earlier rows in place of ${counted(absentFiles, 'data file')} that the lake lacks`]
      : []),
    ...(await forgetLostPublishes(context, product, versions, absentFiles > 0)),
    ...(await recordUnknownPublishes(context, product, versions)),
  ];
  for (const { id } of connectorInputs(product)) {
    const outcome = await recoverInputState(context, product, id);
    if (outcome === 'recovered') lines.push(`took the rows and cursor of the input ${id} from the lake`);
    if (outcome === 'reset') lines.push(`reset the input ${id}, whose kept rows the lake lacks`);
  }
  const lookups = await openLookupDatabase(context, product);
  if (((await readState(lookups))?.version ?? -1) > (versions[0]?.version ?? -1) || detachedCommits + absentFiles > 0) {
    await lookups.drop();
    lines.push('dropped its lookup tables, which a server loads again');
  }
  lookups.close();
  if (lines.length > 0) await clearRealtimeKeys(context, product);
  const newest = versions.find(({ runId }) => runId)?.productVersion;
  if (newest && !catalog.deployments.versions(product.name).some(({ version }) => version === newest)) {
    lines.push(`its newest rows are from ${newest}, which the store does not have. Deploy that version again`);
  }
  return lines;
}

function runsOf({ db }: ProductContext, { name, major }: Product) {
  return db
    .selectFrom('product_runs')
    .select(['id', 'status', 'finished_at'])
    .where('product', '=', name)
    .where('version', 'like', `${major}.%`)
    .execute();
}

async function forgetLostPublishes(
  context: ProductContext,
  product: Product,
  versions: TableVersion[],
  isMended: boolean,
): Promise<string[]> {
  const committed = new Set(versions.map(({ runId }) => runId));
  const ids = (await runsOf(context, product))
    .filter(({ id, status }) => status === 'published' && !committed.has(id))
    .map(({ id }) => id);
  if (isMended) {
    const contents = contentsOf(await (await openTable(context, product)).latest());
    for (const [key, { id, status }] of await latestAttempts(context.db, product)) {
      const own = contents.has(wholeTable) || key === null ? [...contents.values()] : [contents.get(key)];
      if (
        status === 'published' &&
        committed.has(id) &&
        (own.length === 0 || own.some((each) => each?.provenance?.runId !== id))
      )
        ids.push(id);
    }
  }
  for (const id of ids) await context.db.updateTable('product_runs').set(lost).where('id', '=', id).execute();
  return ids.length > 0
    ? [`the lake lacks the rows of ${counted(ids.length, 'run')}. Rebuild with: troth run --stale`]
    : [];
}

async function recordUnknownPublishes(
  context: ProductContext,
  product: Product,
  versions: TableVersion[],
): Promise<string[]> {
  const { db } = context;
  const known = new Map((await runsOf(context, product)).map(({ id, status }) => [id, status]));
  let count = 0;
  for (const {
    runId: id,
    version,
    committedAt,
    productVersion,
    partitions,
    rowCount,
    inputs = [],
  } of versions.toReversed()) {
    if (!id || !productVersion || (known.get(id) ?? 'running') !== 'running') continue;
    const at = committedAt.getTime();
    const partition_key = (usesPartitionKey(product) && partitions?.[0]) || null;
    const run = { id, product: product.name, version: productVersion, partition_key, attempt: 1, started_at: at };
    if (!known.has(id))
      await db
        .insertInto('product_runs')
        .values({ ...run, status: 'running', inputs: '[]' })
        .execute();
    await closeAttempt(db, id, {
      status: 'published',
      finished_at: at,
      table_version: version,
      row_count: rowCount ?? null,
      inputs: JSON.stringify(inputs),
    });
    count++;
  }
  return count > 0 ? [`recorded ${counted(count, 'run')} that only the lake knew of`] : [];
}

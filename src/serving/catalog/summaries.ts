// A product's line in the catalog.

import type { Catalog } from '../../products/catalog/catalog.ts';
import { linksOf, namesIn } from '../../products/catalog/lineage.ts';
import type { ProductContext } from '../../products/context.ts';
import { type Health, healthOf } from '../../products/freshness/health.ts';
import { LakeView } from '../../products/freshness/provenance.ts';
import { tableName } from '../../products/manifest/inputs-schema.ts';
import { columnsOf, connectorInputs, type Product } from '../../products/manifest/product.ts';
import { dayMs } from '../../registry/access/tokens.ts';
import type { ProductSummary } from './shapes.ts';

const scoredDays = 30;

export const isoOrNull = (time: number | Date | null | undefined): string | null =>
  time === null || time === undefined ? null : new Date(time).toISOString();

async function qualityScore({ db, now }: ProductContext, { name, major }: Product): Promise<number | null> {
  const { checks, failed, warnings } = await db
    .selectFrom('runs')
    .select(({ fn }) => [
      fn.sum('checks').as('checks'),
      fn.sum('failed_checks').as('failed'),
      fn.sum('warnings').as('warnings'),
    ])
    .where('contract_name', '=', name)
    .where('contract_version', 'like', `${major}.%`)
    .where('validated_at', '>=', now().getTime() - scoredDays * dayMs)
    .where('status', '!=', 'ERROR')
    .executeTakeFirstOrThrow();
  const [total, missed] = [Number(checks), Number(failed) + Number(warnings)];
  // Rounded down, so that 100 means every check.
  return total > 0 ? Math.floor((1000 * (total - missed)) / total) / 10 : null;
}

async function servedVersion(lake: LakeView, catalog: Catalog, name: string): Promise<string | null> {
  for (const { product } of catalog.majors(name)) {
    if ((await lake.table(product)).version !== undefined) return product.version;
  }
  return null;
}

export async function summaryOf(
  lake: LakeView,
  catalog: Catalog,
  product: Product,
  known: Health,
): Promise<ProductSummary> {
  const { name, major, version, manifests } = product;
  const { domain, owner, description, classification, tags } = manifests.product.metadata;
  const { upstream } = linksOf(catalog, product);
  return {
    ...{ name, major, version, domain, owner, description, classification, tags },
    served_version: await servedVersion(lake, catalog, name),
    sql_name: tableName(name),
    column_names: columnsOf(product).map((column) => column.name),
    health: known.health,
    reason: known.reason,
    blocked_by: known.blockedBy,
    last_published_at: isoOrNull(known.lastPublishedAt),
    quality_score: await qualityScore(lake.context, product),
    endpoints: [...new Set(manifests.serving.endpoints.map(({ type }) => type))],
    upstream: namesIn(upstream),
    upstream_refs: upstream,
    sources: [
      ...new Set(
        connectorInputs(product).map(
          ({ id, connector_ref, connection }) =>
            connector_ref ?? (connection?.type === 'pipeline' ? `pipeline ${connection.name}` : `${name}/${id}`),
        ),
      ),
    ],
  };
}

/** By name, and highest major first: each major in service, or only the highest of each product. */
export async function summarise(
  context: ProductContext,
  catalog: Catalog,
  majors: 'all' | 'highest',
): Promise<ProductSummary[]> {
  const lake = new LakeView(context);
  const summaries: ProductSummary[] = [];
  for (const [product, health] of await healthOf(lake, catalog, catalog.inService(context.now()))) {
    if (majors === 'all' || summaries.at(-1)?.name !== product.name)
      summaries.push(await summaryOf(lake, catalog, product, health));
  }
  return summaries;
}

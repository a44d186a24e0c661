import { downstreamOf, linksOf } from '../../products/catalog/lineage.ts';
import type { ProductContext } from '../../products/context.ts';
import { connectorInputs, type Product } from '../../products/manifest/product.ts';
import { cadenceOf, readStale } from '../../products/staleness.ts';
import { dayMs } from '../../registry/access/tokens.ts';
import type { ProductRunStatus } from '../../store/product-tables.ts';
import type { ProductHealth, ProductSummary } from './shapes.ts';

const scoredDays = 30;

export const isoOrNull = (time: number | Date | null | undefined): string | null =>
  time === null || time === undefined ? null : new Date(time).toISOString();

function lastRun({ db }: ProductContext, { name, major }: Product, statuses: ProductRunStatus[]) {
  return db
    .selectFrom('product_runs')
    .select(['status', 'reason', 'finished_at'])
    .where('product', '=', name)
    .where('version', 'like', `${major}.%`)
    .where('status', 'in', statuses)
    .orderBy('started_at', 'desc')
    .orderBy('attempt', 'desc')
    .limit(1)
    .executeTakeFirst();
}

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

async function summaryOf(context: ProductContext, product: Product, isStale: boolean): Promise<ProductSummary> {
  const last = await lastRun(context, product, ['published', 'failed', 'error']);
  const published = last && last.status !== 'published' ? await lastRun(context, product, ['published']) : last;
  let [health, reason]: [ProductHealth, string | null] = [published ? 'healthy' : 'unpublished', null];
  if (isStale) [health, reason] = ['stale', cadenceOf(product)?.breach ?? null];
  if (last !== published) [health, reason] = ['failing', last?.reason ?? null];
  const { domain, owner, description, classification, tags } = product.manifests.product.metadata;
  return {
    ...linksOf(product),
    version: product.version,
    ...{ domain, owner, description, classification, tags, health, reason },
    last_published_at: isoOrNull(published?.finished_at),
    quality_score: await qualityScore(context, product),
    endpoints: [...new Set(product.manifests.serving.endpoints.map(({ type }) => type))],
    sources: [
      ...new Set(connectorInputs(product).map(({ id, connector_ref }) => connector_ref ?? `${product.name}/${id}`)),
    ],
  };
}

/** One for each product, in the same order. What is upstream counts only if it is among them. */
export async function summarise(context: ProductContext, products: Product[]): Promise<ProductSummary[]> {
  const isStale = await readStale(context.db);
  const summaries: ProductSummary[] = [];
  for (const product of products) {
    summaries.push(await summaryOf(context, product, isStale(product.name, product.major)));
  }
  const byName = new Map(summaries.map((summary) => [summary.name, summary]));
  for (const { name, health } of summaries.filter((each) => each.health === 'failing' || each.health === 'stale')) {
    for (const consumer of downstreamOf(summaries, name).map((each) => byName.get(each))) {
      if (consumer?.health !== 'healthy' && consumer?.health !== 'unpublished') continue;
      consumer.health = 'blocked';
      consumer.reason = `${name} is ${health} upstream`;
    }
  }
  return summaries;
}

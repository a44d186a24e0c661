// All that the catalog says about one major.

import type { Catalog, Served } from '../../products/catalog/catalog.ts';
import { downstreamOf, linksOf, namesIn, referenceTo, upstreamsOf } from '../../products/catalog/lineage.ts';
import type { ProductContext } from '../../products/context.ts';
import { majorOf } from '../../products/deployments.ts';
import { type Health, healthOf } from '../../products/freshness/health.ts';
import type { PartitionStatus } from '../../products/freshness/partition-states.ts';
import { LakeView, type TableState, wholeTable } from '../../products/freshness/provenance.ts';
import { stateAt } from '../../products/lifecycle.ts';
import { typeOf } from '../../products/manifest/column-type.ts';
import { isRequired } from '../../products/manifest/output-schema.ts';
import { columnsOf, type Product, primaryKeyOf } from '../../products/manifest/product.ts';
import { secondsOf } from '../../products/manifest/quantities.ts';
import type { Endpoint } from '../../products/manifest/serving-schema.ts';
import { calendarOf } from '../../products/partitions.ts';
import { openTable } from '../../products/product-table.ts';
import { tableVersions } from '../../products/table-versions.ts';
import { maskedName, masksPartitions, maskVersion } from '../access.ts';
import { keyTemplateOf } from '../lookup/shape.ts';
import { measuresOf, timeColumnOf } from '../timeseries.ts';
import type { DeployedVersion, ProductDetail, ProductPartition } from './shapes.ts';
import { isoOrNull, summaryOf } from './summaries.ts';

const mostListed = 30;
const mostPartitions = 60;

function exampleOf(product: Product, { type }: Endpoint): string {
  const path = `GET /api/v1/products/${product.name}@${product.major}`;
  const key = primaryKeyOf(product).map((name) => `${name}={${name}}`);
  const table = `${product.name.replaceAll('-', '_')}_v${product.major}`;
  return {
    lookup: `${path}/data?${key.join('&')}`,
    realtime: `${path}/realtime/${keyTemplateOf(product)}`,
    timeseries: `${path}/timeseries?bucket=day&last=30`,
    analytics: `POST /api/v1/query {"sql": "SELECT * FROM ${/^\d/.test(table) ? `\\"${table}\\"` : table} LIMIT 10"}`,
  }[type];
}

function versionsOf(catalog: Catalog, name: string, now: Date): DeployedVersion[] {
  return catalog.deployments.versions(name).map(({ version, deployed_at, deployed_by }) => {
    const served = catalog.majors(name).find(({ product }) => product.major === majorOf(version));
    const isRunning = served?.product.version === version;
    return {
      version,
      state: isRunning ? stateAt(served.sunset, now) : 'superseded',
      deployed_at: new Date(deployed_at).toISOString(),
      deployed_by,
      retires_at: isRunning ? isoOrNull(served.sunset?.retiresAt) : null,
    };
  });
}

/** Newest first. A table without partitions has none. */
export function partitionsOf(statuses: PartitionStatus[], isMasked: boolean): ProductPartition[] {
  return statuses
    .filter(({ key }) => key !== wholeTable)
    .map(({ key, state, reason, attempt, published }) => ({
      key: isMasked ? maskedName : key,
      state,
      reason,
      run_id: attempt?.id ?? null,
      row_count: published?.rowCount ?? null,
      bytes: published?.bytes ?? 0,
      written_at: isoOrNull(published?.publishedAt),
    }))
    .reverse();
}

function rowCountOf({ version, contents }: TableState): number | null {
  const counts = [...contents.values()].map(({ rowCount }) => rowCount);
  return counts.reduce(
    (sum, count) => (sum === null || count === null ? null : sum + count),
    version === undefined ? null : 0,
  );
}

async function runsOf({ db }: ProductContext, { name, major }: Product): Promise<ProductDetail['runs']> {
  const rows = await db
    .selectFrom('product_runs')
    .leftJoin('runs', 'runs.run_key', 'product_runs.id')
    .selectAll('product_runs')
    .select('runs.id as report_id')
    .where('product', '=', name)
    .where('version', 'like', `${major}.%`)
    .orderBy('started_at', 'desc')
    .limit(mostListed)
    .execute();
  return rows.map(({ id, status, partition_key, attempt, started_at, finished_at, row_count, reason, report_id }) => ({
    ...{ id, status, attempt, row_count, reason, report_id },
    partition: partition_key,
    started_at: new Date(started_at).toISOString(),
    duration_ms: finished_at === null ? null : finished_at - started_at,
  }));
}

function visualizationOf(product: Product): ProductDetail['visualization'] {
  const { enabled, dashboard_template, refresh_interval } = product.manifests.serving.visualization ?? {};
  if (!enabled) return null;
  const time = timeColumnOf(product);
  const { field, granularity } = calendarOf(product);
  const usual = field?.name === time?.name ? granularity : 'day';
  return {
    title: dashboard_template ?? product.name,
    refresh_seconds: refresh_interval === undefined ? null : secondsOf(refresh_interval),
    bucket: time ? (typeOf(time).kind === 'date' && usual === 'hour' ? 'day' : usual) : null,
    measures: measuresOf(product),
  };
}

/** The product and all that it depends on. */
function withUpstream(catalog: Catalog, product: Product): Product[] {
  const reached = new Set([product]);
  for (const consumer of reached) for (const producer of upstreamsOf(catalog, consumer)) reached.add(producer);
  return [...reached];
}

/** Describes a product and holds none of its rows. `masked` is what the caller would not see of them. */
export async function detailOf(
  context: ProductContext,
  catalog: Catalog,
  served: Served,
  masked: string[],
): Promise<ProductDetail> {
  const { product, sunset, levels } = served;
  const lake = new LakeView(context);
  const health = (await healthOf(lake, catalog, withUpstream(catalog, product))).get(product) as Health;
  const partitions = partitionsOf(health.partitions, masksPartitions(product, masked));
  const partition_states: ProductDetail['partition_states'] = {};
  for (const { state } of partitions) partition_states[state] = (partition_states[state] ?? 0) + 1;
  const links = catalog.inService(context.now()).map((each) => linksOf(catalog, each));
  const downstream = downstreamOf(links, referenceTo(product));
  const table = await openTable(context, product);
  const { type, expression = null, timezone } = product.manifests.compute.schedule;
  return {
    ...(await summaryOf(lake, catalog, product, health)),
    state: stateAt(sunset, context.now()),
    retires_at: isoOrNull(sunset?.retiresAt),
    schedule: { type, expression, timezone },
    columns: columnsOf(product).map((column) => ({
      name: column.name,
      type: column.type,
      role: column.role,
      primary_key: column.primary_key,
      nullable: !isRequired(column),
      deprecated: column.deprecated,
      description: column.description ?? null,
      classification: levels.get(column.name) ?? 'restricted',
      masked: masked.includes(column.name),
    })),
    serving: product.manifests.serving.endpoints.map((endpoint) => ({
      ...endpoint,
      description: endpoint.description ?? null,
      example: exampleOf(product, endpoint),
    })),
    versions: versionsOf(catalog, product.name, context.now()),
    downstream: namesIn(downstream),
    downstream_refs: downstream,
    row_count: rowCountOf(await lake.table(product)),
    partition_count: partitions.filter(({ written_at }) => written_at !== null).length,
    partition_states,
    partitions: partitions.slice(0, mostPartitions),
    table_versions: (await tableVersions(table, mostListed)).map((entry) => ({
      version: entry.version,
      committed_at: entry.committedAt.toISOString(),
      product_version: entry.productVersion ?? null,
      partitions: maskVersion(product, masked, entry).partitions ?? [],
      restored: entry.restored ?? null,
    })),
    runs: await runsOf(context, product),
    visualization: visualizationOf(product),
  };
}

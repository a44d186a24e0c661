import type { Snapshot } from '../../formats/delta/table-state.ts';
import type { Catalog, Served } from '../../products/catalog/catalog.ts';
import { downstreamOf, linksOf } from '../../products/catalog/lineage.ts';
import type { ProductContext } from '../../products/context.ts';
import { majorOf } from '../../products/deployments.ts';
import { stateAt } from '../../products/lifecycle.ts';
import { typeOf } from '../../products/manifest/column-type.ts';
import { isRequired } from '../../products/manifest/output-schema.ts';
import { columnsOf, type Product, primaryKeyOf } from '../../products/manifest/product.ts';
import { secondsOf } from '../../products/manifest/quantities.ts';
import type { Endpoint } from '../../products/manifest/serving-schema.ts';
import { calendarOf } from '../../products/partitions.ts';
import { keyOfPartition, openTable } from '../../products/product-table.ts';
import { tableVersions } from '../../products/table-versions.ts';
import { maskedName, masksPartitions, maskVersion } from '../access.ts';
import { keyTemplateOf } from '../lookup/shape.ts';
import { measuresOf, timeColumnOf } from '../timeseries.ts';
import type { DeployedVersion, ProductDetail, ProductSummary } from './shapes.ts';
import { isoOrNull, summarise } from './summaries.ts';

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

const sumOf = (counts: (number | null)[]): number | null =>
  counts.reduce((sum, count) => (sum === null || count === null ? null : sum + count), 0);

function contentsOf(
  snapshot: Snapshot | undefined,
  isMasked: boolean,
): Pick<ProductDetail, 'row_count' | 'partition_count' | 'partitions'> {
  const byKey = new Map<string, ProductDetail['partitions'][number]>();
  for (const { partition, add } of snapshot?.files ?? []) {
    const key = keyOfPartition(partition);
    const { row_count = 0, bytes = 0 } = byKey.get(key) ?? {};
    byKey.set(key, {
      key,
      row_count: sumOf([row_count, JSON.parse(add.stats || '{}').numRecords ?? null]),
      bytes: bytes + add.size,
      written_at: new Date(add.modificationTime).toISOString(),
    });
  }
  const all = [...byKey.values()].sort((a, b) => (a.key < b.key ? 1 : -1));
  const partitions = snapshot?.partitionColumns.length ? all : [];
  return {
    row_count: snapshot ? sumOf(all.map(({ row_count }) => row_count)) : null,
    partition_count: partitions.length,
    partitions: partitions.slice(0, mostPartitions).map((each) => (isMasked ? { ...each, key: maskedName } : each)),
  };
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
  const reached = new Map([[product.name, product]]);
  for (const consumer of reached.values()) {
    for (const name of linksOf(consumer).upstream) {
      const producer = catalog.majors(name)[0]?.product;
      if (producer && !reached.has(name)) reached.set(name, producer);
    }
  }
  return [...reached.values()];
}

/** Describes a product and holds none of its rows. `masked` is what the caller would not see of them. */
export async function detailOf(
  context: ProductContext,
  catalog: Catalog,
  served: Served,
  masked: string[],
): Promise<ProductDetail> {
  const { product, sunset, levels } = served;
  const [summary] = await summarise(context, withUpstream(catalog, product));
  const table = await openTable(context, product);
  const { type, expression = null, timezone } = product.manifests.compute.schedule;
  return {
    ...(summary as ProductSummary),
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
    downstream: downstreamOf(catalog.inService(context.now()).map(linksOf), product.name),
    ...contentsOf(await table.latest(), masksPartitions(product, masked)),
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

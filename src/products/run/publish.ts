import type { Check } from '../../checks/run.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { StagedRows } from '../../formats/delta/commit.ts';
import type { DeltaTable } from '../../formats/delta/delta-table.ts';
import { stageRows } from '../../formats/delta/stage-rows.ts';
import type { Snapshot } from '../../formats/delta/table-state.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { ProductContext } from '../context.ts';
import { emptyTable } from '../logic/cast.ts';
import { parquetRelation, writeParquet } from '../logic/sandbox.ts';
import type { StagedResult } from '../logic/stage.ts';
import { columnsOf, type Product, placeOf, primaryKeyOf } from '../manifest/product.ts';
import { bytesOf, secondsOf } from '../manifest/quantities.ts';
import { calendarOf } from '../partitions.ts';
import { type CommitNote, deltaPartitionColumn, keyOfPartition, periodColumn, readSnapshot } from '../product-table.ts';
import { gateCheck } from './check-output.ts';
import type { Step } from './step.ts';

export interface PublishRequest {
  context: ProductContext;
  step: Step;
  database: DuckDb;
  table: DeltaTable;
  /** The table as it was before the run read its inputs. */
  base: Snapshot | undefined;
  staged: StagedResult;
  note: CommitNote;
  signal: AbortSignal;
}

export interface Publication {
  /** Unset when `keyCheck` failed. */
  snapshot?: Snapshot;
  partitions?: string[] | undefined;
  keyCheck?: Check | undefined;
}

const keyFormats = { hour: '%Y-%m-%dT%H', day: '%Y-%m-%d', month: '%Y-%m', year: '%Y' };
const cleanUpInterval = 10;
const leastRetainedVersions = 10;
const defaultRetention = '30d';

/** One commit. It goes on top of another writer's only if that one left the same partitions alone. */
export async function publish(request: PublishRequest): Promise<Publication> {
  const { step, table, base, note, signal } = request;
  const rows = await splitRows(request);
  const [column] = rows.partitionColumns;
  const partitions =
    column === undefined
      ? undefined
      : [...new Set(rows.files.map(({ partition }) => keyOfPartition(partition)))].sort();
  const replaced = new Set(partitions);
  const isReplaced = (key: string): boolean => !partitions || replaced.has(key);
  const replacedFiles = (snapshot: Snapshot | undefined): string =>
    String(
      snapshot?.files
        .filter((file) => isReplaced(keyOfPartition(file.partition)))
        .map(({ add }) => add.path)
        .sort() ?? [],
    );

  for (let latest = base; ; ) {
    const keyCheck = await checkKeysAcrossPartitions(request, latest, isReplaced);
    if (keyCheck?.result === 'failed') return { keyCheck };
    signal.throwIfAborted();
    try {
      const replace = partitions?.map((key) => ({ [column ?? '']: key })) ?? 'table';
      const snapshot = await table.commit({ base: latest, rows, replace, metadata: { ...note, partitions } });
      await cleanUp(request, snapshot);
      return { snapshot, partitions, keyCheck };
    } catch (error) {
      if (!(error instanceof TrothError && error.code === 'delta-conflict')) throw error;
      latest = await table.latest();
      if (replacedFiles(latest) === replacedFiles(base)) continue;
      const what = partitions ? `the same partition of ${step.product.name}` : step.product.name;
      throw new TrothError('publish-conflict', `Another run published ${what} first, so this one changed nothing`);
    }
  }
}

async function splitRows({ step, database, staged }: PublishRequest): Promise<StagedRows> {
  const { product, period, isKeyed } = step;
  const column = deltaPartitionColumn(product);
  if (column === undefined) {
    const { fields } = await stageRows(database, emptyTable(columnsOf(product), 'stored'));
    return { fields, partitionColumns: [], files: [{ path: staged.path, partition: {}, rowCount: staged.rowCount }] };
  }
  const key = isKeyed ? quoteText(period.key) : keyExpression(product);
  const query = `SELECT *${column === periodColumn ? `, ${key} AS ${periodColumn}` : ''} ${parquetRelation(staged.path).query}`;
  const rows = await stageRows(database, query, [column]);
  if (staged.rowCount > 0 || !isKeyed) return rows;
  // An empty file tells consumers that the partition is published and has no rows.
  const empty = await writeParquet(database, `SELECT * EXCLUDE (${quoteName(column)}) FROM (${query})`);
  return { ...rows, files: [{ ...empty, partition: { [column]: period.key } }] };
}

function keyExpression(product: Product): string {
  const { field, zone, granularity } = calendarOf(product);
  const value = quoteName(field?.name ?? '');
  return `strftime(${field?.kind === 'timestamp' ? `timezone(${quoteText(zone)}, ${value})` : value}, '${keyFormats[granularity]}')`;
}

/** A key that holds the partition column cannot recur in another partition, so it needs no check. */
async function checkKeysAcrossPartitions(
  { step: { product }, table, staged, signal }: PublishRequest,
  latest: Snapshot | undefined,
  isReplaced: (key: string) => boolean,
): Promise<Check | undefined> {
  const { field } = calendarOf(product);
  const key = primaryKeyOf(product);
  if (!field || key.includes(field.name)) return undefined;
  let reason: string | undefined;
  if (latest?.files.some(({ partition }) => !isReplaced(keyOfPartition(partition)))) {
    // The logic's own database cannot reach the product's table.
    const database = await DuckDb.open({ memoryLimit: bytesOf(product.manifests.compute.resources.memory), signal });
    try {
      const kept = await readSnapshot(product, table, latest, database.scratch, (other) => !isReplaced(other));
      const [clash] = await database.rows(
        `SELECT count(*) AS total, min(${quoteName(field.name)})::VARCHAR AS first FROM (${kept.query}) AS kept
         SEMI JOIN (${parquetRelation(staged.path).query}) AS staged USING (${key.map(quoteName).join(', ')})`,
      );
      if (clash?.total !== '0')
        reason = `Other partitions already hold ${clash?.total} of these keys, the first at ${clash?.first}`;
    } finally {
      database.close();
    }
  }
  const place = placeOf(product, 'output', 'partitioning', 0);
  return gateCheck(
    product,
    'key_across_partitions',
    `The key (${key.join(', ')}) is unique across partitions`,
    reason,
    { place },
  );
}

async function cleanUp({ context, step, table }: PublishRequest, { version }: Snapshot): Promise<void> {
  if (version === 0 || version % cleanUpInterval !== 0) return;
  const retainMs = secondsOf(step.product.manifests.product.retention?.period ?? defaultRetention) * 1000;
  await table.cleanUp({ retainMs, retainVersions: leastRetainedVersions }).catch((error) => {
    context.log(`Old files of ${step.product.name} were not cleaned up: ${describeError(error)}`);
  });
}

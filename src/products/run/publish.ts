// Commits a run's checked rows to the product's table, with their provenance.

import type { Check } from '../../checks/run.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { StagedRows } from '../../formats/delta/commit.ts';
import type { DeltaTable } from '../../formats/delta/delta-table.ts';
import { stageRows } from '../../formats/delta/stage-rows.ts';
import type { Snapshot } from '../../formats/delta/table-state.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { ProductContext } from '../context.ts';
import { logicHashOf, type Provenance, shortHash, tagsFor, wholeTable } from '../freshness/provenance.ts';
import { emptyTable } from '../logic/cast.ts';
import { parquetRelation, writeParquet } from '../logic/sandbox.ts';
import type { StagedResult } from '../logic/stage.ts';
import { keepsAbsentPartitions } from '../logic/template.ts';
import { columnsOf, placeOf, primaryKeyOf } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { calendarOf } from '../partitions.ts';
import {
  type CommitNote,
  deltaPartitionColumn,
  keyOfPartition,
  partitionKeys,
  periodColumn,
  readSnapshot,
  retentionOf,
} from '../product-table.ts';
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
  note: CommitNote & Required<Pick<CommitNote, 'runId' | 'inputs'>>;
  signal: AbortSignal;
}

export interface Publication {
  /** Unset when `keyCheck` failed. */
  snapshot?: Snapshot;
  partitions?: string[] | undefined;
  keyCheck?: Check | undefined;
}

const keyFormats = { hour: '%Y-%m-%dT%H', day: '%Y-%m-%d', month: '%Y-%m', year: '%Y' };
const emptyDigest = 'empty';
const cleanUpInterval = 10;

/** One commit. It goes on top of another writer's only if that one left the same partitions alone. */
export async function publish(request: PublishRequest): Promise<Publication> {
  const { step, table, base, note, signal } = request;
  const rows = await splitRows(request);
  const provenanceAt = await provenanceFor(request);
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
      // After a deployment is rolled back, other partitions may have columns that this version lacks.
      const later = partitions
        ? latest?.fields.filter(({ name }) => !rows.fields.some((own) => own.name === name))
        : [];
      const fields = [...rows.fields, ...(later ?? [])];
      const files = rows.files.map((file) => ({
        ...file,
        tags: tagsFor(provenanceAt(keyOfPartition(file.partition), (latest?.version ?? -1) + 1)),
      }));
      const snapshot = await table.commit({
        base: latest,
        rows: { ...rows, fields, files },
        replace,
        metadata: { ...note, partitions },
      });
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

async function splitRows({ step, database, staged, base }: PublishRequest): Promise<StagedRows> {
  const { product, period, isKeyed } = step;
  const column = deltaPartitionColumn(product);
  if (column === undefined) {
    const { fields } = await stageRows(database, emptyTable(columnsOf(product), 'stored'));
    return { fields, partitionColumns: [], files: [{ path: staged.path, partition: {}, rowCount: staged.rowCount }] };
  }
  const key = keyExpression(step);
  const query = `SELECT *${column === periodColumn ? `, ${key} AS ${periodColumn}` : ''} ${parquetRelation(staged.path).query}`;
  const rows = await stageRows(database, query, [column]);
  const built = isKeyed ? [period.key] : base && !keepsAbsentPartitions(product) ? partitionKeys(base) : [];
  const present = new Set(rows.files.map(({ partition }) => keyOfPartition(partition)));
  const absent = built.filter((each) => !present.has(each));
  if (absent.length === 0) return rows;
  // An empty file tells consumers that the partition is published and has no rows.
  const empty = await writeParquet(database, `SELECT * EXCLUDE (${quoteName(column)}) FROM (${query}) LIMIT 0`);
  return { ...rows, files: [...rows.files, ...absent.map((each) => ({ ...empty, partition: { [column]: each } }))] };
}

async function provenanceFor({
  context,
  step,
  database,
  staged,
  note,
}: PublishRequest): Promise<(key: string, tableVersion: number) => Provenance> {
  const { product, period } = step;
  // The outer hash mixes the columns, which DuckDB combines in a way that a sum could undo.
  const rowHash = `hash(hash(${columnsOf(product).map(({ name }) => quoteName(name))}))`;
  const sums = await database.rows<{ key: string; total: string }>(
    `SELECT ${keyExpression(step)} AS key, count(*) || ' ' || sum(${rowHash}) AS total ${parquetRelation(staged.path).query} GROUP BY 1`,
  );
  const digests = new Map(sums.map(({ key, total }) => [key, shortHash(total)]));
  const reads = note.inputs
    .filter(({ digest, standIn }) => digest ?? standIn)
    .map(({ id, tableVersion, digest, through, standIn }) => ({ id, tableVersion, digest, through, standIn }));
  const shared = {
    runId: note.runId,
    period: period.key,
    publishedAt: context.now().getTime(),
    productVersion: product.version,
    logicHash: logicHashOf(product),
    reads,
  };
  return (key, tableVersion) => ({ digest: digests.get(key) ?? emptyDigest, tableVersion, ...shared });
}

function keyExpression({ product, period, isKeyed }: Step): string {
  const { field, zone, granularity } = calendarOf(product);
  if (!field || isKeyed) return quoteText(field ? period.key : wholeTable);
  const value = quoteName(field.name);
  return `strftime(${field.kind === 'timestamp' ? `timezone(${quoteText(zone)}, ${value})` : value}, '${keyFormats[granularity]}')`;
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
  await table.cleanUp(retentionOf(step.product)).catch((error) => {
    context.log(`Old files of ${step.product.name} were not cleaned up: ${describeError(error)}`);
  });
}

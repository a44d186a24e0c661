// Commits rows to a Delta table.

import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { type PartitionValues, partitionFolder } from '../../storage/hive-partitions.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import { mapLimited } from '../../support/map-limited.ts';
import { Scratch } from '../../support/scratch.ts';
import { type Action, type AddFile, removalOf, type TableMetadata } from './actions.ts';
import { appendToLog } from './append-log.ts';
import { evolveKeptFiles } from './evolve-schema.ts';
import { keyOf } from './log.ts';
import { assertWritable, protocolFor } from './protocol.ts';
import type { DeltaField } from './schema.ts';
import type { Snapshot, StagedFile } from './table-state.ts';

/** What `stageRows` gives. */
export interface StagedRows {
  /** The table's columns from this commit on. */
  fields: DeltaField[];
  partitionColumns: string[];
  files: StagedFile[];
}

export interface Commit {
  /** The latest version when the writer read the table, or undefined if there was no table. */
  base: Snapshot | undefined;
  rows: StagedRows;
  /**
   * What goes: everything, nothing, or the partitions that match one of these. An entry may name only some of the
   * partition columns. Every new row must then lie in one of them.
   */
  replace: 'table' | 'nothing' | PartitionValues[];
  /** Stored with the version and given back by `history`. */
  metadata?: Record<string, unknown> | undefined;
}

const parallelUploads = 4;

/** One spelling for a value that callers and other writers spell in several. */
function canonical(value: string | null | undefined, type: unknown): string | null {
  if (typeof value !== 'string' || type === 'string') return value ?? null;
  if (!String(type).startsWith('timestamp'))
    return value.replace(/^(-?)0+(?=\d)(?=[\d.]*$)/, '$1').replace(/\.0*$|(\.\d*[1-9])0+$/, '$1');
  const [, day, time = '', fraction = ''] =
    /^(\d{4}-\d\d-\d\d)(?:[ T]([\d:]+)(?:\.(\d+))?)?(?:Z|\+00(?::00)?)?$/.exec(value) ?? [];
  if (day) return `${day} ${time}${'00:00:00'.slice(time.length)}.${fraction.padEnd(6, '0')}`;
  throw new TrothError('delta-partition-invalid', `The partition value "${value}" is not a time in UTC`);
}

function replacedBy({ replace, rows }: Commit): (partition: PartitionValues) => boolean {
  if (typeof replace === 'string') return () => replace === 'table';
  const unknown = replace.flatMap(Object.keys).find((name) => !rows.partitionColumns.includes(name));
  if (unknown) throw new TrothError('delta-partition-invalid', `${unknown} is not a partition column`);
  const types = new Map(rows.fields.map(({ name, type }) => [name, type]));
  const render = (names: string[], values: PartitionValues): string =>
    JSON.stringify(names.map((name) => [name, canonical(values[name], types.get(name))]));
  const wanted = new Set(replace.map((values) => render(Object.keys(values), values)));
  const shapes = [...new Map(replace.map((values) => [String(Object.keys(values)), Object.keys(values)])).values()];
  return (partition) => shapes.some((names) => wanted.has(render(names, partition)));
}

function assertPartitionsFit(
  { base, rows, replace }: Commit,
  isReplaced: (partition: PartitionValues) => boolean,
): void {
  const refuse = (message: string): never => {
    throw new TrothError('delta-partition-invalid', message);
  };
  if (base?.files.length && replace !== 'table' && String(base.partitionColumns) !== String(rows.partitionColumns)) {
    refuse(
      `${base.location} is partitioned by [${base.partitionColumns}], and only replacing all of it can change that`,
    );
  }
  for (const { partition } of rows.files) {
    for (const name of rows.partitionColumns) {
      if (partition[name] === '')
        refuse(`The partition column ${name} holds empty text, which Delta would read as null`);
    }
    if (replace !== 'nothing' && !isReplaced(partition)) {
      refuse(`Rows of the partition ${JSON.stringify(partition)} lie outside the partitions being replaced`);
    }
  }
}

async function upload(
  store: ObjectStore,
  { fields, partitionColumns: columns }: StagedRows,
  { path, partition, rowCount, nullCounts, tags }: StagedFile,
): Promise<AddFile> {
  const partitionValues = Object.fromEntries(columns.map((name) => [name, partition[name] ?? null]));
  const folders = Object.entries(partitionValues).map(([name, value]) => partitionFolder(name, value));
  const steps = [...folders, `part-${randomUUID()}.parquet`];
  const { size } = statSync(path);
  // Spark would read a time with no zone in its session's.
  const logged = (name: string): string | null => {
    const value = partition[name] ?? null;
    const isZoned = fields.some((field) => field.name === name && field.type === 'timestamp');
    return value !== null && isZoned ? `${canonical(value, 'timestamp')?.replace(' ', 'T')}Z` : value;
  };
  await store.putFile(steps.join('/'), path);
  return {
    path: steps.map((step) => encodeURIComponent(step).replace('%3D', '=')).join('/'),
    partitionValues: Object.fromEntries(columns.map((name) => [name, logged(name)])),
    size,
    modificationTime: Date.now(),
    dataChange: true,
    stats: JSON.stringify({ numRecords: rowCount, nullCount: nullCounts }),
    ...(tags && { tags }),
  };
}

function tableChanges({ base, rows: { fields, partitionColumns } }: Commit): Action[] {
  const format = { provider: 'parquet', options: {} };
  const metaData: TableMetadata = {
    ...(base?.metadata ?? { id: randomUUID(), format, configuration: {}, createdTime: Date.now() }),
    schemaString: JSON.stringify({ type: 'struct', fields }),
    partitionColumns,
  };
  const protocol = protocolFor(fields, base?.protocol);
  const isSame = JSON.stringify(metaData) === JSON.stringify(base?.metadata);
  return [...(protocol ? [{ protocol }] : []), ...(isSame ? [] : [{ metaData }])];
}

/** Stores the new files, then makes them visible and the replaced ones invisible in one step. */
export async function commitRows(store: ObjectStore, commit: Commit): Promise<Snapshot> {
  const { base, rows, replace, metadata } = commit;
  if (base) assertWritable(base);
  const isReplaced = replacedBy(commit);
  assertPartitionsFit(commit, isReplaced);
  const kept = base?.files.filter(({ partition }) => !isReplaced(partition)) ?? [];

  const scratch = new Scratch();
  let rewritten: StagedFile[];
  let adds: AddFile[];
  try {
    rewritten = base && kept.length > 0 ? await evolveKeptFiles(store, base, kept, rows.fields, scratch) : [];
    const files = [...rewritten, ...rows.files];
    adds = await mapLimited(files, parallelUploads, (file) => upload(store, rows, file));
  } finally {
    scratch.remove();
  }
  const removed = base?.files.filter(({ partition }) => rewritten.length > 0 || isReplaced(partition)) ?? [];
  const actions = [
    ...tableChanges(commit),
    ...removed.map(({ add }) => removalOf(add)),
    ...adds.map((add) => ({ add })),
  ];
  const parameters = {
    mode: replace === 'nothing' ? 'Append' : 'Overwrite',
    partitionBy: JSON.stringify(rows.partitionColumns),
  };
  try {
    return await appendToLog(store, base, { operation: 'WRITE', parameters, metadata, actions });
  } catch (error) {
    // After any other failure the commit may have landed, so its files must stay.
    if (error instanceof TrothError && error.code === 'delta-conflict') {
      await Promise.allSettled(adds.map(({ path }) => store.delete(keyOf(store, path))));
    }
    throw error;
  }
}

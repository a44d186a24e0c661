// The files and the query for one version of a Delta table.

import { statSync } from 'node:fs';
import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import { fetchInBatches } from '../../storage/batches.ts';
import type { DataFile, FileRequest, FileSet } from '../../storage/data-file.ts';
import type { PartitionValues } from '../../storage/hive-partitions.ts';
import { isRemote, type ObjectStore } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { emptyQuery } from '../lake/fields.ts';
import { notAmong, rewriteFile } from '../lake/rewrite-file.ts';
import { readStoredSchema } from '../parquet/stored-schema.ts';
import { deletedRows } from './deletion-vector.ts';
import { keyOf } from './log.ts';
import { columnMappingMode } from './protocol.ts';
import { type DeltaField, duckDbType, fieldsWithin, isReadable, lakeFields } from './schema.ts';
import type { Snapshot, TableFile } from './table-state.ts';

export interface FileChoice extends Partial<Pick<FileRequest, 'parquetColumns' | 'inBatches' | 'settings' | 'signal'>> {
  /** Leaves out the partitions for which it is false. */
  where?: ((partition: PartitionValues) => boolean) | undefined;
}

function hasCounts({ name, type }: DeltaField, nullCounts: unknown): boolean {
  const own = (nullCounts as Record<string, unknown> | undefined)?.[name];
  if (typeof type === 'string') return own !== undefined;
  return type.type === 'struct' && type.fields.every((field) => hasCounts(field, own));
}

/** Whether a file's statistics show that it has these columns. One added after the last write is in no file. */
function showsEveryColumn(fields: DeltaField[], file: TableFile | undefined): boolean {
  const { nullCount } = JSON.parse(file?.add.stats || '{}');
  return fields.every((field) => hasCounts(field, nullCount));
}

async function fetchFiles(
  store: ObjectStore,
  { version }: Snapshot,
  files: TableFile[],
  scratch: Scratch,
  columns: string[] | undefined,
): Promise<DataFile[]> {
  const objects = files.map(({ add }) => ({ key: keyOf(store, add.path), size: add.size }));
  const paths = await store.localPaths(objects, scratch, columns).catch((error) => {
    if (!(error instanceof TrothError && error.code === 'data-missing')) throw error;
    const hint = 'A clean-up may have removed that version.';
    throw new TrothError('data-missing', `${error.message}, which version ${version} of the table needs`, { hint });
  });
  return files.map(({ add, partition }, index) => ({
    name: `${store.location}/${objects[index]?.key}`,
    path: paths[index] as string,
    size: add.size,
    modifiedAt: new Date(add.modificationTime),
    partition,
  }));
}

async function plainFiles(
  store: ObjectStore,
  snapshot: Snapshot,
  chosen: TableFile[],
  scratch: Scratch,
  { parquetColumns, signal }: FileChoice,
): Promise<FileSet> {
  const { location, version, partitionColumns } = snapshot;
  const isPartition = ({ name }: DeltaField): boolean => partitionColumns.includes(name);
  const fields = snapshot.fields.filter((field) => !isPartition(field) && isReadable(field));

  const mode = columnMappingMode(snapshot);
  const isWidened = fieldsWithin(fields).some(({ metadata }) => metadata?.['delta.typeChanges']);
  const needsRewrite = ({ add }: TableFile): boolean =>
    mode !== 'none' || isWidened || Boolean(add.deletionVector?.storageType);
  const rewritesAny = chosen.some(needsRewrite);
  const files = await fetchFiles(store, snapshot, chosen, scratch, rewritesAny ? undefined : parquetColumns);
  const storesEveryColumn = showsEveryColumn(fields, chosen.at(-1));

  if (rewritesAny || !storesEveryColumn) {
    await withDuckDb(async (database) => {
      for (const [index, tableFile] of chosen.entries()) {
        if (!needsRewrite(tableFile)) continue;
        const [file, to, vector] = [
          files[index] as DataFile,
          scratch.newPath('.parquet'),
          tableFile.add.deletionVector,
        ];
        const deleted = vector?.storageType ? await deletedRows(store, vector) : [];
        if (mode === 'id' && readStoredSchema(file.path).columns.every(({ id }) => id === undefined))
          throw new Error(`its columns are mapped by id, and ${file.name} has no column ids`);
        const keep = await notAmong(deleted, scratch);
        await rewriteFile(database, { from: file.path, to, fields: lakeFields(fields, mode), keep });
        files[index] = { ...file, path: to, size: statSync(to).size };
      }
      if (storesEveryColumn) return;
      const path = scratch.newPath('.parquet');
      await database.run(`COPY (${emptyQuery(lakeFields(fields))}) TO ${quoteText(path)}`);
      const partition = Object.fromEntries(partitionColumns.map((name) => [name, null]));
      const modifiedAt = files[0]?.modifiedAt ?? snapshot.committedAt;
      files.push({
        name: `${location}/_delta_log`,
        path,
        size: statSync(path).size,
        modifiedAt,
        partition,
        isSchemaOnly: true,
      });
    }, signal);
  }
  const partitionTypes = Object.fromEntries(
    snapshot.fields.filter(isPartition).map(({ name, type }) => [name, duckDbType(type)]),
  );
  const loggedColumns = snapshot.fields
    .filter((field) => !isPartition(field))
    .map((field) => ({
      name: field.name,
      written: typeof field.type === 'string' ? field.type : field.type.type,
      sqlType: isReadable(field) ? duckDbType(field.type) : undefined,
    }));
  const notes = [`Read version ${version} of the Delta table`];
  return { location, format: 'parquet', files, partitionTypes, loggedColumns, notes };
}

/** A version's rows as plain local Parquet files. One of them may have no rows and only carry columns. */
export function snapshotFiles(
  store: ObjectStore,
  snapshot: Snapshot,
  scratch: Scratch,
  choice: FileChoice = {},
): Promise<FileSet> {
  const { where, settings, inBatches } = choice;
  const chosen = snapshot.files.filter(({ partition }) => where?.(partition) ?? true);
  const fetch = (some: TableFile[]): Promise<FileSet> => plainFiles(store, snapshot, some, scratch, choice);
  if (!settings || !isRemote(store.location)) return fetch(chosen);
  const listed = chosen.map((file) => ({
    ...file,
    size: file.add.size,
    modifiedAt: new Date(file.add.modificationTime),
  }));
  return fetchInBatches(listed, { scratch, settings, inBatches }, fetch);
}

/** A DuckDB query for the rows in `files`, with the table's columns in order and in their types. */
export function tableQuery({ fields, partitionColumns }: Snapshot, { files }: FileSet): string {
  const columns = fields.map(({ name, type }) => {
    const position = partitionColumns.indexOf(name);
    const value = position < 0 ? `stored.${quoteName(name)}` : `logged.value${position}`;
    return `CAST(${value} AS ${duckDbType(type)}) AS ${quoteName(name)}`;
  });
  const paths = files.map(({ path }) => quoteLiteralPath(path));
  const scan = `read_parquet([${paths}], union_by_name = true, hive_partitioning = false, can_have_nan = true`;
  if (partitionColumns.length === 0) return `SELECT ${columns.join(', ')} FROM ${scan}) AS stored`;
  const literal = (value: string | null | undefined): string => (typeof value === 'string' ? quoteText(value) : 'NULL');
  const rows = files.map(
    ({ path, partition }) => `(${[path, ...partitionColumns.map((name) => partition[name])].map(literal)})`,
  );
  return `SELECT ${columns.join(', ')} FROM ${scan}, filename = '__troth_path') AS stored
    JOIN (VALUES ${rows}) AS logged (path, ${partitionColumns.map((_, position) => `value${position}`)})
    ON stored.__troth_path = logged.path`;
}

// One snapshot of an Iceberg table, as plain Parquet files.

import { statSync } from 'node:fs';
import { withDuckDb } from '../../duckdb/with-duckdb.ts';
import { fetchInBatches } from '../../storage/batches.ts';
import type { DataFile, FileRequest, FileSet } from '../../storage/data-file.ts';
import { isRemote } from '../../storage/object-store.ts';
import { quoteText } from '../../support/sql-text.ts';
import { emptyQuery, hasShape, type LakeField, sqlTypeOf } from '../lake/fields.ts';
import { rewriteFile } from '../lake/rewrite-file.ts';
import { readStoredSchema, type StoredField } from '../parquet/stored-schema.ts';
import { unreadableAs } from '../unreadable.ts';
import { listFiles, type TableFile } from './manifests.ts';
import {
  changedAt,
  chooseVersion,
  type IcebergField,
  type IcebergSchema,
  refuseFeature,
  schemasOf,
  type TableMetadata,
} from './metadata.ts';
import { isReadable, lakeField, type Matching, mappedNames } from './schema.ts';
import type { TableStorage } from './table-storage.ts';

interface OpenTable {
  storage: TableStorage;
  /** The one to read first, and then the table's others from the newest. */
  schemas: IcebergSchema[];
  readable: IcebergField[];
  names: Matching['names'];
  modifiedAt: Date;
  request: FileRequest;
}

/** A data file on this machine. */
interface LocalFile {
  listed: TableFile;
  file: DataFile;
  columns: StoredField[];
  matching: Matching;
  fields: LakeField[];
}

/** A file from a Hive table lacks the columns that its folders gave. */
function partitionConstants({ spec, partitionValues }: TableFile): Map<number, string> {
  return new Map(
    spec.flatMap(({ transform, 'source-id': id }, index) => {
      const value = partitionValues[index] ?? null;
      return transform === 'identity' ? [[id, value === null ? 'NULL' : quoteText(String(value))]] : [];
    }),
  );
}

async function inspect(listed: TableFile, path: string, table: OpenTable): Promise<LocalFile> {
  const { storage, names, readable, modifiedAt } = table;
  const { columns, rowCount } = readStoredSchema(path);
  if (rowCount !== listed.rowCount)
    throw new Error(`it has ${rowCount} rows, and its manifest says ${listed.rowCount}`);
  if (!names && columns.every(({ id }) => id === undefined))
    refuseFeature(storage.location, 'files without column ids', 'Set the table property schema.name-mapping.default.');
  const matching = { names, constants: partitionConstants(listed) };
  const fields = readable.map((field) => lakeField(field, matching));
  const columnNames = columns.map((column) => fields.find((field) => field.isStoredAs(column))?.name ?? '');
  const file = {
    name: storage.resolve(listed.path),
    path,
    size: statSync(path).size,
    modifiedAt,
    partition: {},
    columnNames,
  };
  return { listed, file, columns, matching, fields };
}

/** Whether renaming its top-level columns is all that a file needs. */
function isPlain({ columns, fields }: LocalFile): boolean {
  return fields.every((field) => {
    const stored = columns.find((column) => field.isStoredAs(column));
    return stored ? hasShape(stored, field.type) : field.fallback === undefined;
  });
}

/** Columns are fetched by name, so every file must surely use the table's names. Java escapes the odd ones. */
function columnsToFetch(chosen: TableFile[], { schemas, names, request }: OpenTable): string[] | undefined {
  const [schema] = schemas;
  const hasOneName = schemas.length === 1 && !schema?.['schema-id'] && !names;
  const isWhole = chosen.every(({ deletes }) => deletes.length === 0);
  const isFlat = schema?.fields.every(({ name, type }) => typeof type === 'string' && /^[a-z_]\w*$/i.test(name));
  return hasOneName && isWhole && isFlat ? request.parquetColumns : undefined;
}

async function plainFiles(chosen: TableFile[], table: OpenTable): Promise<DataFile[]> {
  const { storage, request, readable, modifiedAt } = table;
  const { scratch, signal } = request;
  const paths = await storage.localPaths(chosen, scratch, columnsToFetch(chosen, table));
  const local: LocalFile[] = [];
  for (const listed of chosen) {
    const unreadable = unreadableAs('a data file of the Iceberg table', storage.resolve(listed.path));
    local.push(await inspect(listed, paths.get(listed.path) as string, table).catch(unreadable));
  }
  if (local.length > 0 && local.every((each) => each.listed.deletes.length === 0 && isPlain(each)))
    return local.map(({ file }) => file);

  return withDuckDb(async (database) => {
    if (local.length === 0) {
      const path = scratch.newPath('.parquet');
      await database.run(
        `COPY (${emptyQuery(readable.map((field) => lakeField(field, table)))}) TO ${quoteText(path)}`,
      );
      return [
        {
          name: `${storage.location}/metadata`,
          path,
          size: statSync(path).size,
          modifiedAt,
          partition: {},
          isSchemaOnly: true,
        },
      ];
    }
    const deletes = new (await import('./deletes.ts')).Deletes(database, storage, scratch, table.schemas);
    await deletes.load(chosen);
    const files: DataFile[] = [];
    for (const each of local) {
      const { file, fields } = each;
      const keep = await deletes.conditions(each.listed, each.columns, each.matching);
      if (keep.length === 0 && isPlain(each)) {
        files.push(file);
        continue;
      }
      const path = scratch.newPath('.parquet');
      await rewriteFile(database, { from: file.path, to: path, fields, keep });
      files.push({ ...file, path, size: statSync(path).size, columnNames: fields.map(({ name }) => name) });
    }
    return files;
  }, signal);
}

/** The rows of the snapshot that the request names. `source` says where the metadata came from. */
export async function snapshotFiles(
  metadata: TableMetadata,
  storage: TableStorage,
  request: FileRequest,
  source: string,
): Promise<FileSet> {
  const { location } = storage;
  const { snapshot, schema } = chooseVersion(metadata, request.options, location);
  const table: OpenTable = {
    storage,
    request,
    schemas: [...new Set([schema, ...schemasOf(metadata).toReversed()])],
    readable: schema.fields.filter(({ type }) => isReadable(type)),
    names: mappedNames(metadata),
    modifiedAt: changedAt(metadata, snapshot),
  };
  const loggedColumns = schema.fields.map((field) => ({
    name: field.name,
    written: typeof field.type === 'string' ? field.type : field.type.type,
    sqlType: isReadable(field.type) ? sqlTypeOf(lakeField(field, table).type) : undefined,
  }));
  const read = snapshot ? `snapshot ${snapshot['snapshot-id']}` : 'no snapshot';
  const fetch = async (some: TableFile[]): Promise<FileSet> => ({
    location,
    format: 'parquet',
    files: await plainFiles(some, table).catch(unreadableAs('an Iceberg table', location)),
    loggedColumns,
    notes: [`Read ${read} of the Iceberg table, from ${source}`],
  });
  const listed = snapshot ? await listFiles(storage, metadata, snapshot) : [];
  if (!isRemote(location)) return fetch(listed);
  return fetchInBatches(
    listed.map((file) => ({ ...file, modifiedAt: table.modifiedAt })),
    request,
    fetch,
  );
}

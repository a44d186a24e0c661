// Turns Iceberg's delete files into conditions on a data file's rows.

import { crc32 } from 'node:zlib';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { groupBy } from '../../support/collections.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteText } from '../../support/sql-text.ts';
import { deletedPositions } from '../lake/deletion-bitmap.ts';
import { notAmong, rowPosition, storedRows, storedValue } from '../lake/rewrite-file.ts';
import { readStoredSchema, type StoredField } from '../parquet/stored-schema.ts';
import type { ContentFile, TableFile } from './manifests.ts';
import type { IcebergField, IcebergSchema } from './metadata.ts';
import { lakeField, type Matching, pathTo } from './schema.ts';
import type { TableStorage } from './table-storage.ts';

const keyName = ({ keyIds }: ContentFile): string => keyIds.join('_');

function isStored([field, ...below]: IcebergField[], stored: StoredField[]): boolean {
  const own = stored.find(({ id }) => id === field?.id);
  return !field || (!!own && isStored(below, own.children));
}

/** The value at the end of a path through structs. */
function keySql(path: IcebergField[], columns: StoredField[], matching: Matching): string {
  const narrowed = path.reduceRight((inner, outer) => ({ ...outer, type: { type: 'struct', fields: [inner] } }));
  const column = storedValue(lakeField(narrowed, matching), columns);
  return path.slice(1).reduce((sql) => `struct_extract_at(${sql}, 1)`, column);
}

/** The deletes of some data files, each delete file read once. */
export class Deletes {
  readonly #database: DuckDb;
  readonly #storage: TableStorage;
  readonly #scratch: Scratch;
  readonly #schemas: IcebergSchema[];
  readonly #numbers = new Map<ContentFile, number>();
  /** The data files that a position delete names. */
  readonly #named = new Set<string>();
  #vectorFile: { path: string; bytes: Buffer } | undefined;

  /** `schemas` are in the order to look for a key's column, which the table may have dropped since. */
  constructor(database: DuckDb, storage: TableStorage, scratch: Scratch, schemas: IcebergSchema[]) {
    this.#database = database;
    this.#storage = storage;
    this.#scratch = scratch;
    this.#schemas = schemas;
  }

  async load(dataFiles: TableFile[]): Promise<void> {
    const files = [...new Set(dataFiles.flatMap(({ deletes }) => deletes))].filter(({ holds }) => holds !== 'vector');
    const paths = await this.#storage.localPaths(files, this.#scratch);
    const tables = new Set<string>();
    for (const [number, file] of files.entries()) {
      this.#numbers.set(file, number);
      const path = paths.get(file.path) as string;
      const [table, rows] =
        file.holds === 'keys'
          ? [`keys_${keyName(file)}`, this.#keysIn(file, path)]
          : ['positions', `file_path, pos FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false)`];
      const start = tables.has(table) ? `INSERT INTO ${table}` : `CREATE TABLE ${table} AS`;
      await this.#database.run(`${start} SELECT ${number} AS source, ${rows}`);
      tables.add(table);
    }
    if (!tables.has('positions')) return;
    const named = await this.#database.rows<{ file_path: string }>('SELECT DISTINCT file_path FROM positions');
    for (const { file_path } of named) this.#named.add(file_path);
  }

  /** What a row of the file must meet to be in the table. Empty when every row is. */
  async conditions(file: TableFile, columns: StoredField[], matching: Matching): Promise<string[]> {
    const holding = (kind: ContentFile['holds']): ContentFile[] => file.deletes.filter(({ holds }) => holds === kind);
    const isFrom = (some: ContentFile[]): string => `source IN (${some.map((each) => this.#numbers.get(each))})`;
    const conditions = groupBy(holding('keys'), keyName).map((alike) => {
      const isSame = this.#keyPaths(alike[0]).map(
        (path, index) => `key${index} IS NOT DISTINCT FROM ${keySql(path, columns, matching)}`,
      );
      return `NOT EXISTS (FROM keys_${keyName(alike[0])} WHERE ${[isFrom(alike), ...isSame].join(' AND ')})`;
    });
    for (const vector of holding('vector'))
      conditions.push(...(await notAmong(await this.#vector(vector), this.#scratch)));
    const positions = holding('positions');
    if (positions.length > 0 && this.#named.has(file.path)) {
      const isRow = `file_path = ${quoteText(file.path)} AND pos = ${rowPosition}`;
      conditions.push(`NOT EXISTS (FROM positions WHERE ${isFrom(positions)} AND ${isRow})`);
    }
    return conditions;
  }

  #keyPaths({ keyIds, path: name }: ContentFile): IcebergField[][] {
    const paths = keyIds.flatMap((id) =>
      this.#schemas
        .flatMap(({ fields }) => [pathTo(id, fields)])
        .filter((path) => !!path)
        .slice(0, 1),
    );
    if (keyIds.length > 0 && paths.length === keyIds.length) return paths;
    throw new Error(`the delete file ${name} names no columns that the table has had`);
  }

  #keysIn(file: ContentFile, path: string): string {
    const { columns } = readStoredSchema(path);
    const keys = this.#keyPaths(file).map((keyPath, index) => {
      if (!isStored(keyPath, columns))
        throw new Error(`the delete file ${file.path} lacks its key ${keyPath.at(-1)?.name}`);
      return `${keySql(keyPath, columns, { names: undefined })} AS key${index}`;
    });
    return `${keys.join(', ')} FROM ${storedRows(path, columns)}`;
  }

  /** A vector has its length before it and its checksum after it. */
  async #vector({ path, range, rowCount }: ContentFile): Promise<number[]> {
    if (this.#vectorFile?.path !== path) this.#vectorFile = { path, bytes: await this.#storage.read(path) };
    const blob = this.#vectorFile.bytes.subarray(...range);
    const bitmap = blob.subarray(4, -4);
    const rows =
      bitmap.length > 0 && crc32(bitmap) === blob.readUInt32BE(blob.length - 4) ? deletedPositions(bitmap) : undefined;
    if (rows?.length !== rowCount) throw new Error(`a deletion vector in ${path} does not match its description`);
    return rows;
  }
}

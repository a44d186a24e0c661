// Reads the rows of a test fixture.

import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Settings } from '../config/settings.ts';
import type { DuckDb } from '../duckdb/duckdb.ts';
import { pull } from '../ingest/pull.ts';
import { TrothError } from '../support/errors.ts';
import { quoteText } from '../support/sql-text.ts';
import { type DeclaredColumn, isNested } from './logic/cast.ts';
import { fileRelation } from './logic/file-relation.ts';
import { parquetRelation, type Relation, writeParquet } from './logic/sandbox.ts';
import type { Product } from './manifest/product.ts';
import type { Fixture } from './manifest/quality-schema.ts';
import { conform } from './run/fitness.ts';
import { fixturePath, isJsonFixture, recordKeys } from './validate/rules/tests.ts';

export interface FixtureTable {
  name: string;
  rows: Fixture['expected'];
  declared: DeclaredColumn[] | undefined;
  /** A connector's records are flattened, as its real ones are. A product's rows keep their lists and maps. */
  isConnector: boolean;
}

/** A fixture's tables, and the declared columns that it leaves out. */
export async function readFixtureRows(
  database: DuckDb,
  product: Product,
  { name, rows, declared, isConnector }: FixtureTable,
): Promise<{ tables: Map<string, Relation>; missing: string[] }> {
  const isFile = typeof rows === 'string';
  const label = isFile ? join(product.files.folder, fixturePath(rows)) : `the rows of ${name}`;
  const text = isFile ? (product.files.read(fixturePath(rows)) ?? '') : JSON.stringify(rows);
  const folder = database.scratch.newPath('-fixture');
  const path = join(folder, isFile ? basename(rows) : 'rows.json');
  mkdirSync(folder);
  writeFileSync(path, text);

  const queries =
    declared && !isConnector && isJsonFixture(rows)
      ? wholeRecords(path, recordKeys(text), declared)
      : await asInput(database, path, label, declared);
  const tables = new Map<string, Relation>();
  for (const [suffix, query] of queries)
    tables.set(name + suffix, parquetRelation((await writeParquet(database, query)).path));
  const root = tables.get(name);
  if (!declared || !root) return { tables, missing: [] };
  const { relation, faults, missing } = await conform(database, root, declared, true);
  if (faults.length > 0) throw new TrothError('fixture-invalid', `${label} ${faults.join(', and ')}`);
  return { tables: tables.set(name, relation), missing };
}

function wholeRecords(path: string, keys: string[], declared: DeclaredColumn[]): Map<string, string> {
  if (keys.length === 0) return new Map();
  const isJson = (key: string): boolean =>
    declared.some((column) => column.name === key.toLowerCase() && isNested(column));
  const types = keys.map((key) => `${quoteText(key)}: '${isJson(key) ? 'JSON' : 'VARCHAR'}'`);
  return new Map([['', `FROM read_json(${quoteText(path)}, columns = {${types.join(', ')}})`]]);
}

/** By what follows the table's name. */
async function asInput(
  database: DuckDb,
  path: string,
  label: string,
  columns: DeclaredColumn[] | undefined,
): Promise<Map<string, string>> {
  const resource = { name: 'fixture', path };
  const options = { settings: new Settings(), scratch: database.scratch, baseFolders: [] };
  const { files, tables = new Map() } = await pull({ kind: 'file', resources: [resource] }, resource, options);
  if (!files)
    return new Map([...tables].map(([name, file]) => [name.slice(resource.name.length), parquetRelation(file).query]));
  const named = { ...files, files: files.files.map((file) => ({ ...file, name: label })) };
  return new Map([['', (await fileRelation(database, named, { columns, showsValues: true })).query]]);
}

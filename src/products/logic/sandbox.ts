// The confined DuckDB in which a product's SQL runs.

import { dirname } from 'node:path';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { describeError, type Place, TrothError } from '../../support/errors.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import type { SeenColumn } from './cast.ts';

/** Rows as a query, with the local files that it reads. */
export interface Relation {
  query: string;
  files: string[];
}

/** By the names that SQL knows them by. */
export type Relations = ReadonlyMap<string, Relation>;

export function parquetRelation(path: string): Relation {
  return { query: `FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false)`, files: [path] };
}

/** Gives the database these tables, and takes away its reach to anything but them and its own scratch folder. */
export async function confineTo(database: DuckDb, tables: Relations): Promise<void> {
  const views = [...tables].map(([name, { query }]) => `CREATE VIEW ${quoteName(name)} AS ${query}`);
  if (views.length > 0) await database.run(views.join(';\n'));
  await confineToFiles(
    database,
    [...tables.values()].flatMap((table) => table.files),
  );
}

export async function confineToFiles(database: DuckDb, files: string[]): Promise<void> {
  // A name with a glob character is found by listing its folder.
  const listed = files.filter((path) => /[*?[]/.test(path)).map((path) => dirname(path.replace(/([*?[]).*/s, '$1')));
  await database.confine({ files, folders: [database.scratch.folder, ...listed] });
}

export async function describeQuery(database: DuckDb, query: string): Promise<SeenColumn[]> {
  const rows = await database.rows<{ column_name: string; column_type: string }>(`DESCRIBE ${query}`);
  return rows.map((row) => ({ name: row.column_name, type: row.column_type }));
}

/** Writes a query's rows to a new file in the database's scratch folder. */
export async function writeParquet(database: DuckDb, query: string): Promise<{ path: string; rowCount: number }> {
  const path = database.scratch.newPath('.parquet');
  const [written] = await database.rows(`COPY (${query}) TO ${quoteText(path)} (FORMAT parquet)`);
  return { path, rowCount: Number(written?.Count) };
}

export function isEngineError(error: Error): boolean {
  return !(error instanceof TrothError) && /^[A-Z][\w ]* Error: /.test(error.message);
}

/** DuckDB's complaint about a user's SQL in one line, and the line of the statement that it points to. */
export function engineComplaint(error: unknown): { message: string; line: number | undefined } {
  const [complaint = '', line] = describeError(error).split(/\n+LINE (\d+):/);
  const message = complaint
    .replace(/^[A-Z][\w ]* Error: /, '')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
  return { message, line: line === undefined ? undefined : Number(line) };
}

/** `place` is where the statement starts. */
export function sqlError(code: string, error: unknown, place: Place): TrothError {
  if (error instanceof TrothError && error.place) return error;
  const { message, line = 1 } = engineComplaint(error);
  const isText = /No function matches.*VARCHAR|Cannot compare values of type.*VARCHAR/.test(message);
  return new TrothError(code, message.replace(/ (You might need to add|Candidate functions:).*/, ''), {
    place: { file: place.file, line: (place.line ?? 1) + line - 1 },
    hint: isText ? "A CSV file's columns are text: cast them, or declare the input's columns." : undefined,
    cause: error,
  });
}

/**
 * The names that a query selects from, in lower case, and whether its own `WITH` defines each. It is only parsed.
 * A syntax error is thrown as DuckDB would throw it.
 */
export async function tablesNamedIn(database: DuckDb, sql: string): Promise<{ name: string; isOwn: boolean }[]> {
  const [row] = await database.rows<{ tree: string }>('SELECT json_serialize_sql($1::VARCHAR) AS tree', [sql]);
  const [names, own] = [new Set<string>(), new Set<string>()];
  const tree = JSON.parse(row?.tree ?? '{}', (key, value) => {
    if (value?.type === 'BASE_TABLE') names.add(value.table_name.toLowerCase());
    if (key === 'cte_map') for (const entry of value.map) own.add(entry.key.toLowerCase());
    if (key === 'cte_name') own.add(value.toLowerCase());
    return value;
  });
  if (tree.error_type === 'parser') {
    const line = sql
      .trimEnd()
      .slice(0, Number(tree.position ?? 0) + 1)
      .split('\n').length;
    throw new Error(`Parser Error: ${tree.error_message}\nLINE ${line}:`);
  }
  return [...names].map((name) => ({ name, isOwn: own.has(name) }));
}

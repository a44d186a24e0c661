// Gives the CSV that a database exports the types of its columns.

import { rmSync } from 'node:fs';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { ExportedColumn } from '../../sql/connection.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { quoteLiteralPath, quoteName } from '../../support/sql-text.ts';
import { SqlSession, stageThreads, usualMemoryLimit } from '../sql-session.ts';
import { exportRows } from '../stage/export.ts';
import type { ExtractOptions } from './extraction.ts';

const warehouseTypes: [RegExp, string][] = [
  [/^bigint unsigned/, 'DECIMAL(38,0)'],
  [/^((tiny|small|medium|big)?int(eger)?|year)\b/, 'BIGINT'],
  [/^(real|float|double)\b/, 'DOUBLE'],
  [/^boolean$/, 'BOOLEAN'],
  [/^date$/, 'DATE'],
  [/^(timestamp|datetime)\b/, 'TIMESTAMPTZ'],
  [/^time(\(\d\))? without/, 'TIME'],
  [/^(bytea|blob)$/, 'BLOB'],
];

/** The rows of a file that `exportCsv` wrote, as the columns `c0`, `c1` and so on. Bytes are left as their text. */
export function exportedCsv(path: string, types: string[]): string {
  const columns = types.map((type, index) => `c${index}: '${type === 'BLOB' ? 'VARCHAR' : type}'`);
  const values = types.map(
    (type, index) => `${type === 'BLOB' ? `unhex(c${index}[3:])` : `CAST(c${index} AS ${type})`} AS c${index}`,
  );
  return `(SELECT ${values.join(', ')} FROM read_csv(${quoteLiteralPath(path)}, columns = {${columns.join(', ')}},
    auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n',
    allow_quoted_nulls = false, hive_partitioning = false, max_line_size = ${2 ** 25}, buffer_size = ${2 ** 25}))`;
}

/** `texts` has the rows with every column as text. Only a decimal with no stated scale needs a look at them. */
async function usualTypeOf(sql: SqlSession, texts: string, { type }: ExportedColumn, index: number): Promise<string> {
  const [decimal, digits, scale] = /^(?:numeric|decimal)(?:\((\d+),(\d+)\))?$/.exec(type) ?? [];
  if (type.endsWith('[]')) return 'VARCHAR';
  if (!decimal) return warehouseTypes.find(([pattern]) => pattern.test(type))?.[1] ?? 'VARCHAR';
  if (Number(digits) <= 38 && Number(scale) <= Number(digits)) return `DECIMAL(${digits},${scale})`;
  const [found] = await sql.rows<{ scale: string }>(
    `SELECT greatest(9, max(length(rtrim(split_part(c${index}, '.', 2), '0')))) AS scale FROM ${texts}`,
  );
  return Number(found?.scale) <= 38 ? `DECIMAL(38,${found?.scale})` : 'VARCHAR';
}

/** A column with a value that its usual type cannot hold, such as the date `0000-00-00`, stays text. */
async function typesThatFit(sql: SqlSession, texts: string, types: string[]): Promise<string[]> {
  const misfits = await sql.count(
    texts,
    types.map((type, index) =>
      type === 'BLOB' ? 'false' : `c${index} IS NOT NULL AND TRY_CAST(c${index} AS ${type}) IS NULL`,
    ),
  );
  return types.map((type, index) => (misfits[index] ? 'VARCHAR' : type));
}

/** Replaces an exported CSV file with Parquet. `name` is what reports call it. */
export async function asParquet(
  path: string,
  columns: ExportedColumn[],
  name: string,
  { scratch, signal }: ExtractOptions,
): Promise<FileSet> {
  const texts = exportedCsv(
    path,
    columns.map(() => 'VARCHAR'),
  );
  const list = columns.map((column, index) => `c${index} AS ${quoteName(column.name)}`).join(', ');
  const database = await DuckDb.open({ signal, memoryLimit: usualMemoryLimit });
  try {
    return await SqlSession.lend(database, signal, async (sql) => {
      sql.flexibleLimit = usualMemoryLimit;
      await sql.makeRoomFor(columns.length);
      await sql.run(`SET threads = ${stageThreads}`);
      const write = (types: string[]): Promise<FileSet> =>
        exportRows(sql, `SELECT ${list} FROM ${exportedCsv(path, types)}`, 'parquet', name, scratch);
      const types: string[] = [];
      for (const [index, column] of columns.entries()) types.push(await usualTypeOf(sql, texts, column, index));
      return write(types).catch(async (error) => {
        if (!String(error.message).startsWith('Conversion Error')) throw error;
        return write(await typesThatFit(sql, texts, types));
      });
    });
  } finally {
    database.close();
    rmSync(path);
  }
}

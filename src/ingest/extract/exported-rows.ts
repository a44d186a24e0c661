// Gives the CSV that a database exports the types of its columns.

import { rmSync } from 'node:fs';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { ExportedColumn } from '../../sql/connection.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { quoteLiteralPath, quoteName } from '../../support/sql-text.ts';
import { SqlSession } from '../sql-session.ts';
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

/** The rows of a file that `exportCsv` wrote, as the text columns `c0`, `c1` and so on. */
export function exportedCsv(path: string, width: number): string {
  const columns = Array.from({ length: width }, (_, index) => `c${index}: 'VARCHAR'`);
  return `read_csv(${quoteLiteralPath(path)}, columns = {${columns.join(', ')}},
    auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n',
    allow_quoted_nulls = false, hive_partitioning = false, max_line_size = ${2 ** 25}, buffer_size = ${2 ** 25})`;
}

/** A column with a value that its usual type cannot hold, such as the date `0000-00-00`, stays text. */
async function typedColumns(sql: SqlSession, rows: string, columns: ExportedColumn[]): Promise<string[]> {
  const types: string[] = [];
  for (const [index, { type }] of columns.entries()) {
    const [decimal, digits, scale] = /^(?:numeric|decimal)(?:\((\d+),(\d+)\))?$/.exec(type) ?? [];
    if (type.endsWith('[]')) types.push('VARCHAR');
    else if (!decimal) types.push(warehouseTypes.find(([pattern]) => pattern.test(type))?.[1] ?? 'VARCHAR');
    else if (Number(digits) <= 38 && Number(scale) <= Number(digits)) types.push(`DECIMAL(${digits},${scale})`);
    else {
      const [found] = await sql.rows<{ scale: string }>(
        `SELECT greatest(9, max(length(rtrim(split_part(c${index}, '.', 2), '0')))) AS scale FROM ${rows}`,
      );
      types.push(Number(found?.scale) <= 38 ? `DECIMAL(38,${found?.scale})` : 'VARCHAR');
    }
  }
  const values = types.map((type, index) =>
    type === 'BLOB' ? `unhex(c${index}[3:])` : `TRY_CAST(c${index} AS ${type})`,
  );
  const misfits = await sql.count(
    rows,
    values.map((value, index) => `c${index} IS NOT NULL AND ${value} IS NULL`),
  );
  return columns.map(({ name }, index) => `${misfits[index] ? `c${index}` : values[index]} AS ${quoteName(name)}`);
}

/** Replaces an exported CSV file with Parquet. `name` is what reports call it. */
export async function asParquet(
  path: string,
  columns: ExportedColumn[],
  name: string,
  { scratch, signal }: ExtractOptions,
): Promise<FileSet> {
  const rows = exportedCsv(path, columns.length);
  const database = await DuckDb.open({ signal });
  try {
    return await SqlSession.lend(database, signal, async (sql) => {
      const query = `SELECT ${(await typedColumns(sql, rows, columns)).join(', ')} FROM ${rows}`;
      return exportRows(sql, query, 'parquet', name, scratch);
    });
  } finally {
    database.close();
    rmSync(path);
  }
}

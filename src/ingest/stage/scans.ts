// A CSV or Parquet file as a relation to stage from.

import type { Table } from '../../contract/model.ts';
import type { Part } from '../../formats/table/part.ts';
import { readParts } from '../../formats/table/read-table.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { firstFreeName } from '../naming.ts';
import type { FileResource } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';

/** One file as a relation. */
export interface Scan {
  note?: string | undefined;
  from: string;
  columns: { path: string[]; value: string; type: string }[];
}

const narrowTypes = /^(U?(TINY|SMALL)INT|U?INTEGER)$/;

/** Structs become columns, as objects in records do. */
async function describeColumns(sql: SqlSession, from: string, path: string[] = []): Promise<Scan['columns']> {
  const described = await sql.rows<{ column_name: string; column_type: string }>(
    `DESCRIBE SELECT ${path.length > 0 ? `unnest(${path.map(quoteName).join('.')})` : '*'} FROM ${from}`,
  );
  const columns: Scan['columns'] = [];
  for (const { column_name: name, column_type: type } of described) {
    const inner = [...path, name];
    const value = inner.map(quoteName).join('.');
    if (/^STRUCT\(.*\)$/s.test(type)) columns.push(...(await describeColumns(sql, from, inner)));
    else columns.push({ path: inner, value, type: narrowTypes.test(type) ? 'BIGINT' : type });
  }
  return columns;
}

/** The file as the table reader gives it, with no column declared. */
async function readPart(
  sql: SqlSession,
  files: FileSet,
  file: DataFile,
  keys: Record<string, unknown> = {},
): Promise<Part> {
  const { database } = sql;
  const table: Table = {
    name: file.name,
    tags: [],
    columns: [],
    primaryKey: [],
    rules: [],
    forbidsExtraColumns: false,
    matching: 'standard',
  };
  const request = { database, table, keys, needsEveryColumn: true, notes: [], signal: database.signal };
  const [part] = await readParts({ ...files, files: [file] }, request);
  return present(part);
}

/** A decimal too wide for the engine is text, which keeps its digits. */
export async function scanParquet(sql: SqlSession, files: FileSet, file: DataFile): Promise<Scan> {
  const { scan, cells } = await readPart(sql, files, file);
  const values = cells.map((cell) => {
    const digits = cell.holds === 'typed' && cell.type.family === 'decimal' ? cell.digits : undefined;
    return `${digits ?? cell.sql} AS ${quoteName(cell.name)}`;
  });
  const from = `(SELECT ${values.join(', ')} FROM ${scan})`;
  return { from, columns: await describeColumns(sql, from) };
}

/** Every value is text, and an empty cell is empty text. A row of the wrong width is refused, not padded. */
export async function scanCsv(sql: SqlSession, files: FileSet, file: DataFile, resource: FileResource): Promise<Scan> {
  const keys = {
    delimiter: resource.delimiter,
    quote: resource.quote,
    encoding: resource.encoding,
    skipRows: resource.skip_rows,
  };
  const { scan, cells, raggedText, headerLine = 1 } = await readPart(sql, files, file, keys);
  if (raggedText) {
    const [first] = await sql.rows<{ line: string }>(
      `SELECT min(line) AS line FROM ${scan} WHERE ${raggedText} IS NOT NULL`,
    );
    throw new TrothError('data-unreadable', `This row does not have the header's ${cells.length} fields`, {
      place: { file: file.name, line: Number(first?.line) },
    });
  }
  const names = new Set<string>();
  const columns = cells.map((cell) => {
    const name = firstFreeName(cell.name, (taken) => names.has(taken));
    names.add(name);
    return { path: [name], value: `coalesce(${cell.sql}, '')`, type: 'VARCHAR' };
  });
  const isFound = headerLine > 1 && resource.skip_rows === undefined;
  const note = isFound
    ? `${file.name}: the header is taken to be on line ${headerLine}; skip_rows says otherwise`
    : undefined;
  return { from: scan, columns, note };
}

export function withPartition(scan: Scan, file: DataFile, types: Record<string, string> = {}): Scan['columns'] {
  const lacking = Object.entries(file.partition).filter(([name]) => !scan.columns.some(({ path }) => path[0] === name));
  return [
    ...scan.columns,
    ...lacking.map(([name, value]) => ({
      path: [name],
      value: value === null ? 'NULL' : quoteText(value),
      type: types[name] ?? 'VARCHAR',
    })),
  ];
}

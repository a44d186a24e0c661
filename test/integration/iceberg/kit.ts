import { DuckDb } from '../../../src/duckdb/duckdb.ts';
import { readTable } from '../../../src/formats/table/read-table.ts';
import type { FileSet } from '../../../src/storage/data-file.ts';
import { contractFor } from '../../storage/request.ts';

const inOrder = (rows: unknown[]): unknown[] =>
  rows.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

/** Rows with their keys and themselves in a fixed order. */
export const comparable = (rows: object[]): unknown[] =>
  inOrder(rows.map((row) => Object.fromEntries(Object.entries(row).sort(([a], [b]) => a.localeCompare(b)))));

/** The rows that the table reader gives for these files. */
export async function rowsOf(files: FileSet): Promise<unknown[]> {
  const database = await DuckDb.open();
  const table = { ...contractFor({ type: 'custom' }).tables[0], columns: [] } as never;
  const { assembly } = await readTable(files, { database, table, keys: {}, needsEveryColumn: true, notes: [] });
  const columns = assembly.columns.map(({ sqlNames: [own] }) => own);
  const rows = await database
    .rows<{ row: string }>(`SELECT to_json(t)::VARCHAR AS row FROM (SELECT ${columns} FROM ${assembly.rows}) t`)
    .finally(() => database.close());
  return comparable(rows.map(({ row }) => JSON.parse(row)));
}

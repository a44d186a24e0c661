// Helpers that turn a catalog's rows into tables and keys.

import { type Column, storedName, type Table } from '../../contract/model.ts';
import type { CatalogColumn, CatalogKey, CatalogTable } from '../../sql/catalog.ts';
import type { Cell } from '../../sql/connection.ts';
import { foldName } from '../../support/names.ts';
import { present } from '../../support/present.ts';

/** Runs one of Troth's own statements. */
export type Ask = (sql: string) => Promise<Cell[][]>;

export const firstCells = (rows: Cell[][]): string[] => rows.flatMap(([cell]) => cell ?? []);
export const nameOf = ({ path }: CatalogTable): string => present(path.at(-1));

/** Each row is a column: its table's schema, name and comment, and then whatever `toColumn` reads. */
export function groupTables(rows: Cell[][], toColumn: (cells: string[]) => CatalogColumn): CatalogTable[] {
  const tables = new Map<string, CatalogTable>();
  for (const [schema = '', name = '', comment, ...cells] of rows.map((row) => row.map((cell) => cell ?? ''))) {
    const table = tables.get(`${schema}.${name}`) ?? {
      path: [schema, name],
      comment: comment || undefined,
      columns: [],
    };
    tables.set(`${schema}.${name}`, table);
    table.columns.push(toColumn(cells));
  }
  return [...tables.values()];
}

/** Each row is one column of a key, in order: the key's name and kind, the column, and the table and column it points at. */
export function groupKeys(rows: Cell[][]): CatalogKey[] {
  const keys = new Map<string, CatalogKey>();
  for (const [name, kind, column, table, targetColumn] of rows) {
    const key = keys.get(`${kind} ${name}`) ?? {
      kind: kind as CatalogKey['kind'],
      columns: [],
      target: table ? { table, columns: [] } : undefined,
    };
    keys.set(`${kind} ${name}`, key);
    key.columns.push(column ?? '');
    key.target?.columns.push(targetColumn ?? '');
  }
  return [...keys.values()];
}

/** What the contract says about a stored column, which may be nothing. */
export function declaredColumn({ columns }: Table, name: string): Column {
  const folded = foldName(name);
  return (
    columns.find((column) => storedName(column) === name) ??
    columns.find((column) => foldName(storedName(column)) === folded) ?? { name, tags: [] }
  );
}

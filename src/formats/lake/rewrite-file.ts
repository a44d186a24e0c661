// Copies a table's data file as its readers are meant to see it.

import { writeFile } from 'node:fs/promises';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { readStoredSchema, type StoredField } from '../parquet/stored-schema.ts';
import { fieldSql, type LakeField } from './fields.ts';

/** A row's place in its file, from 0, in a query on `storedRows`. */
export const rowPosition = 'stored.file_row_number';

/** What follows FROM. Columns go by their places, since a file's names may differ only in case. */
export const storedRows = (path: string, columns: StoredField[]): string =>
  `read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false) AS stored(${columns.map((_, index) => `c${index}`)})`;

/** A field's value in a query on `storedRows`. */
export const storedValue = (field: LakeField, columns: StoredField[]): string =>
  fieldSql(field, columns, (index) => `stored.c${index}`);

/** Conditions that leave out the rows in these places. */
export async function notAmong(positions: number[], scratch: Scratch): Promise<string[]> {
  if (positions.length === 0) return [];
  const list = scratch.newPath('.csv');
  await writeFile(list, positions.join('\n'));
  return [
    `${rowPosition} NOT IN (FROM read_csv(${quoteLiteralPath(list)}, header = false, columns = {'position': 'BIGINT'}))`,
  ];
}

export interface Rewrite {
  from: string;
  to: string;
  fields: LakeField[];
  /** Conditions on `storedRows` that every row that stays must meet. */
  keep?: string[];
}

/** The copy has the table's names and types, and no deleted rows. */
export async function rewriteFile(database: DuckDb, { from, to, fields, keep = [] }: Rewrite): Promise<void> {
  const { columns } = readStoredSchema(from);
  const values = fields.map((field) => `${storedValue(field, columns)} AS ${quoteName(field.name)}`);
  const filter = keep.length > 0 ? `WHERE ${keep.join(' AND ')} ORDER BY ${rowPosition}` : '';
  await database.run(
    `COPY (SELECT ${values.join(', ')} FROM ${storedRows(from, columns)} ${filter}) TO ${quoteText(to)} (FORMAT parquet)`,
  );
}

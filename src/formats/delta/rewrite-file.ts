// Copies a Delta data file as its readers are meant to see it.

import { writeFile } from 'node:fs/promises';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { quoteLiteralPath, quoteName, quoteText } from '../../support/sql-text.ts';
import { type DeltaField, type DeltaType, duckDbType, physicalName, withPhysicalNames } from './schema.ts';

export async function storedColumns(database: DuckDb, path: string): Promise<Set<string>> {
  const columns = await database.rows<{ column_name: string }>(
    `DESCRIBE FROM read_parquet(${quoteLiteralPath(path)}, hive_partitioning = false)`,
  );
  return new Set(columns.map(({ column_name }) => column_name.toLowerCase()));
}

function withLogicalNames(value: string, type: DeltaType, depth = 0): string {
  if (typeof type === 'string') return value;
  const item = `item${depth}`;
  const rename = (inner: string, innerType: DeltaType): string => withLogicalNames(inner, innerType, depth + 1);
  if (type.type === 'array') return `list_transform(${value}, lambda ${item}: ${rename(item, type.elementType)})`;
  if (type.type === 'map') {
    const entry = `{'key': ${rename(`${item}['key']`, type.keyType)}, 'value': ${rename(`${item}['value']`, type.valueType)}}`;
    return `map_from_entries(list_transform(map_entries(${value}), lambda ${item}: ${entry}))`;
  }
  const members = type.fields.map(
    (field) => `${quoteText(field.name)}: ${rename(`${value}[${quoteText(physicalName(field))}]`, field.type)}`,
  );
  return `CASE WHEN ${value} IS NOT NULL THEN {${members.join(', ')}} END`;
}

export interface Rewrite {
  from: string;
  to: string;
  fields: DeltaField[];
  /** Whether the file holds physical names. */
  isMapped: boolean;
  deletedRows: number[];
}

/** Copies a data file as the table's readers are meant to see it: its names, its types, and no deleted rows. */
export async function rewriteFile(
  database: DuckDb,
  { from, to, fields, isMapped, deletedRows }: Rewrite,
): Promise<void> {
  const stored = await storedColumns(database, from);
  const columns = fields.map((field) => {
    const name = isMapped ? physicalName(field) : field.name;
    const source = stored.has(name.toLowerCase()) ? quoteName(name) : 'NULL';
    const value = `CAST(${source} AS ${duckDbType(isMapped ? withPhysicalNames(field.type) : field.type)})`;
    return `${isMapped ? withLogicalNames(value, field.type) : value} AS ${quoteName(field.name)}`;
  });
  let filter = '';
  if (deletedRows.length > 0) {
    const list = database.scratch.newPath('.csv');
    await writeFile(list, deletedRows.join('\n'));
    const positions = `FROM read_csv(${quoteLiteralPath(list)}, header = false, columns = {'position': 'BIGINT'})`;
    filter = `WHERE file_row_number NOT IN (${positions}) ORDER BY file_row_number`;
  }
  const source = `read_parquet(${quoteLiteralPath(from)}, hive_partitioning = false, file_row_number = ${filter !== ''})`;
  await database.run(
    `COPY (SELECT ${columns.join(', ')} FROM ${source} ${filter}) TO ${quoteText(to)} (FORMAT parquet)`,
  );
}

// Writes staged and stored rows to files for the checker, under a contract's names.

import { type Contract, storedName, type Table } from '../../contract/model.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { Load } from '../load/load.ts';
import { firstFreeName, flatName, snakeCase } from '../naming.ts';
import type { SqlSession } from '../sql-session.ts';
import { coalesce, commonTypes, fieldAs } from '../stage/convert.ts';
import { exportRows } from '../stage/export.ts';
import { type Field, findField, liveRows, type Staged, type StagedTable } from '../stage/staged.ts';

/** The contract's tables that a load fills, each with its name in the warehouse. */
export type CheckedTables = Map<Table, { name: string; table: StagedTable }>;

export const bronzeNameOf = (table: Table): string => snakeCase(storedName(table));

/** The contract's table for a resource: the one of its name, or else the only one. */
export function topTableOf(contract: Contract, table: string): Table {
  const named = contract.tables.find((declared) => [bronzeNameOf(declared), snakeCase(declared.name)].includes(table));
  const found = named ?? (contract.tables.length === 1 ? contract.tables[0] : undefined);
  if (found) return found;
  throw new TrothError('table-missing', `The contract ${contract.id} has no table named ${table}`, {
    hint: `Its tables are: ${contract.tables.map(storedName).join(', ')}.`,
  });
}

const valueAsJson = (field: Field): string => coalesce(field.parts.map((part) => `to_json(${part.column})`));

function jsonObject(entries: [name: string, value: string][]): string {
  return `json_object(${entries.map(([name, value]) => `${quoteText(name)}, ${value}`).join(', ')})::VARCHAR`;
}

/** SQL for a top-level row as the source gave it. */
export function recordJson(staged: Staged): string {
  if (staged.origin === 'records') return '_json';
  return jsonObject(staged.root.fields.map((field) => [field.path.join('.'), valueAsJson(field)]));
}

/** Fields under the contract's names. A declared column that this batch happens to lack is null if it is in `stored`. */
function nameColumns(
  declared: Table,
  table: StagedTable,
  stored: ReadonlyMap<string, string> | undefined,
  isEmpty: boolean,
): Map<string, Field | undefined> {
  const columns = new Map<string, Field | undefined>();
  const nulls = (table.nullPaths ?? []).map(flatName);
  for (const name of declared.columns.map(storedName)) {
    const field = findField(table, name);
    const flat = flatName(name.split('.'));
    const isKnown = stored?.has(flat) || nulls.some((path) => flat === path || flat.startsWith(`${path}__`));
    if (field || isKnown || (isEmpty && table.fields.length === 0)) columns.set(name, field);
  }
  const named = new Set(columns.values());
  for (const field of table.fields.filter((other) => !named.has(other))) {
    columns.set(
      firstFreeName(flatName(field.path), (name) => columns.has(name)),
      field,
    );
  }
  return columns;
}

/**
 * Writes staged rows, in order of arrival, for the checker. Each value keeps the type that it came with, so one that
 * would go to a variant column is still judged. A contract that declares objects or arrays gets the records whole.
 */
export async function exportForChecking(
  sql: SqlSession,
  staged: Staged,
  table: StagedTable,
  declared: Table,
  stored: ReadonlyMap<string, string> | undefined,
  scratch: Scratch,
): Promise<FileSet> {
  const rows = liveRows(staged, table);
  const write = (select: string, format: FileSet['format']): Promise<FileSet> =>
    exportRows(sql, `SELECT ${select} FROM ${rows} ORDER BY _row`, format, `staged ${storedName(declared)}`, scratch);
  const isNested = declared.columns.some(({ logicalType }) => ['object', 'array', 'map'].includes(logicalType ?? ''));
  const [count] = await sql.count(rows);
  if (count && isNested && staged.origin === 'records' && table === staged.root) return write('_json', 'json');

  // A record may leave a field out, but a table or a CSV file that lacks a column has lost it.
  const columns = [...nameColumns(declared, table, staged.origin === 'records' ? stored : undefined, count === 0)];
  if (count && staged.origin === 'records') {
    return write(jsonObject(columns.map(([name, field]) => [name, field ? valueAsJson(field) : 'NULL'])), 'json');
  }
  const isTyped = staged.origin === 'typed';
  const types = isTyped ? await commonTypes(sql, rows, table.fields) : [];
  const values = columns.map(([name, field]) => {
    if (!field) return `NULL::${(isTyped && stored?.get(flatName([name]))) || 'VARCHAR'} AS ${quoteName(name)}`;
    const value = fieldAs(field, types[table.fields.indexOf(field)] ?? 'VARCHAR');
    return `${isTyped ? value : `nullif(${value}, '')`} AS ${quoteName(name)}`;
  });
  return write(values.join(', ') || '_row', isTyped ? 'parquet' : 'csv');
}

/** A table that is already in the warehouse, under the contract's column names. */
export async function exportLoaded(
  { sql, target: { schema, destination }, table: { catalog } }: Load,
  declared: Table,
  scratch: Scratch,
): Promise<FileSet> {
  const table = bronzeNameOf(declared);
  const stored = catalog.get(table);
  if (!stored) {
    throw new TrothError('table-missing', `${schema}.${table} is not loaded yet`, {
      hint: 'List its resource before this one.',
    });
  }
  const names = new Map(declared.columns.map(storedName).map((name) => [flatName(name.split('.')), name]));
  const columns = [...stored.keys()].map((name) => `${quoteName(name)} AS ${quoteName(names.get(name) ?? name)}`);
  return exportRows(
    sql,
    `SELECT ${columns.join(', ')} FROM ${await destination.read(
      { schema, table },
      [...stored].map(([name, type]) => ({ name, type })),
    )}`,
    'parquet',
    `${schema}.${table}`,
    scratch,
  );
}

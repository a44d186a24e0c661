// Extracted rows in temporary tables, and the count of those that have left them.

import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import { flatName } from '../naming.ts';
import type { SqlSession } from '../sql-session.ts';

/** The values of one field that came with one type. In any row at most one part of a field has a value. */
export interface Part {
  /** Its column in the staged relation. */
  column: string;
  type: string;
  /** True for text whose first value is a timestamp. */
  startsWithTimestamp?: boolean | undefined;
}

export interface Field {
  /** The source's own keys, outermost first. */
  path: string[];
  /** In order of first appearance. */
  parts: Part[];
}

/**
 * Rows as the source gave them, with no type chosen yet. `_row` numbers them in order of arrival, across all tables
 * of a resource. A child table also has `_parent`, `_root` and `_index`.
 */
export interface StagedTable {
  /** The keys that lead to the list; empty for the top level. */
  path: string[];
  relation: string;
  fields: Field[];
  /** Keys that were null in some record. Those that never had a value are not among `fields`. */
  nullPaths?: string[][] | undefined;
}

/** Columns of the top-level table that are filled only on request. */
export interface Extras {
  /** `_hash`, of each row's content. */
  hash: boolean;
  /** `_json`, each record as it came. CSV and Parquet rows have none. */
  json: boolean;
}

/** Why an extracted row is not written. */
export type DropReason = 'replaced' | 'quarantined' | 'alreadyLoaded' | 'deleted' | 'beforeStart';

export const noneDropped = (): Record<DropReason, number> => ({
  replaced: 0,
  quarantined: 0,
  alreadyLoaded: 0,
  deleted: 0,
  beforeStart: 0,
});

export interface Staged {
  /** Its relation is a temporary table. */
  root: StagedTable;
  children: StagedTable[];
  /** Whether values have their own types (`records`), are all text (`text`) or have their column's (`typed`). */
  origin: 'records' | 'text' | 'typed';
  /** How many records came, whatever has been dropped from `root` since. */
  received: number;
  /** How many are left. */
  rows: number;
  dropped: Record<DropReason, number>;
  /** For rows from a change log: the columns of `root` that say whether each is a delete, and when it was committed. */
  log?: { isDelete: string; committedAt: string } | undefined;
  notes: string[];
}

/** A child table's rows whose top-level row is still staged. */
export function liveRows(staged: Staged, table: StagedTable): string {
  if (table === staged.root || staged.rows === staged.received) return table.relation;
  return `(SELECT * FROM ${table.relation} WHERE _root IN (SELECT _row FROM ${staged.root.relation}))`;
}

/** The only way in which a row leaves the stage unwritten. Resolves to how many met the condition. */
export async function dropRows(
  sql: SqlSession,
  staged: Staged,
  reason: DropReason,
  condition: string,
): Promise<number> {
  const count = await sql.run(`DELETE FROM ${staged.root.relation} WHERE ${condition}`);
  staged.rows -= count;
  staged.dropped[reason] += count;
  return count;
}

/** Holds for the rows whose `_hash` is in the relation `seen`. A row that came twice before and three times now is new once. */
export function isAmong(rows: string, seen: string): string {
  return `_row IN (SELECT _row FROM ${rows} JOIN (SELECT _hash, count(*) AS times FROM ${seen} GROUP BY _hash) USING (_hash)
    QUALIFY row_number() OVER (PARTITION BY _hash ORDER BY _row) <= times)`;
}

/** A field by its name in the source (`customer.userId`) or in the warehouse (`customer__user_id`). */
export function findField(table: StagedTable, name: string): Field | undefined {
  const flat = [flatName([name]), flatName(name.split('.'))];
  return (
    table.fields.find((field) => field.path.join('.') === name) ??
    table.fields.find((field) => flat.includes(flatName(field.path)))
  );
}

export function requireField(table: StagedTable, name: string, role: 'key' | 'cursor'): Field {
  const field = findField(table, name);
  if (field) return field;
  const names = table.fields.map(({ path }) => path.join('.'));
  throw new TrothError(`${role}-null`, `No record has a value for the ${role} "${name}"`, {
    hint: didYouMean(name, names),
  });
}

export function hasValue(field: Field): string {
  return `(${field.parts.map((part) => `${part.column} IS NOT NULL`).join(' OR ')})`;
}

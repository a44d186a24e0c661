// The ledger of a resource: a row's cursor value, key and content hash, for each row that was appended or key deleted.

import { primaryKeyOf } from '../source-config.ts';
import { fieldAs } from '../stage/convert.ts';
import { findField } from '../stage/staged.ts';
import type { Column } from './destination.ts';
import type { Load } from './load.ts';
import { type Assignment, valuesOf } from './stored-table.ts';

type EntryPart = 'value' | 'key' | 'hash';

const columns: Column[] = ['value', 'key', 'hash'].map((name) => ({ name, type: 'VARCHAR' }));

/** SQL for each part of a staged row's entry. */
export function entryOf({ staged, resource, cursor }: Load): Record<EntryPart, string> {
  const key = primaryKeyOf(resource).flatMap((name) => findField(staged.root, name) ?? []);
  return {
    value: cursor?.text ?? "''",
    key: key.length > 0 ? `md5(to_json([${key.map((field) => fieldAs(field, 'VARCHAR')).join(', ')}])::VARCHAR)` : "''",
    hash: '_hash',
  };
}

const assignmentsOf = (load: Load, ...parts: EntryPart[]): Assignment[] =>
  parts.map((name) => ({ name, type: 'VARCHAR', value: entryOf(load)[name] }));

/** Creates the ledger, or empties one that the last load did not keep up. */
export async function openLedger({ target: { destination, ledger } }: Load, isKeptUp: boolean): Promise<void> {
  await destination.ensureColumns(ledger, columns);
  if (!isKeptUp) await destination.delete(ledger);
}

/** A temporary table of the entries that share a part with a staged row that meets the condition. */
export async function entriesLike(load: Load, part: EntryPart, condition = 'true'): Promise<string> {
  const { sql, staged, target } = load;
  const wanted = valuesOf(assignmentsOf(load, part), `${staged.root.relation} WHERE ${condition}`);
  return sql.materialise(`FROM ${await target.destination.read(target.ledger, columns, wanted)}`);
}

export async function addEntries(load: Load, condition = 'true'): Promise<void> {
  const { staged, target } = load;
  const entries = valuesOf(assignmentsOf(load, 'value', 'key', 'hash'), `${staged.root.relation} WHERE ${condition}`);
  await target.destination.insert(target.ledger, entries);
}

/** Removes the entries whose `value` meets the condition. */
export async function removeEntries({ sql, target: { destination, ledger } }: Load, condition: string): Promise<void> {
  const value = columns.slice(0, 1);
  const values = await sql.materialise(
    `SELECT DISTINCT value FROM ${await destination.read(ledger, value)} WHERE ${condition}`,
  );
  await destination.delete(ledger, { columns: value, query: `FROM ${values}` });
}

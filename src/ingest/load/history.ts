// Type 2 history: each version of a key is a row, valid from its own time until the next version's.

import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { asTime } from '../cursor/ordering.ts';
import { keepsHistory, primaryKeyOf, readsSnapshots } from '../source-config.ts';
import { fieldAs, timestampType } from '../stage/convert.ts';
import { dropRows } from '../stage/staged.ts';
import { type Column, positionalNames, rowId } from './destination.ts';
import { arrivedKeys, isDeleteOf, type StagedKey } from './keys.ts';
import type { Load } from './load.ts';
import { keepNewestOfEachKey } from './merge.ts';
import { type Assignment, valuesOf } from './stored-table.ts';

const validFrom: Column = { name: '_dlt_valid_from', type: timestampType };
const validTo: Column = { name: '_dlt_valid_to', type: timestampType };
const contentHash: Column = { name: '_dlt_hash', type: 'VARCHAR' };

export const historyColumns: string[] = [validFrom.name, validTo.name, contentHash.name];

/** What is left to do once the gate has passed the new versions. */
export interface HistoryPlan {
  /** Ends the versions that are superseded, and resolves to the columns that the new ones add. */
  apply(): Promise<Assignment[]>;
}

/** An upsert would wipe out a key's versions, and rows with no times are in no version. */
export function assertSameStrategy({ table, resource }: Load): void {
  const hasHistory = table.columns.has(validFrom.name) && table.columns.has(contentHash.name);
  if (!table.exists || hasHistory === keepsHistory(resource)) return;
  const fault = hasHistory
    ? 'holds history, and merge_strategy is no longer scd2'
    : 'was not loaded with merge_strategy: scd2';
  throw new TrothError('strategy-changed', `${table.ref.table} ${fault}`, {
    hint: 'Give the resource another name, or start its table afresh.',
  });
}

/** The source's own time for a row: that of its commit, or its cursor. */
function sourceTimeOf({ staged, cursor }: Load): string | undefined {
  return staged.log?.committedAt ?? (cursor?.kind === 'time' ? asTime(cursor.text) : undefined);
}

/**
 * Lays each key's stored versions, their ends and the staged rows on one timeline, so that a late row finds its place.
 * An event with no hash is a delete. With no `key` there are no staged rows.
 */
async function timelineOf(
  load: Load,
  key: StagedKey | undefined,
  storedKey: Assignment[],
  isStored: boolean,
): Promise<string> {
  const parts = positionalNames(storedKey);
  const { sql, staged, table, resource, extraction } = load;
  const now = `TIMESTAMPTZ '${load.extractedAt.toISOString()}'`;
  const isComplete = readsSnapshots(resource) || extraction.changes?.isComplete;
  const hash = `CASE WHEN NOT ${isDeleteOf(load) ?? 'false'} THEN _hash END AS hash`;
  const timeline =
    await sql.materialise(`SELECT ${parts}, happened, hash, _row, NULL::${table.id.type} AS id, NULL::TIMESTAMPTZ AS ended
    FROM ${arrivedKeys(load, storedKey, `${sourceTimeOf(load) ?? now} AS happened`, hash, `${key?.isWhole ?? 'false'} AS is_whole`)} WHERE is_whole`);
  if (!isStored) return timeline;

  const columns = [...storedKey, table.id, validFrom, validTo, contentHash];
  const stored = await table.read(columns, isComplete ? undefined : valuesOf(storedKey, staged.root.relation));
  const versions =
    await sql.materialise(`SELECT ${storedKey.map(({ name }, index) => `${quoteName(name)} AS k${index}`).join(', ')},
    ${validFrom.name} AS happened, ${contentHash.name} AS hash, ${rowId} AS id, ${validTo.name} AS ended FROM ${stored}`);
  if (isComplete) {
    const current = `(FROM ${versions} WHERE ended IS NULL)`;
    const first = `(SELECT min(happened) FROM ${timeline})`;
    await sql.run(`INSERT INTO ${timeline} BY NAME SELECT ${parts}, greatest(happened, least(${now}, ${first})) AS happened, 0 AS _row
      FROM ${current} ANTI JOIN ${timeline} USING (${parts})`);
  }
  await sql.run(`INSERT INTO ${timeline} BY NAME FROM ${versions};
    INSERT INTO ${timeline} BY NAME SELECT DISTINCT ${parts}, happened
    FROM (SELECT ${parts}, ended AS happened FROM ${versions} WHERE ended IS NOT NULL)
    ANTI JOIN (FROM ${versions} WHERE ended IS DISTINCT FROM happened) USING (${parts}, happened)`);
  return timeline;
}

/** The key as the table has it, or will. An empty list names no fields, and still ends every version. */
async function keyColumnsOf(
  { table, resource }: Load,
  key: StagedKey | undefined,
): Promise<{ columns: Assignment[]; isStored: boolean }> {
  const valueless = primaryKeyOf(resource).map((name) => ({
    path: name.split('.'),
    parts: [{ column: 'NULL::VARCHAR', type: 'VARCHAR' }],
  }));
  const stored = table.assignmentsOf(key?.fields ?? valueless);
  if (stored) return { columns: stored, isStored: true };
  if (await table.hasRows())
    throw new TrothError('key-invalid', `The primary key is not among the columns of ${table.ref.table}`);
  const untyped = valueless.map((field) => ({
    name: field.path.join(),
    type: 'VARCHAR',
    value: fieldAs(field, 'VARCHAR'),
  }));
  return { columns: key?.columns ?? untyped, isStored: false };
}

/** Leaves on the stage the rows that differ from the version before them. */
export async function planHistory(load: Load, key: StagedKey | undefined): Promise<HistoryPlan> {
  const { columns: storedKey, isStored } = await keyColumnsOf(load, key);
  const { sql, staged, table } = load;
  const { relation } = staged.root;
  if (key && sourceTimeOf(load) === undefined) await keepNewestOfEachKey(load, key);
  const parts = positionalNames(storedKey);
  const timeline = await timelineOf(load, key, storedKey, isStored);
  // At one instant the stored versions go first, in the order in which they ended.
  const inOrder = `OVER (PARTITION BY ${parts} ORDER BY happened, _row NULLS FIRST, id IS NULL, ended NULLS LAST)`;

  const isSameEvent = `(PARTITION BY ${parts}, happened, hash)`;
  const repeats = `SELECT _row FROM ${timeline} QUALIFY count(*) FILTER (_row IS NULL) OVER ${isSameEvent} > 0
    AND count(*) FILTER (_row IS NOT NULL) OVER ${isSameEvent} <= count(*) FILTER (_row IS NULL) OVER ${isSameEvent}`;
  const unchanged = `SELECT _row FROM ${timeline} WHERE _row IS NULL OR _row = 0 OR _row IN (SELECT _row FROM ${relation})
    QUALIFY hash IS NOT DISTINCT FROM lag(hash) ${inOrder}`;
  // Changes from a log are new even where they equal an earlier one of the same instant.
  if (!staged.log) await dropRows(sql, staged, 'alreadyLoaded', `_row IN (${repeats})`);
  await dropRows(sql, staged, 'alreadyLoaded', `_row IN (${unchanged})`);
  await sql.run(`DELETE FROM ${timeline} WHERE _row > 0 AND _row NOT IN (SELECT _row FROM ${relation})`);
  await dropRows(sql, staged, 'deleted', `_row IN (SELECT _row FROM ${timeline} WHERE hash IS NULL)`);

  return {
    async apply() {
      const spans =
        await sql.materialise(`SELECT _row, id, ended, happened, lead(happened) ${inOrder} AS until FROM ${timeline}
        WHERE _row IS NULL OR hash IS NULL OR _row IN (SELECT _row FROM ${relation})`);
      if (isStored) {
        const query = `SELECT id, until FROM ${spans} WHERE id IS NOT NULL AND until IS DISTINCT FROM ended`;
        await table.destination.update(table.ref, { columns: [table.id, validTo], query });
      }
      const ofRow = (column: string): string =>
        `(SELECT ${column} FROM ${spans} AS span WHERE span._row = ${relation}._row)`;
      return [
        { ...validFrom, value: ofRow('happened') },
        { ...validTo, value: ofRow('until') },
        { ...contentHash, value: '_hash' },
      ];
    },
  };
}

// Plans an upsert: which version of each key is the newest, and which keys are gone.

import { quoteText } from '../../support/sql-text.ts';
import { isInFuture } from '../cursor/ordering.ts';
import { dropRows } from '../stage/staged.ts';
import { rowId } from './destination.ts';
import { arrivedKeys, isDeleteOf, type StagedKey, sameKey } from './keys.ts';
import { addEntries, entriesLike, entryOf, openLedger } from './ledger.ts';
import type { Load } from './load.ts';
import { type Assignment, valuesOf } from './stored-table.ts';

const dayMs = 86_400_000;

/** With a cursor the newest value wins. Between equals, and with no cursor, the last arrival does. */
export async function keepNewestOfEachKey({ sql, staged, cursor }: Load, key: StagedKey): Promise<void> {
  const { relation } = staged.root;
  const [distinct] = await sql.count(`(SELECT DISTINCT ${key.values} FROM ${relation})`);
  if (distinct === staged.rows) return;
  const newest = cursor ? `arg_max(_row, {rank: ${cursor.ofRow}, position: _row})` : 'max(_row)';
  await dropRows(
    sql,
    staged,
    'replaced',
    `${key.isWhole} AND _row NOT IN (SELECT ${newest} FROM ${relation} GROUP BY ${key.values})`,
  );
}

/** Drops the rows that the table has in a newer version, or that a source has sent again from before its start. */
async function dropOutdated(load: Load, key: Assignment[]): Promise<void> {
  const { sql, staged, table, cursor, extraction, isOutdated, resource } = load;
  const loadId = isOutdated ? table.column('_dlt_load_id') : undefined;
  const held = cursor && table.textOf(cursor.field);
  // What a database gives now is the truth, whatever it gave before.
  if (extraction.table || (!held && !loadId)) return;

  const isResent =
    cursor && !('path' in resource) ? `${cursor.isBeforeStart} AND NOT ${isDeleteOf(load) ?? 'false'}` : 'false';
  const stored = await table.read(
    [...key, ...(held?.columns ?? []), ...(loadId ? [loadId] : [])],
    valuesOf(key, staged.root.relation),
  );
  const arrived = arrivedKeys(load, key, `${isResent} AS is_resent`, `${cursor?.ofRow ?? 'NULL'} AS rank`);
  const pairs = await sql.materialise(`SELECT arrived._row, arrived.is_resent, arrived.rank,
      ${cursor && held ? cursor.rank(held.text) : 'NULL'} AS stored_rank,
      ${loadId ? `stored._dlt_load_id > ${quoteText(load.target.loadId)}` : 'false'} AS is_later
    FROM ${arrived} JOIN ${stored} AS stored ON ${sameKey(key)}`);
  const where = (condition: string): string => `_row IN (SELECT _row FROM ${pairs} WHERE ${condition})`;
  // A stored time in the future is a mistake, and must not outrank its correction.
  const isMistake = cursor?.kind === 'time' ? isInFuture(cursor, 'stored_rank', new Date(Date.now() + dayMs)) : 'false';
  const isNewer = `(stored_rank > rank AND NOT ${isMistake}) OR (is_later AND (stored_rank < rank) IS NOT TRUE)`;
  await dropRows(sql, staged, 'replaced', where(isNewer));
  await dropRows(sql, staged, 'alreadyLoaded', where('stored_rank = rank AND is_resent'));
}

/** A deleted key leaves no row to compare a late one with, so the ledger keeps its cursor value. */
async function dropDeletedSince(load: Load): Promise<void> {
  const { sql, staged, cursor } = load;
  if (!cursor) return;
  const newer = `SELECT key, max(${cursor.rank('value')}) AS deleted_at FROM ${await entriesLike(load, 'key')} GROUP BY key`;
  const isOlder = `_row IN (SELECT _row FROM ${staged.root.relation} JOIN (${newer}) ON key = ${entryOf(load).key} WHERE ${cursor.ofRow} < deleted_at)`;
  await dropRows(sql, staged, 'replaced', isOlder);
}

/** Applies the deletes, and leaves on the stage the rows that are to take the place of their keys. */
export async function planUpsert(load: Load, key: StagedKey): Promise<void> {
  const { sql, staged, table, extraction, resource } = load;
  const { relation } = staged.root;
  await keepNewestOfEachKey(load, key);
  if (key.stored && !load.isReload) await dropOutdated(load, key.stored);
  if (key.stored && extraction.changes?.isComplete) {
    await table.deleteIds(`SELECT ${rowId} FROM ${await table.read([table.id, ...key.stored])} AS stored
      ANTI JOIN ${arrivedKeys(load, key.stored)} ON ${sameKey(key.stored)}`);
  }
  const remembersDeletes = Boolean(resource.load_hints?.hard_delete) && load.cursor !== undefined && !extraction.table;
  if (remembersDeletes) {
    await openLedger(load, !load.isReload && table.exists);
    await dropDeletedSince(load);
  }
  const isDelete = isDeleteOf(load);
  if (isDelete === undefined) return;
  const condition = `${isDelete} AND ${key.isWhole}`;
  if (key.stored) await table.delete(valuesOf(key.stored, `${relation} WHERE ${condition}`));
  if (remembersDeletes) await addEntries(load, condition);
  await dropRows(sql, staged, 'deleted', condition);
}

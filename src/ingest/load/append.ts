// Decides which staged rows an append has already, by its ledger and never by the cursor alone.

import { counted } from '../../report/wording.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { StagedCursor } from '../cursor/cursor.ts';
import type { Ledger } from '../resource-state.ts';
import { cursorOf, dispositionOf, primaryKeyOf, type Resource } from '../source-config.ts';
import { dropRows, findField, hasValue, isAmong } from '../stage/staged.ts';
import { rowId } from './destination.ts';
import { addEntries, entriesLike, entryOf, openLedger, removeEntries } from './ledger.ts';
import type { Load } from './load.ts';

/** Files are known by their own content, and `append` that is written out with no cursor takes all that comes. */
export function recognisesRows(resource: Resource): boolean {
  const isUnasked = !resource.load_hints?.write_disposition && !('path' in resource);
  return dispositionOf(resource) === 'append' && (cursorOf(resource) !== undefined || isUnasked);
}

/** A record with a key that comes twice unchanged, as where pages overlap, is one record. */
export async function dropRepeats({ sql, staged, resource }: Load): Promise<void> {
  const key = primaryKeyOf(resource).map((name) => findField(staged.root, name));
  if (key.length === 0 || !key.every((field) => field !== undefined)) return;
  const lastOfEach = `SELECT max(_row) FROM ${staged.root.relation} GROUP BY _hash`;
  await dropRows(sql, staged, 'replaced', `${key.map(hasValue).join(' AND ')} AND _row NOT IN (${lastOfEach})`);
}

/** A reload takes the place of the rows from its lowest cursor on. Older ones, which the source no longer has, stay. */
async function deleteReloadedRange({ staged, table, target }: Load, cursor: StagedCursor): Promise<void> {
  const stored = table.textOf(cursor.field);
  if (!stored) return;
  const loadId = target.ownLoads && table.column('_dlt_load_id');
  const rows = await table.read([table.id, ...stored.columns, ...(loadId ? [loadId] : [])]);
  await table.deleteIds(`SELECT ${rowId} FROM ${rows} AS stored
    WHERE ${cursor.rank(stored.text)} >= (SELECT min(${cursor.ofRow}) FROM ${staged.root.relation})
    ${loadId ? `AND _dlt_load_id IN (FROM ${await target.ownLoads?.()})` : ''}`);
}

/** Below where the ledger starts, a row is taken to be loaded if the table has a row with its cursor value. */
async function dropUnlisted({ sql, staged, table }: Load, cursor: StagedCursor, isUnlisted: string): Promise<void> {
  const [count] = await sql.count(staged.root.relation, [isUnlisted]);
  const stored = table.textOf(cursor.field);
  if (!count || !stored) return;
  // A stored time has no nanoseconds.
  const coarse = (rank: string): string => (cursor.kind === 'time' ? `${rank} // 1000` : rank);
  const values = `SELECT ${coarse(cursor.rank(stored.text))} FROM ${await table.read(stored.columns)} AS stored`;
  await dropRows(sql, staged, 'alreadyLoaded', `${isUnlisted} AND ${coarse(cursor.ofRow)} IN (${values})`);
}

/**
 * An old row that the source has edited without moving its cursor is not a late row. That is so where as many rows of
 * its cursor value and key have gone missing as have come with new content. `matched` has the entries that came again.
 */
async function dropEdited(load: Load, cursor: StagedCursor, matched: string): Promise<void> {
  const { sql, staged, warnings } = load;
  const [late] = await sql.count(staged.root.relation, [cursor.isBeforeStart]);
  if (!late) return;
  const { value, key } = entryOf(load);
  const entries = await entriesLike(load, 'value', cursor.isBeforeStart);
  const arrivals = `(SELECT _row, ${value} AS value, ${key} AS key, count(*) OVER (PARTITION BY ${value}, ${key}) AS n
    FROM ${staged.root.relation} WHERE ${cursor.isBeforeStart})`;
  const missing = `(SELECT value, key, count(*) AS n FROM ${entries} WHERE hash NOT IN (FROM ${matched}) GROUP BY ALL)`;
  const edited = await dropRows(
    sql,
    staged,
    'alreadyLoaded',
    `_row IN (SELECT _row FROM ${arrivals} JOIN ${missing} USING (value, key, n))`,
  );
  if (edited === 0) return;
  const name = cursor.field.path.join('.');
  warnings.push(
    `${counted(edited, 'old row')} changed at the source with the same "${name}". The table keeps the first version`,
  );
}

/** The rows of a new file are new, unless it repeats a stretch of loaded rows, as an export of the last few days does. */
async function holdsOnlyNewRows(load: Load, seen: string): Promise<boolean> {
  const { sql, staged, extraction, resource, cursor, warnings } = load;
  if (extraction.kind !== 'files' || !extraction.areNew || primaryKeyOf(resource).length > 0) return false;
  const repeated = `(SELECT DISTINCT ${entryOf(load).value} FROM ${staged.root.relation} WHERE _hash IN (FROM ${seen}))`;
  const [values] = await sql.count(repeated);
  if (values === 1 && cursor) {
    warnings.push(
      'A new file has rows that equal loaded ones, and they are added. If they are repeats, set a primary_key',
    );
  }
  return values === 1;
}

async function dropLoaded(load: Load, ledger: Ledger): Promise<void> {
  const { sql, staged, cursor, extraction } = load;
  const seen = await sql.materialise(`SELECT hash AS _hash FROM ${await entriesLike(load, 'hash')}`);
  if (ledger.inherited) {
    await sql.run(`INSERT INTO ${seen} SELECT unnest($1::JSON::VARCHAR[][])[2]`, [JSON.stringify(ledger.inherited)]);
  }
  if (await holdsOnlyNewRows(load, seen)) return;
  const repeats = await dropRows(sql, staged, 'alreadyLoaded', isAmong(staged.root.relation, seen));
  if (!cursor && repeats === 0) {
    load.warnings.push(
      `None of the ${counted(staged.rows, 'record')} equals a loaded one. If they are new versions of those, merge them by a primary_key`,
    );
  }
  if (!cursor || (extraction.kind === 'files' && extraction.areNew && repeats === 0)) return;
  await dropEdited(load, cursor, seen);
  if (ledger.from !== undefined)
    await dropUnlisted(load, cursor, `${cursor.ofRow} < ${cursor.rank(quoteText(ledger.from))}`);
}

/** The columns that a database gave the last time, if it now gives others. Then no row has its old hash. */
function formerColumns({ before, extraction }: Load): string[] | undefined {
  const [then, now] = [before.fingerprints?.columns, extraction.fingerprints?.columns];
  return then && now && then.toSorted().join() !== now.toSorted().join() ? then : undefined;
}

/** Leaves on the stage the rows that are to be added, and resolves to the state of the ledger. */
export async function planAppend(load: Load): Promise<Ledger | undefined> {
  const { sql, staged, table, resource, cursor, before, extraction } = load;
  const former = formerColumns(load);
  const isRenewed = load.isReload || former !== undefined;
  if (load.isReload && cursor) await deleteReloadedRange(load, cursor);
  else if (isRenewed && (cursor || !resource.load_hints?.write_disposition)) {
    const fields = staged.root.fields.filter(({ path }) => former?.includes(path.join()) ?? true);
    await table.deleteIds(`SELECT id FROM ${await table.twinsOf(staged, fields)}`);
  }
  if (!recognisesRows(resource)) return undefined;

  await openLedger(load, before.ledger !== undefined && !load.isReload);
  if (isRenewed) return { from: load.isReload ? undefined : before.cursor?.value };
  if (before.ledger) {
    if (staged.rows > 0) await dropLoaded(load, before.ledger);
    return before.ledger;
  }
  // The table was loaded with no ledger, so for once its own rows have to tell.
  if (before.fingerprints && table.exists && !(extraction.kind === 'files' && extraction.areNew)) {
    const twins = await sql.materialise(`SELECT _row FROM ${await table.twinsOf(staged)}`);
    await addEntries(load, `_row IN (FROM ${twins})`);
    await dropRows(sql, staged, 'alreadyLoaded', `_row IN (FROM ${twins})`);
  }
  return { from: before.cursor?.value };
}

/** Lists the rows that were written. A database never sends those below `nextStart` again, so they are forgotten. */
export async function recordAppend(load: Load, ledger: Ledger, nextStart: string | undefined): Promise<Ledger> {
  const { cursor, extraction, staged } = load;
  if (!cursor || nextStart === undefined || !extraction.table?.filtersByCursor) {
    if (staged.rows > 0) await addEntries(load);
    return ledger;
  }
  const start = cursor.rank(quoteText(nextStart));
  await removeEntries(load, `${cursor.rank('value')} < ${start}`);
  await addEntries(load, `${cursor.ofRow} >= ${start}`);
  const [startsLater] = ledger.from
    ? await load.sql.count('(SELECT 1)', [`${cursor.rank(quoteText(ledger.from))} > ${start}`])
    : [];
  return startsLater ? ledger : { ...ledger, from: nextStart };
}

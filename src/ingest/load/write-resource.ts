// The second half of a load: decides about each staged row, checks those that are left, and writes them.

import { TrothError } from '../../support/errors.ts';
import { advanceCursor, stageCursor, startOf } from '../cursor/cursor.ts';
import type { Ledger, ResourceState } from '../resource-state.ts';
import {
  capturesChanges,
  cursorOf,
  dispositionOf,
  keepsHistory,
  primaryKeyOf,
  readsSnapshots,
} from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { keyTypes } from '../stage/convert.ts';
import { dropRows, findField } from '../stage/staged.ts';
import { type Account, assertBalanced } from './account.ts';
import { dropRepeats, planAppend, recordAppend } from './append.ts';
import type { StagedResource } from './extract-resource.ts';
import { dropEarlierRows } from './grown-files.ts';
import { assertSameStrategy, type HistoryPlan, planHistory } from './history.ts';
import { requireKey, stagedKeyOf } from './keys.ts';
import type { Load, LoadTarget } from './load.ts';
import { planUpsert } from './merge.ts';
import { type Assignment, StoredTable, valuesOf } from './stored-table.ts';

export interface Written {
  account: Account;
  /** Rows written, by child table. */
  childRows: Record<string, number>;
  /** To be stored in the same transaction. */
  state: ResourceState;
}

export function newLoadId(): string {
  return `${(Date.now() / 1000).toFixed(3)}${String(process.hrtime.bigint() / 1000n).slice(-3)}`;
}

/** A file that holds only its header is more often a failed export than an empty table. */
async function assertMayEmpty({ staged, table, resource }: Load): Promise<void> {
  const isFile = 'path' in resource || 'url' in resource;
  if (staged.received > 0 || !isFile || resource.load_hints?.allow_empty || !(await table.hasRows())) return;
  throw new TrothError('source-empty', `The file has no rows, so loading it would empty ${table.ref.table}`, {
    hint: 'If that can be right, set load_hints.allow_empty to true.',
  });
}

async function planMerge(load: Load): Promise<HistoryPlan | undefined> {
  const key = await stagedKeyOf(load);
  if (keepsHistory(load.resource)) return planHistory(load, key);
  if (key) await planUpsert(load, key);
  return undefined;
}

async function insertRows(load: Load, history: HistoryPlan | undefined): Promise<Record<string, number>> {
  const { sql, staged, resource, target, table } = load;
  const { destination, schema } = target;
  const keyFields = primaryKeyOf(resource).flatMap((name) => findField(staged.root, name) ?? []);
  const types = await keyTypes(sql, staged.root.relation, keyFields);
  const { root, children } = await target.layOut(
    load,
    new Map(keyFields.map((field, index) => [field, types[index] ?? 'VARCHAR'])),
  );
  const disposition = dispositionOf(resource);
  const key: Assignment[] = disposition === 'merge' && staged.rows > 0 ? await requireKey(load, root) : [];
  const tables = [{ ...root, columns: [...root.columns, ...((await history?.apply()) ?? [])] }, ...children];

  await sql.makeRoomFor(
    tables.reduce((sum, { name, columns }) => sum + Math.max(columns.length, table.catalog.get(name)?.size ?? 0), 0),
  );
  for (const { name, columns } of tables) await destination.ensureColumns({ schema, table: name }, columns);
  if (disposition === 'replace' && !load.isOutdated) await table.delete();
  else if (key.length > 0 && !history) await table.delete(valuesOf(key, root.relation));
  const written: Record<string, number> = {};
  for (const { name, columns, relation } of tables) {
    written[name] = await destination.insert({ schema, table: name }, valuesOf(columns, relation));
  }
  return written;
}

/** Whether a later load has read everything that this old one has, deletes included. */
function isCoveredByLaterLoad({ resource, extraction }: Load): boolean {
  if (readsSnapshots(resource) || capturesChanges(resource)) return true;
  if (!resource.load_hints?.hard_delete) return false;
  if (extraction.fingerprints?.columns) return true;
  // The ledger has the cursor value of each delete.
  if (cursorOf(resource)) return false;
  throw new TrothError(
    'replay-refused',
    'With no cursor, nothing says which rows of this load have been deleted since',
    {
      hint: 'Add --force-reload to load them all the same.',
    },
  );
}

/** A replay of an old load leaves what the later one knew of the source, but for files that it has appended. */
function marksAfter({ before, extraction, resource, target }: Load, isReplay: boolean): ResourceState {
  const isLatest = !isReplay || (before.loadId ?? '') <= target.loadId;
  const isAppendedFile = dispositionOf(resource) === 'append' && 'path' in resource;
  const fingerprints = (isLatest || isAppendedFile ? extraction.fingerprints : undefined) ?? before.fingerprints;
  const slots = [before.fingerprints?.replication?.slot, before.unusedSlot];
  const unusedSlot = slots.find((name) => name !== undefined && name !== fingerprints?.replication?.slot);
  return { loadId: isLatest ? target.loadId : before.loadId, fingerprints, unusedSlot };
}

/** Writes within the caller's transaction, which must not commit if this throws. */
export async function writeResource(
  sql: SqlSession,
  extracted: StagedResource,
  target: LoadTarget,
  warnings: string[],
): Promise<Written> {
  const { resource, extraction, staged, earlier, before, isReload } = extracted;
  const { destination, loadId } = target;
  await target.conform?.(staged);
  const catalog = await destination.readCatalog(target.schema);
  const table = new StoredTable(sql, destination, target, catalog, before.columns?.[target.table]);
  const extractedAt = new Date(Number(loadId) * 1000);
  const isOutdated = extracted.isReplay && !isReload && (before.loadId ?? '') > loadId;
  const load: Load = {
    sql,
    resource,
    extraction,
    staged,
    target,
    table,
    before,
    cursor: undefined,
    extractedAt,
    isReload,
    isOutdated,
    warnings,
  };
  const [config, disposition] = [cursorOf(resource), dispositionOf(resource)];
  warnings.push(...staged.notes);
  assertSameStrategy(load);
  if (readsSnapshots(resource) && !isOutdated) await assertMayEmpty(load);

  if (earlier) await dropEarlierRows(load, earlier);
  const isSuperseded = isOutdated && isCoveredByLaterLoad(load);
  if (isSuperseded) await dropRows(sql, staged, 'replaced', 'true');
  if (config && staged.rows > 0) load.cursor = await stageCursor(sql, staged, config, before.cursor);
  const open = extraction.table?.openTransactions;
  const cursor =
    config &&
    (await advanceCursor(sql, staged, config, { cursor: load.cursor, before: before.cursor, open, now: new Date() }));

  let [ledger, history]: [Ledger?, HistoryPlan?] = [];
  if (disposition === 'merge') history = isSuperseded ? undefined : await planMerge(load);
  else await dropRepeats(load);
  if (disposition === 'append') ledger = await planAppend(load);
  if (staged.rows > 0 || (disposition === 'replace' && !isOutdated)) await target.gate?.(load);

  const { [target.table]: loaded = 0, ...childRows } = await insertRows(load, history);
  ledger &&= await recordAppend(
    load,
    ledger,
    cursor?.open?.[0]?.[1] === null ? undefined : startOf(config, cursor, new Date()),
  );
  const account = { extracted: staged.received, loaded, ...staged.dropped };
  assertBalanced(account);
  return { account, childRows, state: { ...before, ...marksAfter(load, extracted.isReplay), cursor, ledger } };
}

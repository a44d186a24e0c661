// Reads and writes incidents. Whoever changes one holds its contract's lock.

import type { Selectable } from 'kysely';
import type { Db } from '../../store/open-store.ts';
import type { Tables } from '../../store/tables.ts';
import { TrothError } from '../../support/errors.ts';
import { searchLine } from '../search.ts';
import { type Incident, incidentKey, type Subject } from './incident.ts';

export type StoredIncident = Incident & { id: number };

export function incidentOf({ tenant_id: _, checks, ...row }: Selectable<Tables['incidents']>): StoredIncident {
  return { ...row, checks: JSON.parse(checks), events: [] };
}

export const incidentNotFound = (id: number): TrothError =>
  new TrothError('incident-not-found', `There is no incident ${incidentKey(id)}`);

/** Makes the contracts' rows if they have none, and has other transactions on them wait for this one. */
export async function lockContracts(transaction: Db, names: string[]): Promise<void> {
  // In one order, so that two servers' transactions cannot wait for each other.
  const rows = [...new Set(names)].sort().map((name) => ({ name, search_text: searchLine('NAME', name) }));
  await transaction
    .insertInto('contracts')
    .values(rows)
    // PostgreSQL locks the row even though the update never applies.
    .onConflict((conflict) =>
      conflict.columns(['tenant_id', 'name']).doUpdateSet({ name: '' }).where('contracts.name', 'is', null),
    )
    .execute();
}

/** `db` is a tenant's handle, or a transaction on one. */
export function withContractLock<Result>(db: Db, name: string, work: (locked: Db) => Promise<Result>): Promise<Result> {
  const lockAndWork = async (transaction: Db): Promise<Result> => {
    await lockContracts(transaction, [name]);
    return work(transaction);
  };
  return db.isTransaction ? lockAndWork(db) : db.transaction().execute(lockAndWork);
}

export function selectOfSubject(db: Db, { contract, server, major }: Subject) {
  return db
    .selectFrom('incidents')
    .where('contract_name', '=', contract)
    .where('server', '=', server)
    .where('major', major === null ? 'is' : '=', major);
}

export async function latestIncident(db: Db, subject: Subject): Promise<StoredIncident | undefined> {
  const row = await selectOfSubject(db, subject).selectAll().orderBy('id', 'desc').limit(1).executeTakeFirst();
  return row && incidentOf(row);
}

export async function readOpenIncidents(db: Db, contracts: string[]): Promise<StoredIncident[]> {
  const open = db.selectFrom('incidents').selectAll().where('resolved_at', 'is', null);
  return (await open.where('contract_name', 'in', contracts).execute()).map(incidentOf);
}

export async function readIncident(db: Db, id: number): Promise<StoredIncident> {
  const row = await db.selectFrom('incidents').selectAll().where('id', '=', id).executeTakeFirst();
  if (!row) throw incidentNotFound(id);
  return incidentOf(row);
}

export async function saveIncident(locked: Db, incident: Incident): Promise<number> {
  const { id: known, events, checks, ...fields } = incident;
  const row = { ...fields, checks: JSON.stringify(checks) };
  const write =
    known === undefined
      ? locked.insertInto('incidents').values(row).returning('id')
      : locked.updateTable('incidents').set(row).where('id', '=', known).returning('id');
  const { id } = await write.executeTakeFirstOrThrow();
  if (events.length > 0) {
    const rows = events.map((event) => ({ actor: null, run_id: null, ...event, incident_id: id }));
    await locked.insertInto('incident_events').values(rows).execute();
  }
  incident.id = id;
  incident.events = [];
  return id;
}

/** Reads an incident under its contract's lock, and stores what `change` makes of it. */
export async function changeIncident<Result>(
  db: Db,
  id: number,
  change: (incident: StoredIncident, locked: Db) => Result | Promise<Result>,
): Promise<Result> {
  const found = await db.selectFrom('incidents').select('contract_name').where('id', '=', id).executeTakeFirst();
  if (!found) throw incidentNotFound(id);
  return withContractLock(db, found.contract_name, async (locked) => {
    const incident = await readIncident(locked, id);
    const result = await change(incident, locked);
    await saveIncident(locked, incident);
    return result;
  });
}

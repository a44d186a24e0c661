// Clears the failures of checks that a newly published version no longer has.

import { planTable } from '../../checks/plan.ts';
import type { CheckHead } from '../../checks/planned-check.ts';
import { type Contract, storedName } from '../../contract/model.ts';
import type { Db } from '../../store/open-store.ts';
import { findVersion, readStored } from '../versions.ts';
import { clearChecks, type FailingCheck, isFailing, listChecks, summarise } from './incident.ts';
import { readOpenIncidents, saveIncident } from './incident-store.ts';
import { latenessType } from './observation.ts';

/** The one check of a column's type goes by three names, by how the column is stored. */
const familyOf = ({ type, field }: Pick<CheckHead, 'type' | 'field'>): string =>
  `${type.replace(/^field_(physical|nested)_type$/, 'field_type')} ${field ?? ''}`;

/** The names of a table's checks by family, or nothing if the contract has no such table. */
function checkNames(contract: Contract, model: string): Map<string, string[]> | undefined {
  const table = contract.tables.find((own) => storedName(own) === model);
  if (!table) return undefined;
  const names = new Map<string, string[]>();
  for (const { head } of planTable(table, { columns: [] }, new Date(), contract.tables)) {
    names.set(familyOf(head), [...(names.get(familyOf(head)) ?? []), head.name]);
  }
  return names;
}

/**
 * Keys are numbered within a family, and shift when a rule is removed, so rules are told apart by name. One that
 * may only have been reworded or loosened stays until a run has tested it.
 */
function isDropped(check: FailingCheck, before: Map<string, string[]>, after: Map<string, string[]>): boolean {
  const [had = [], has = []] = [before.get(familyOf(check)), after.get(familyOf(check))];
  return has.length < had.length && has.every((name) => name !== check.name && had.includes(name));
}

/** `contract` has just become current, in a transaction that holds its lock. */
export async function clearDroppedChecks(locked: Db, contract: Contract, actor: string): Promise<void> {
  const versions = new Map<string, Contract | undefined>();
  const plans = new Map<string, Map<string, string[]> | undefined>();
  const planOf = (version: Contract, model: string): Map<string, string[]> | undefined => {
    const key = JSON.stringify([version.version, model]);
    if (!plans.has(key)) plans.set(key, checkNames(version, model));
    return plans.get(key);
  };

  async function isGone(check: FailingCheck, server: string): Promise<boolean> {
    if (check.type === latenessType) return contract.expectedRunSeconds === undefined;
    const version = check.scopes.at(-1)?.version ?? '';
    if (!versions.has(version)) {
      const stored = await findVersion(locked, contract.id, version);
      versions.set(version, stored && readStored(stored));
    }
    const earlier = versions.get(version);
    if (!earlier) return false;
    const hasServer = ({ servers }: Contract): boolean => servers.some(({ name }) => name === server);
    if (hasServer(earlier) && !hasServer(contract)) return true;
    if (check.model === null) return false;
    const [before, after] = [planOf(earlier, check.model), planOf(contract, check.model)];
    return before !== undefined && (after === undefined || isDropped(check, before, after));
  }

  for (const incident of await readOpenIncidents(locked, [contract.id])) {
    // A product's failed partition is still unpublished, whatever its next version checks.
    if (incident.major !== null) continue;
    const dropped: FailingCheck[] = [];
    for (const check of incident.checks.filter(isFailing))
      if (await isGone(check, incident.server)) dropped.push(check);
    if (dropped.length === 0) continue;
    clearChecks(dropped);
    const event = { at: Date.now(), actor, text: `Version ${contract.version} no longer has: ${listChecks(dropped)}` };
    if (incident.checks.some(isFailing)) incident.events.push({ ...event, kind: 'cleared' });
    summarise(incident, 'published', event);
    await saveIncident(locked, incident);
  }
}

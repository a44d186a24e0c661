// The gate: checks the rows that a load would write against a contract.

import { existsSync } from 'node:fs';
import type { History } from '../../checks/history.ts';
import { resultOf } from '../../checks/outcome.ts';
import type { Run } from '../../checks/run.ts';
import type { Contract } from '../../contract/model.ts';
import { loadContract } from '../../contract-files/load-contract.ts';
import { counted, describeProblem } from '../../report/wording.ts';
import type { RunOptions } from '../../run/options.ts';
import { runContract } from '../../run/run-contract.ts';
import { RegistryLink } from '../../sdk/registry-link.ts';
import { reportRun } from '../../sdk/test-and-report.ts';
import { candidatePaths } from '../../storage/local-files.ts';
import { isRemote } from '../../storage/object-store.ts';
import { TrothError } from '../../support/errors.ts';
import type { ExtractOptions } from '../extract/extraction.ts';
import type { Load } from '../load/load.ts';
import { flatName, snakeCase } from '../naming.ts';
import { dispositionOf, keepsHistory, type Resource } from '../source-config.ts';
import { bronzeNameOf, type CheckedTables, exportForChecking, exportLoaded, topTableOf } from './checked-rows.ts';
import { quarantine } from './quarantine.ts';
import { checkTableKeys, withoutKeys } from './table-keys.ts';

/** Checks staged rows, and throws when the load must not go on. */
export type Gate = (load: Load, onVerdict: (run: Run) => void) => Promise<void>;

export interface GateOptions extends ExtractOptions {
  /** Set for a deployed pipeline, which has its contracts with it, and records and alerts on its run as a whole. */
  deployment?: { contracts: Map<string, Contract>; history: History } | undefined;
}

const mostListed = 10;

function listed(run: Run, result: 'failed' | 'error' | 'warning'): string {
  const checks = run.checks.filter((check) => check.result === result);
  const lines = checks.slice(0, mostListed).map((check) => `\n  ${describeProblem(check)}`);
  return lines.join('') + (checks.length > mostListed ? `\n  and ${checks.length - mostListed} more` : '');
}

function matchTables(
  contract: Contract,
  { staged, warnings, target: { table }, table: { catalog } }: Load,
): CheckedTables {
  const top = topTableOf(contract, table);
  const matched: CheckedTables = new Map([[top, { name: table, table: staged.root }]]);
  for (const declared of contract.tables.filter((other) => other !== top)) {
    const name = bronzeNameOf(declared);
    const child = staged.children.find(({ path }) => `${table}__${flatName(path)}` === name);
    if (child) matched.set(declared, { name, table: child });
    else if (name.startsWith(`${table}__`) && !catalog.has(name)) {
      warnings.push(`The contract's table ${declared.name} was not checked, since no record has had such a list`);
    }
  }
  return matched;
}

/** A table that a rule only refers to, such as a foreign key's, is read from the warehouse. */
function readingFrom(load: Load, matched: CheckedTables, options: ExtractOptions): RunOptions {
  const { scratch, settings, signal } = options;
  const read: NonNullable<RunOptions['reader']>['read'] = (declared) => {
    const found = matched.get(declared);
    return found
      ? exportForChecking(load.sql, load.staged, found.table, declared, load.table.catalog.get(found.name), scratch)
      : exportLoaded(load, declared, scratch);
  };
  return { reader: { read }, selection: { tables: [...matched.keys()].map(({ name }) => name) }, settings, signal };
}

/** Loads a resource's contract, so that a mistake in it stops the run before anything is fetched. */
export async function openGate(resource: Resource, options: GateOptions): Promise<Gate> {
  const { settings, signal, scratch, deployment } = options;
  const written = resource.contract ?? '';
  const location = isRemote(written)
    ? written
    : (candidatePaths(written, options.baseFolders).find(existsSync) ?? written);
  const loaded = deployment?.contracts.get(written) ?? (await loadContract(location, { settings, signal }));
  const contract = keepsHistory(resource) ? withoutKeys(loaded) : loaded;
  topTableOf(contract, snakeCase(resource.name));
  const onBreach = resource.on_breach ?? contract.onBreach ?? 'fail';
  const breach = (run: Run): string => `The staged rows break the contract ${contract.id}:${listed(run, 'failed')}`;
  const enforce = (run: Run, toleratesBreach: boolean): void => {
    if (listed(run, 'failed') && !toleratesBreach) throw new TrothError('contract-breached', breach(run));
    if (!listed(run, 'error')) return;
    throw new TrothError(
      'contract-unchecked',
      `The contract ${contract.id} could not be checked:${listed(run, 'error')}`,
    );
  };

  return async (load, onVerdict) => {
    const { staged, target, warnings } = load;
    const matched = matchTables(contract, load);
    const reading = readingFrom(load, matched, options);
    const folder = onBreach === 'quarantine' ? scratch.newPath() : undefined;
    const registry = new RegistryLink({ settings });
    const history = deployment?.history ?? registry.history(contract.id, { server: contract.servers[0]?.name });
    try {
      const tested = await runContract(contract, { ...reading, history, quarantine: folder });
      const keys = await checkTableKeys(load, topTableOf(contract, target.table));
      const checks = [...tested.checks, ...keys.checks];
      const whole = { ...tested, server: contract.servers[0]?.name ?? null, checks, result: resultOf(checks) };
      const reporting = { settings, registry, notify: true, location: `${target.schema}.${target.table}` };
      const run = deployment ? whole : await reportRun(loaded, whole, reporting);
      onVerdict(run);
      warnings.push(...run.logs.filter(({ level }) => level === 'ERROR').map(({ message }) => message));
      if (listed(run, 'warning')) warnings.push(`The contract ${contract.id} warns:${listed(run, 'warning')}`);
      enforce(run, onBreach !== 'fail');
      if (!listed(run, 'failed')) return;
      warnings.push(breach(run));
      if (folder === undefined) return;

      const quarantined = await quarantine(load, matched, folder, keys.rejections);
      enforce(run, quarantined > 0 && (staged.rows > 0 || dispositionOf(resource) !== 'replace'));
      // A rule about the whole table blames no row, and may be broken still, or only now.
      if (staged.rows > 0) enforce(await runContract(contract, { ...reading, history }), false);
      warnings.push(`${counted(quarantined, 'row')} went to ${target.quarantineName}`);
    } finally {
      await registry.close();
    }
  };
}

// Finds the tables that foreign keys and SQL rules reach.

import { dirname, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Fields } from '../checks/shape.ts';
import { serverNamed } from '../contract/choose-server.ts';
import { findNamed } from '../contract/columns.ts';
import { type Contract, formatPath, storedName, type Table } from '../contract/model.ts';
import type { ForeignKeyTarget, ReconcileTarget } from '../contract/rules.ts';
import { type RuleBody, withoutModifiers } from '../contract/rules.ts';
import { loadContract } from '../contract-files/load-contract.ts';
import type { Dataset, MeasureOptions } from '../sql/source.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';
import { type Home, readsFiles } from './open-source.ts';
import type { RunOptions } from './options.ts';
import type { Remote, Remotes } from './other-servers.ts';

export type Attempt<Result> = { value: Result } | { error: unknown };

export async function attempt<Result>(work: () => Promise<Result>): Promise<Attempt<Result>> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error };
  }
}

export function unwrap<Result>(outcome: Attempt<Result> | undefined): Result {
  if (outcome && 'value' in outcome) return outcome.value;
  throw outcome?.error;
}

/** The tables that the checked ones reach through foreign keys and SQL rules. */
export interface Related {
  tables: Table[];
  /** For those that belong to other contracts. */
  homes: Map<Table, Home>;
  targets: Map<ForeignKeyTarget, Attempt<Table>>;
  /** Those on other servers. */
  remotes: Remotes;
  /** The checked tables that have a rule among `remotes`. */
  spanning: Set<Table>;
}

async function otherHome(reference: string, { contract, server }: Home, options: RunOptions): Promise<Home> {
  const { location: from, fetched } = contract.origin;
  const location = isRemote(reference)
    ? reference
    : isRemote(from)
      ? new URL(reference, from).href
      : resolve(dirname(from), reference);
  if (fetched && !isRemote(location))
    throw new TrothError('reference-refused', `A fetched contract cannot refer to the local file ${reference}`);
  const other = await loadContract(location, { settings: options.settings, signal: options.signal, trusted: !fetched });
  return { contract: other, server: other.servers.find(({ name }) => name === server?.name) ?? other.servers[0] };
}

/** An undeclared table is still there to be read, and so are its key columns. */
function tableIn(contract: Contract, target: ForeignKeyTarget): Table {
  const columns = target.columns.map(([name = '']) => ({ name, tags: [] }));
  const standIn: Table = {
    name: target.table,
    tags: [],
    columns,
    primaryKey: [],
    forbidsExtraColumns: false,
    matching: 'standard',
    rules: [],
  };
  return contract.tables.find(({ id }) => id === target.table) ?? findNamed(contract.tables, target.table) ?? standIn;
}

const sqlOf = (rule: RuleBody): string | undefined =>
  rule.kind === 'sql'
    ? [rule.query, ...(rule.arguments ?? []).map(({ value }) => value)].join(' ')
    : rule.kind === 'predicate'
      ? rule.sql
      : undefined;

/** Whoever hands over the rows of a fetched contract has not agreed to its servers being read. */
function namedHome(name: string, { contract }: Home, { data, reader, source }: RunOptions): Home {
  if (contract.origin.fetched && (reader || source || (data !== undefined && typeof data !== 'string'))) {
    throw new TrothError('reference-refused', `A fetched contract cannot read its server "${name}" in this run`);
  }
  return { contract, server: serverNamed(contract, name) };
}

const isUnderTest = ({ contract, server }: Home, home: Home, { data, reader }: RunOptions): boolean =>
  contract === home.contract && server === home.server && data === undefined && !reader;

/** Whether the run's own source can open the table, and so join it with those under test. */
function isWithinReach(owner: Home, home: Home, isNamed: boolean, options: RunOptions): boolean {
  if (isNamed) return isUnderTest(owner, home, options);
  if (owner === home) return true;
  if (readsFiles(home.server, options)) return readsFiles(owner.server, { reader: options.reader });
  return owner.server?.type === home.server?.type && isDeepStrictEqual(owner.server?.options, home.server?.options);
}

function assertFindable(table: Table, { contract, server }: Home, options: RunOptions): void {
  const paths = JSON.stringify([typeof options.data === 'string' && options.data, server?.options]);
  const hasOnePath = readsFiles(server, options) && !options.reader && !/\{(model|object|table)\}/.test(paths);
  if (!contract.tables.includes(table) && hasOnePath)
    throw new TrothError(
      'reference-unknown',
      `The contract does not declare ${table.name}, so its data cannot be found`,
    );
}

function twinOf(table: Table, target: ReconcileTarget, home: Home, options: RunOptions): Remote | undefined {
  const owner = namedHome(target.server, home, options);
  if (target.table === undefined) return isUnderTest(owner, home, options) ? undefined : { home: owner, table };
  const { physicalName: _, ...unnamed } = table;
  return { home: owner, table: { ...unnamed, name: target.table } };
}

export async function findRelated(checked: Table[], home: Home, options: RunOptions): Promise<Related> {
  const related: Related = {
    tables: [],
    homes: new Map(),
    targets: new Map(),
    remotes: new Map(),
    spanning: new Set(),
  };
  const rules = options.metadataOnly ? [] : checked.flatMap((table) => table.rules);
  const others = new Map<string, Promise<Home>>();
  const findParent = async (target: ForeignKeyTarget, child: Table): Promise<Table> => {
    if (target.contract !== undefined && !others.has(target.contract))
      others.set(target.contract, otherHome(target.contract, home, options));
    const usual = (await others.get(target.contract ?? '')) ?? home;
    const owner = target.server === undefined ? usual : namedHome(target.server, usual, options);
    const table = tableIn(owner.contract, target);
    if (!isWithinReach(owner, home, target.server !== undefined, options)) {
      assertFindable(table, owner, {});
      if (owner.server) namedHome(owner.server.name, owner, options);
      related.remotes.set(target, () => ({ home: owner, table }));
      related.spanning.add(child);
      return table;
    }
    assertFindable(table, owner, options);
    if (owner.contract !== home.contract) related.homes.set(table, owner);
    related.tables.push(table);
    return table;
  };
  for (const table of options.metadataOnly ? [] : checked) {
    for (const rule of table.rules.map(withoutModifiers)) {
      if (rule.kind === 'foreignKey')
        related.targets.set(rule.target, await attempt(() => findParent(rule.target, table)));
      if (rule.kind !== 'reconcile') continue;
      related.remotes.set(rule.target, () => twinOf(table, rule.target, home, options));
      related.spanning.add(table);
    }
  }
  const sql = rules
    .flatMap((rule) => (rule.kind === 'modified' ? [rule.where, sqlOf(rule.rule)] : sqlOf(rule)))
    .join(' ')
    .toLowerCase();
  const mentioned = (table: Table): boolean =>
    [table.name, storedName(table)].some((name) => sql.includes(name.toLowerCase()));
  related.tables.push(...home.contract.tables.filter(mentioned));
  return related;
}

export function targetLookUp(
  { targets, remotes }: Related,
  datasets: ReadonlyMap<Table, Attempt<Dataset>>,
): MeasureOptions['lookUp'] {
  return (target) => {
    if (remotes.has(target))
      throw new TrothError('not-supported', 'The rows that break a foreign key to another server cannot be set aside');
    const table = unwrap(targets.get(target));
    const dataset = unwrap(datasets.get(table));
    const stored = new Fields(table, dataset.shape);
    const fields = target.columns.map((path) => {
      const field = stored.find(path);
      if (!field) throw new TrothError('reference-unknown', `${table.name} has no column ${formatPath(path)}`);
      return field;
    });
    return { dataset, fields };
  };
}

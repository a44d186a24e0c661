// Finds the tables that foreign keys and SQL rules reach.

import { dirname, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Fields } from '../checks/shape.ts';
import { findNamed } from '../contract/columns.ts';
import { type Contract, formatPath, storedName, type Table } from '../contract/model.ts';
import type { ForeignKeyTarget } from '../contract/rules.ts';
import { type RuleBody, withoutModifiers } from '../contract/rules.ts';
import { loadContract } from '../contract-files/load-contract.ts';
import type { Dataset, MeasureOptions } from '../sql/source.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';
import { type Home, readsFiles } from './open-source.ts';
import type { RunOptions } from './options.ts';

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
  const otherServer = other.servers.find(({ name }) => name === server?.name) ?? other.servers[0];
  const isSameDatabase = otherServer?.type === server?.type && isDeepStrictEqual(otherServer?.options, server?.options);
  if (!readsFiles(server, options) && !isSameDatabase) {
    throw new TrothError('not-supported', `${reference} is on another server, and a foreign key is checked within one`);
  }
  return { contract: other, server: otherServer };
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
  rule.kind === 'sql' ? rule.query : rule.kind === 'predicate' ? rule.sql : undefined;

export async function findRelated(checked: Table[], home: Home, options: RunOptions): Promise<Related> {
  const related: Related = { tables: [], homes: new Map(), targets: new Map() };
  const rules = options.metadataOnly ? [] : checked.flatMap((table) => table.rules);
  const others = new Map<string, Promise<Home>>();
  for (const rule of rules.map(withoutModifiers)) {
    if (rule.kind !== 'foreignKey') continue;
    const { target } = rule;
    const find = async (): Promise<Table> => {
      if (target.contract !== undefined && !others.has(target.contract))
        others.set(target.contract, otherHome(target.contract, home, options));
      const owner = (await others.get(target.contract ?? '')) ?? home;
      const table = tableIn(owner.contract, target);
      const hasOnePath =
        readsFiles(owner.server, options) &&
        !options.reader &&
        !/\{(model|object|table)\}/.test(
          JSON.stringify(
            [options.data, owner.server?.options].filter(
              (part) => typeof part === 'string' || part === owner.server?.options,
            ),
          ),
        );
      if (!owner.contract.tables.includes(table) && hasOnePath) {
        throw new TrothError(
          'reference-unknown',
          `The contract does not declare ${target.table}, so its data cannot be found`,
        );
      }
      if (owner !== home) related.homes.set(table, owner);
      related.tables.push(table);
      return table;
    };
    related.targets.set(target, await attempt(find));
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
  { targets }: Related,
  datasets: ReadonlyMap<Table, Attempt<Dataset>>,
): MeasureOptions['lookUp'] {
  return (target) => {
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

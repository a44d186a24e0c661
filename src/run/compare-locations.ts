// Compares two tables that have no contract, by making one with a `reconcile` rule.

import type { Run } from '../checks/run.ts';
import type { StoredColumn } from '../checks/shape.ts';
import { Settings } from '../config/settings.ts';
import { logicalTypeOf } from '../contract/declared-type.ts';
import type { Column, Server, Table } from '../contract/model.ts';
import type { ReconcileBy } from '../contract/rules.ts';
import { draftColumn, draftContract, draftRule, draftTable, none } from '../convert/draft.ts';
import { TrothError } from '../support/errors.ts';
import { findByName } from '../support/names.ts';
import { didYouMean } from '../support/suggest.ts';
import { openSource } from './open-source.ts';
import type { RunOptions } from './options.ts';
import { runContract } from './run-contract.ts';
import { pinnedTo, serverAt } from './server-at.ts';

export interface CompareOptions
  extends Pick<RunOptions, 'filter' | 'samples' | 'settings' | 'signal' | 'memoryLimit' | 'reconcile'> {
  /** For the locations that are databases. */
  table?: string | undefined;
  targetTable?: string | undefined;
  /** The default is the primary key of either table, or else none. */
  key?: string[] | undefined;
  columns?: string[] | undefined;
  exclude?: string[] | undefined;
  by?: ReconcileBy | undefined;
}

interface Outline {
  name: string;
  columns: StoredColumn[];
  primaryKey: string[] | undefined;
}

async function outlineOf(server: Server, named: string | undefined, options: CompareOptions): Promise<Outline> {
  const { settings, signal } = options;
  const contract = draftContract('compare', { servers: [server] });
  const source = await openSource({ contract, server }, new Map(), { settings, signal, metadataOnly: true });
  try {
    const { catalog } = source;
    const names = named === undefined ? ((await catalog?.tableNames()) ?? [server.name]) : [named];
    const [name] = names;
    if (name === undefined || names.length > 1) {
      throw new TrothError('usage', `Name the table of the ${server.name} with --table`, {
        hint: `It has ${names.slice(0, 30).join(', ') || 'none that this account may read'}.`,
      });
    }
    const { shape, keys } = await source.open(draftTable(name));
    const primaryKey = options.key ? undefined : (await keys?.())?.find(({ kind }) => kind === 'primary')?.columns;
    return { name, columns: shape.columns, primaryKey };
  } finally {
    await source.close();
  }
}

/** A text file's column is read as the type that the other table stores. */
function declared(name: string, stored: (StoredColumn | undefined)[], isSummed: boolean): Column {
  const typed = stored.find((column) => column && !column.readByValue)?.type;
  if (!stored.some((column) => column?.readByValue)) return draftColumn(name);
  const logicalType = typed ? logicalTypeOf(typed) : isSummed ? 'number' : undefined;
  if (!logicalType || ['string', 'object', 'array', 'map'].includes(logicalType)) return draftColumn(name);
  const { precision, scale, bits = 32, unsigned } = typed ?? {};
  if (logicalType === 'integer' && bits + Number(unsigned ?? 0) > 64)
    return draftColumn(name, { logicalType, precision: 38 });
  return draftColumn(name, { logicalType, precision, scale });
}

function tableFor(source: Outline, target: Outline, options: CompareOptions): Table {
  const { by = 'rows', columns: chosen, exclude = [] } = options;
  const all = [...target.columns, ...source.columns.filter(({ name }) => !findByName(target.columns, name))];
  const named = (name: string): string => {
    const found = findByName(all, name);
    if (found) return found.name;
    const names = all.map((column) => column.name);
    throw new TrothError('usage', `Neither table has a column ${name}`, { hint: didYouMean(name, names) });
  };
  const key = by === 'rows' ? (options.key ?? target.primaryKey ?? source.primaryKey ?? []).map(named) : [];
  const excluded = exclude.map(named);
  const names = (chosen ?? all.map(({ name }) => name)).map(named).filter((name) => !excluded.includes(name));
  const columns = [...new Set([...key, ...(by === 'rowCount' ? [] : names)])].map((name) =>
    declared(
      name,
      [source, target].map((side) => findByName(side.columns, name)),
      by === 'sums' && chosen !== undefined,
    ),
  );
  const other = {
    server: 'source',
    ...(source.name !== 'source' && source.name !== target.name && { table: source.name }),
  };
  const rule = draftRule({ kind: 'reconcile', target: other, by, key, threshold: none, unit: 'rows' });
  return draftTable(target.name, { columns, rules: [rule] });
}

/** Tests that the table at `target` is a copy of the one at `source`. Each is a path, a URL or a connection string. */
export async function compareLocations(source: string, target: string, given: CompareOptions = {}): Promise<Run> {
  const [theirs, ours] = [serverAt(source), { ...serverAt(target), name: 'target' }];
  const settings = pinnedTo(ours, pinnedTo(theirs, given.settings ?? Settings.fromEnvironment()));
  const options = { ...given, settings };
  const sourceOutline = await outlineOf(theirs, options.table, options);
  const targetOutline = await outlineOf(ours, options.targetTable ?? options.table, options);
  const table = tableFor(sourceOutline, targetOutline, options);
  const contract = draftContract('comparison', { version: '', servers: [ours, theirs], tables: [table] });
  const { contractLocation: _, ...run } = await runContract(contract, { ...options, server: ours.name });
  return run;
}

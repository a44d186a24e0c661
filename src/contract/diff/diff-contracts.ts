// The differ: the changes to what a contract promises.

import { findDeclared } from '../columns.ts';
import { type Contract, storedName, type Table } from '../model.ts';
import { type Change, change } from './change.ts';
import { compareGuarantees } from './compare-guarantees.ts';
import { withConsumers } from './consumers.ts';
import { diffTables } from './diff-tables.ts';
import { ruleGuarantees } from './rule-guarantees.ts';

export type { Change } from './change.ts';

const sections = [
  'schema',
  'foreign_keys',
  'volume',
  'freshness',
  'retention',
  'quality',
  'business_rules',
  'service_levels',
];

function inReportOrder(changes: Change[]): Change[] {
  const rank = ({ path }: Change): number => sections.indexOf(path.slice(0, path.indexOf('.')));
  return changes.sort((a, b) => rank(a) - rank(b) || Number(a.path > b.path) - Number(a.path < b.path));
}

const noTable: Table = {
  name: '',
  tags: [],
  columns: [],
  primaryKey: [],
  forbidsExtraColumns: false,
  matching: 'standard',
  rules: [],
};

/** Every change that a consumer of `old` would notice in `next`. Loosening a guarantee is breaking; so is doubt. */
export function diffContracts(old: Contract, next: Contract): Change[] {
  const akadSides = [old, next].filter(({ origin }) => origin.format === 'akad').length;
  // Akad gives each key a verdict of its own, so between two such files nothing counts as moved.
  const followsMoves = akadSides < 2;
  // An Akad table takes the contract's name, which is not compared.
  const isUnnamed = akadSides > 0 && old.tables.length === 1 && next.tables.length === 1;
  const unmatched = new Map(next.tables.map((table) => [table.name, table]));
  const tablePath = ({ name }: Table): string => `tables.${name}`;

  const changes = old.tables.flatMap((table) => {
    const successor = isUnnamed ? next.tables[0] : findDeclared(next.tables, table.name);
    if (!successor) return [change('removed', true, tablePath(table), 'table removed', table.place)];
    unmatched.delete(successor.name);
    const prefix = old.tables.length > 1 ? `${tablePath(table)}.` : '';
    const inner = inReportOrder(diffTables(table, successor, followsMoves)).map((one) => ({
      ...one,
      path: prefix + one.path,
    }));
    if (akadSides > 0 || storedName(table) === storedName(successor)) return inner;
    const message = `physical name changed from ${storedName(table)} to ${storedName(successor)}`;
    return [change('changed', true, `${tablePath(table)}.physical_name`, message, successor.place), ...inner];
  });
  const added = Array.from(unmatched.values(), (table) =>
    change('added', false, tablePath(table), 'table added', table.place),
  );
  const [before = [], after = []] = [old, next].map(({ rules }) =>
    rules.flatMap((rule) => ruleGuarantees(rule, { table: noTable, columns: new Map() })),
  );
  const consumers = [...old.consumers, ...next.consumers];
  return [...changes, ...added, ...inReportOrder(compareGuarantees(before, after, followsMoves))].map((one) =>
    withConsumers(one, consumers),
  );
}

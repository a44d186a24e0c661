// Folds rules into column constraints, for schema languages.

import { allColumns } from '../../contract/columns.ts';
import type { Column, Constraints, Contract, Table } from '../../contract/model.ts';
import type { Rule, Threshold } from '../../contract/rules.ts';
import { isVariable } from '../../contract/threshold-variables.ts';
import { pathKey } from './columns.ts';
import { impliedConstraints } from './value-type.ts';

/** Whether a count meets the threshold only by being zero. */
export function allowsNone(threshold: Threshold): boolean {
  return (threshold.operator === '=' || threshold.operator === '<=') && Number(threshold.value) === 0;
}

const boundKeys: Record<string, keyof Constraints> = {
  'min >=': 'minimum',
  'min >': 'exclusiveMinimum',
  'max <=': 'maximum',
  'max <': 'exclusiveMaximum',
};

function asConstraints(rule: Rule): Constraints | undefined {
  if (rule.severity !== 'error' || !('threshold' in rule) || !rule.threshold || isVariable(rule.threshold))
    return undefined;
  if (rule.kind === 'statistic') {
    const key = boundKeys[`${rule.statistic} ${rule.threshold.operator}`];
    return key && { [key]: String(rule.threshold.value) };
  }
  if (!allowsNone(rule.threshold)) return undefined;
  if (rule.kind === 'nullValues' || (rule.kind === 'missingValues' && !rule.values.length)) return { required: true };
  if (rule.kind === 'duplicateValues' && !rule.columns) return { unique: true };
  if (rule.kind !== 'invalidValues') return undefined;
  return {
    ...(rule.validValues && { allowedValues: rule.validValues }),
    ...(rule.pattern && { pattern: rule.pattern }),
  };
}

function foldInto(column: Column | undefined, constraints: Constraints | undefined): boolean {
  if (!column || !constraints) return false;
  const clashes = (Object.keys(constraints) as (keyof Constraints)[]).some(
    (key) => column[key] && JSON.stringify(column[key]) !== JSON.stringify(constraints[key]),
  );
  if (!clashes) Object.assign(column, constraints);
  return !clashes;
}

function foldTable(original: Table, folds: (rule: Rule) => boolean): Table {
  const table = structuredClone(original);
  const columns = new Map(allColumns(table.columns).map(({ column, path }) => [pathKey(path), column]));
  for (const column of columns.values()) Object.assign(column, impliedConstraints(column));
  for (const name of table.primaryKey) foldInto(columns.get(pathKey([name])), { required: true });
  table.rules = table.rules.filter(
    (rule) => !folds(rule) || !foldInto(columns.get(pathKey(rule.column ?? [])), asConstraints(rule)),
  );
  return table;
}

/**
 * A copy in which whatever holds for each value is on its column, however the contract said it: "0 nulls" and a
 * primary key become `required`, and `varchar(9)` a length. Schema languages can say these, and little else.
 */
export function foldRules(contract: Contract, folds: (rule: Rule) => boolean = () => true): Contract {
  return { ...contract, tables: contract.tables.map((table) => foldTable(table, folds)) };
}

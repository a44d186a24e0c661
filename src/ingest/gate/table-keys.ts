// A contract's keys hold for the whole table, so arriving rows are also checked against the rows that will stay.

import { newCheck } from '../../checks/outcome.ts';
import type { Check } from '../../checks/run.ts';
import { type Contract, storedName, type Table } from '../../contract/model.ts';
import type { Rule } from '../../contract/rules.ts';
import { counted } from '../../report/wording.ts';
import { quoteText } from '../../support/sql-text.ts';
import { arrivedKeys, sameKey } from '../load/keys.ts';
import type { Load } from '../load/load.ts';
import { valuesOf } from '../load/stored-table.ts';
import { dispositionOf, primaryKeyOf } from '../source-config.ts';
import { findField } from '../stage/staged.ts';

interface UniqueKey {
  columns: string[];
  severity: Rule['severity'];
}

function forbiddenRepeats(rule: Rule): UniqueKey[] {
  if (rule.kind !== 'duplicateValues') return [];
  const { operator, value } = rule.threshold;
  const allowsNone =
    Number(value) === 0
      ? ['=', '<='].includes(operator)
      : operator === '<' && Number(value) === 1 && rule.unit === 'rows';
  const columns = rule.columns ?? (rule.column && [rule.column.join('.')]);
  return allowsNone && columns ? [{ columns, severity: rule.severity }] : [];
}

function uniqueKeysOf(table: Table): UniqueKey[] {
  const declared = [table.primaryKey, ...table.columns.filter(({ unique }) => unique).map(({ name }) => [name])];
  const keys = [
    ...table.rules.flatMap(forbiddenRepeats),
    ...declared.map((columns): UniqueKey => ({ columns, severity: 'error' })),
  ];
  return [
    ...new Map(keys.filter(({ columns }) => columns.length > 0).map((key) => [key.columns.join(), key])).values(),
  ];
}

/** A history has a row for each version of a key. Its keys must still have values. */
export function withoutKeys(contract: Contract): Contract {
  const tables = contract.tables.map((table) => ({
    ...table,
    primaryKey: [],
    columns: table.columns.map(({ unique: _, ...column }) =>
      table.primaryKey.includes(column.name) ? { ...column, required: true } : column,
    ),
    rules: table.rules.filter((rule) => forbiddenRepeats(rule).length === 0),
  }));
  return { ...contract, tables };
}

/** A temporary table of the staged rows whose values in these fields are taken, by a row that this load does not replace. */
async function clashesOf(load: Load, names: string[]): Promise<string | undefined> {
  const { sql, staged, table, resource } = load;
  const columnsOf = (wanted: string[]) => {
    const fields = wanted.map((name) => findField(staged.root, name));
    return fields.every((field) => field !== undefined) ? table.assignmentsOf(fields) : undefined;
  };
  const key = columnsOf(names);
  const mergeKey = dispositionOf(resource) === 'merge' ? columnsOf(primaryKeyOf(resource)) : undefined;
  if (!key || mergeKey?.every(({ name }) => key.some((column) => column.name === name))) return undefined;
  const stored = await table.read([...key, ...(mergeKey ?? [])], valuesOf(key, staged.root.relation));
  const staying = mergeKey
    ? `(SELECT stored.* FROM ${stored} AS stored ANTI JOIN ${arrivedKeys(load, mergeKey)} ON ${sameKey(mergeKey)})`
    : stored;
  // An empty cell is a missing value, and repeats nothing.
  const isFilled = key.map((_, index) => `CAST(arrived.k${index} AS VARCHAR) <> ''`).join(' AND ');
  return sql.materialise(
    `SELECT _row FROM ${arrivedKeys(load, key)} SEMI JOIN ${staying} AS stored ON ${sameKey(key)} WHERE ${isFilled}`,
  );
}

/** `rejections` are queries for the rows to blame, with their rules and reasons. */
export async function checkTableKeys(load: Load, declared: Table): Promise<{ checks: Check[]; rejections: string[] }> {
  const [checks, rejections]: [Check[], string[]] = [[], []];
  if (dispositionOf(load.resource) === 'replace') return { checks, rejections };
  for (const { columns, severity } of uniqueKeysOf(declared)) {
    const names = columns.map((name) =>
      storedName(declared.columns.find((column) => column.name === name) ?? { name }),
    );
    const clashes = await clashesOf(load, names);
    const [count = 0] = clashes ? await load.sql.count(clashes) : [];
    const subject = columns.join(', ');
    const check = newCheck({
      key: [declared.name, ...columns, 'unique_across_loads'].join('__'),
      type: 'model_unique_across_loads',
      category: 'schema',
      name: `${subject} is unique across loads`,
      model: declared.name,
      result: count === 0 ? 'passed' : severity === 'error' ? 'failed' : 'warning',
      reason: count === 0 ? null : `The table already has the ${subject} of ${counted(count, 'row')}`,
    });
    checks.push(check);
    if (check.result !== 'failed') continue;
    rejections.push(
      `SELECT _row, [${quoteText(check.key)}] AS troth_rules, ${quoteText(`the table already has this ${subject}`)} AS troth_reasons FROM ${clashes}`,
    );
  }
  return { checks, rejections };
}

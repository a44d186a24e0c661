// Turns a table's contract into its list of planned checks.

import { storedName, type Table } from '../contract/model.ts';
import type { Rule } from '../contract/rules.ts';
import { absent, planColumn } from './plan-column.ts';
import { planRule } from './plan-rule.ts';
import { type CheckHead, listOf, noRowMay, type PlannedCheck, type Verdict } from './planned-check.ts';
import { Fields, type Shape } from './shape.ts';

function tableHead(table: Table, type: string, name: string, dimension: string): CheckHead {
  return { type, category: 'schema', name, dimension, ...(table.place && { place: table.place }) };
}

function planCompositeKey(table: Table, fields: Fields): PlannedCheck[] {
  if (table.primaryKey.length < 2) return [];
  const columns = table.primaryKey.join(', ');
  const head = {
    ...tableHead(table, 'primary_key_unique', `The key (${columns}) is unique`, 'uniqueness'),
    diagnostics: { columns: table.primaryKey },
  };
  const missing = table.primaryKey.find((name) => !fields.find([name]));
  if (missing !== undefined) return [{ head, verdict: absent(missing) }];
  const key = table.primaryKey.flatMap((name) => fields.find([name]) ?? []);
  const expectation = noRowMay(`of (${columns}) occur more than once`);
  return [{ head, measure: { kind: 'duplicates', fields: key, counting: 'repeatedValues' }, expectation }];
}

function planNoExtraColumns(table: Table, shape: Shape, fields: Fields): PlannedCheck[] {
  if (!table.forbidsExtraColumns && !table.warnsOfExtraColumns) return [];
  const declared = new Set(table.columns.map((column) => fields.find([column.name])?.stored));
  const extra = shape.columns
    .filter((column) => !declared.has(column))
    .map(({ name }) => name)
    .sort();
  const head = {
    ...tableHead(table, 'model_no_extra_columns', 'Every column is declared', 'conformity'),
    expected: 'no extra columns',
  };
  if (extra.length === 0) return [{ head, verdict: { result: 'passed', observed: 'no extra columns' } }];
  const reason = `The contract does not declare ${listOf(extra, 20)}`;
  const result = table.forbidsExtraColumns ? 'failed' : 'warning';
  return [{ head, verdict: { result, reason, observed: listOf(extra, 20), diagnostics: { columns: extra } } }];
}

export const rowShapeCheckType = 'model_row_shape';

function planRowShape(table: Table, shape: Shape): PlannedCheck[] {
  if (!shape.hasRaggedRows) return [];
  const head = tableHead(table, rowShapeCheckType, 'Every row has as many fields as the header', 'conformity');
  return [{ head, measure: { kind: 'ragged' }, expectation: noRowMay('have more or fewer fields than the header') }];
}

/** Gives each check its table and a key. A repeated key gets a number, so that no result hides another. */
function withKeys(checks: PlannedCheck[], model: string | null): PlannedCheck[] {
  const uses = new Map<string, number>();
  return checks.map((check) => {
    const { type, field, category } = check.head;
    const base = (category === 'servicelevel' && !field ? [model, type] : [model, field, type])
      .filter(Boolean)
      .join('__');
    const earlier = uses.get(base) ?? 0;
    uses.set(base, earlier + 1);
    const key = type.endsWith('quality_sql') ? `${base}_${earlier}` : earlier > 0 ? `${base}_${earlier + 1}` : base;
    return { ...check, head: { ...check.head, key, model } };
  });
}

/** Every check that a table's contract asks for, given how it is stored. Its SQL rules can read `tables`. */
export function planTable(table: Table, shape: Shape, now: Date, tables: Table[] = [table]): PlannedCheck[] {
  const fields = new Fields(table, shape);
  return withKeys(
    [
      ...planRowShape(table, shape),
      ...table.columns.flatMap((column) => planColumn(column, table, shape, fields)),
      ...planCompositeKey(table, fields),
      ...planNoExtraColumns(table, shape, fields),
      ...table.rules.map((rule) => planRule(rule, { table, tables, shape, fields, now })),
    ],
    storedName(table),
  );
}

/** Promises that belong to no table have no data to be measured on. */
export function planContractRules(rules: Rule[], now: Date): { head: CheckHead; verdict: Verdict }[] {
  const table: Table = {
    name: '',
    tags: [],
    columns: [],
    primaryKey: [],
    forbidsExtraColumns: false,
    matching: 'standard',
    rules,
  };
  return planTable(table, { columns: [] }, now).map((check) => ({
    head: { ...check.head, model: null },
    verdict: 'verdict' in check ? check.verdict : { result: 'error', reason: 'The rule names no table' },
  }));
}

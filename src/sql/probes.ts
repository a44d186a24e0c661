// Compiles each measure to SQL.

import type { Measure, PlainMeasure, Reading } from '../checks/measure.ts';
import type { Field, Fields } from '../checks/shape.ts';
import { declaredType } from '../contract/declared-type.ts';
import type { Expression } from '../contract/expression/syntax.ts';
import { operandsOf } from '../contract/expression/walk.ts';
import type { Table } from '../contract/model.ts';
import { isNumeric, isTemporal, parsePhysicalType } from '../contract/physical-type.ts';
import { shownNumber } from '../support/decimal.ts';
import { TrothError } from '../support/errors.ts';
import { conditionSql } from './condition-sql.ts';
import type { Cell } from './connection.ts';
import type { Dialect, Driver, QueryOn, Relation } from './dialect.ts';
import { violationSql } from './expression/violation-sql.ts';
import { flatten, passesThroughArray, testField } from './field-sql.ts';
import { countedCondition, fillPlaceholders, type Placeholders, readsFiltered, withFilter } from './rule-sql.ts';
import type { MeasureOptions } from './source.ts';
import { isTrue } from './standard-dialect.ts';

export interface Aggregate {
  sql: string;
  untrusted?: boolean | undefined;
  /** The column whose values it has to sort. */
  sorts?: string | undefined;
  /** A statement of its own that costs less than a place in the shared scan. */
  apart?: { query: QueryOn; column: number } | undefined;
}

/** One table on one engine. */
export interface Target {
  dialect: Dialect;
  driver: Driver;
  table: Table;
  fields: Fields;
  relation: Relation;
  placeholders: Placeholders;
  /** The percentiles that a run asks of each field, by its label. */
  fractions?: Map<string, number[]> | undefined;
}

/** A measure as SQL. The first two forms share a scan. */
export type Probe =
  | { form: 'rows'; condition: string; fields: Field[]; untrusted: boolean }
  | (Aggregate & { form: 'aggregate'; fields: Field[]; aggregates?: string[] })
  | {
      form: 'statement';
      sql: string;
      untrusted: boolean;
      /** Finds the rows behind the number. */
      offenders?: { probe: Probe; relation: Relation; isKept: string } | undefined;
      /** For a statement with many rows. Otherwise the reading is the first cell. */
      read?: ((rows: Cell[][]) => Reading) | undefined;
      aggregates?: string[] | undefined;
      /** Set where other aggregates of the same groups can share the statement. */
      grouped?: { value: string; query(values: string[]): string } | undefined;
    }
  | (Extract<Measure, { kind: 'duplicates' }> & { form: 'duplicates' })
  | { form: 'orphans'; fields: Field[]; parent: { relation: Relation; fields: Field[] } };

export type ProbeOf<Form extends Probe['form']> = Extract<Probe, { form: Form }>;

/** With its alias, ready to follow FROM. */
export const fromClause = ({ from, name }: Relation): string => `${from} AS ${name}`;

export function filtered(relation: Relation, filter: string): Relation {
  const narrow = (from: string): string => `(SELECT * FROM ${from} AS ${relation.name} WHERE (${filter}\n))`;
  const { positions } = relation;
  return {
    ...relation,
    from: narrow(relation.from),
    positions: positions && { ...positions, from: narrow(positions.from) },
  };
}

function statisticProbe(
  { field, statistic, asTime }: Extract<Measure, { kind: 'statistic' }>,
  { relation, dialect }: Target,
): Probe {
  const {
    from,
    values: [stored = relation.value(field.stored)],
  } = flatten([field], relation, dialect);
  const isTimeText = asTime && stored.type.family === 'text';
  const value = isTimeText
    ? { sql: dialect.textToTimestamp(dialect.toText(stored)), type: parsePhysicalType('timestamptz') }
    : stored;
  if (value.type.family === 'null') return { form: 'aggregate', sql: 'max(NULL)', fields: [] };
  if (!(asTime ? isTemporal : isNumeric)(value.type)) {
    const hint = field.stored.readByValue ? 'Declare its type in the contract.' : undefined;
    throw new TrothError(
      'value-kind',
      `${field.label} is ${stored.type.written}, not ${asTime ? 'a time' : 'a number'}`,
      { hint },
    );
  }
  const sql = dialect.toText(
    statistic === 'mean'
      ? { sql: `avg(${dialect.toDouble(value.sql)})`, type: parsePhysicalType('double') }
      : { sql: `${statistic}(${value.sql})`, type: value.type },
  );
  if (!passesThroughArray(field)) return { form: 'aggregate', sql, fields: [field] };
  return { form: 'statement', sql: `SELECT ${sql} FROM ${from}`, untrusted: false };
}

const aggregateCalls = new Set(['min', 'max', 'sum', 'mean', 'std', 'count', 'nunique']);

const isAggregate = (expression: Expression): boolean =>
  expression.node === 'call' && aggregateCalls.has(expression.name);

export const hasAggregate = (expression: Expression): boolean =>
  isAggregate(expression) || operandsOf(expression).some(hasAggregate);

function readsRows(expression: Expression): boolean {
  if (isAggregate(expression)) return false;
  return expression.node === 'column' || operandsOf(expression).some(readsRows);
}

async function expressionProbe(
  { expression, fields }: Extract<Measure, { kind: 'expression' }>,
  target: Target,
): Promise<Probe> {
  const { dialect, driver, relation } = target;
  const aggregates: string[] = [];
  const condition = await violationSql(expression, {
    dialect,
    column: (name) => {
      const { stored, column, label } = fields.get(name) as Field;
      const isUntyped = stored.readByValue && !declaredType(column).logical;
      return { ...relation.value(stored), ...(isUntyped && { untypedColumn: label }) };
    },
    async aggregate(sql, label) {
      const value = (await driver.query(`SELECT ${sql} FROM ${fromClause(relation)}`)).rows[0]?.[0] ?? null;
      aggregates.push(`${label} is ${value && shownNumber(value)}`);
      return value;
    },
  });
  if (readsRows(expression)) return { form: 'rows', condition, fields: [...fields.values()], untrusted: false };
  return {
    form: 'aggregate',
    sql: `CASE WHEN count(*) > 0 AND ${condition} THEN 1 ELSE 0 END`,
    fields: [],
    ...(aggregates.length > 0 && { aggregates }),
  };
}

/** The declared columns whose names appear in a user's SQL, to show in its samples. */
function mentionedFields(sql: string, { table, fields }: Target): Field[] {
  const words = new Set(sql.toLowerCase().match(/(?<=")[^"]+(?=")|[\p{L}\p{N}_]+/gu));
  return table.columns.flatMap(({ name, physicalName }) =>
    words.has((physicalName ?? name).toLowerCase()) ? (fields.find([name]) ?? []) : [],
  );
}

export async function assertRowCondition(condition: string, { driver, placeholders }: Target): Promise<void> {
  // Tried bare as well, so that it cannot close the parentheses that it is put in.
  const table = placeholders.qualified ?? placeholders.table;
  await driver.assertReadOnly(`SELECT 1 FROM ${table} WHERE ${condition}`);
  await driver.assertReadOnly(`SELECT 1 FROM ${table} WHERE (${condition}\n)`);
}

export function placeholdersFor(field: Field | undefined, { dialect, placeholders }: Target): Placeholders {
  if (!field) return placeholders;
  const names = [field.stored.name, ...field.steps.map((step) => step.column.name)];
  return { ...placeholders, column: names.map(dialect.quoteName).join('.') };
}

async function queryProbe(
  { query, field }: Extract<Measure, { kind: 'sql' }>,
  target: Target,
  filter: string | undefined,
): Promise<Probe> {
  const names = placeholdersFor(field, target);
  const unfiltered = fillPlaceholders(query, names);
  const takesFilter = filter !== undefined && readsFiltered(query);
  const sql = takesFilter ? withFilter(query, filter, names) : unfiltered;
  await target.driver.assertReadOnly(sql);
  // The shared scan is of the filtered rows.
  const condition = filter === undefined || takesFilter ? countedCondition(unfiltered, names) : undefined;
  if (condition === undefined) return { form: 'statement', sql, untrusted: true };
  return { form: 'rows', condition, fields: mentionedFields(condition, target), untrusted: true };
}

export async function plainProbeFor(measure: PlainMeasure, target: Target, options: MeasureOptions): Promise<Probe> {
  const { dialect, relation } = target;
  switch (measure.kind) {
    case 'rowCount':
      return { form: 'aggregate', sql: 'count(*)', fields: [] };
    case 'violations': {
      const { field } = measure;
      const condition = testField(field, relation, dialect, (value) =>
        conditionSql(measure.condition, field, value, dialect),
      );
      return { form: 'rows', condition, fields: [field], untrusted: false };
    }
    case 'ragged':
      return { form: 'rows', condition: relation.ragged ?? '1 = 0', fields: [], untrusted: false };
    case 'predicate': {
      const sql = fillPlaceholders(measure.sql, target.placeholders);
      await assertRowCondition(sql, target);
      return {
        form: 'rows',
        condition: `NOT ${isTrue(`(${sql}\n)`, dialect)}`,
        fields: mentionedFields(sql, target),
        untrusted: true,
      };
    }
    case 'expression':
      return expressionProbe(measure, target);
    case 'statistic':
      return statisticProbe(measure, target);
    case 'sql':
      return queryProbe(measure, target, options.filter);
    case 'duplicates':
      return { ...measure, form: 'duplicates' };
    case 'orphans': {
      const { dataset, fields } = options.lookUp(measure.target);
      return { form: 'orphans', fields: measure.fields, parent: { relation: dataset.relation, fields } };
    }
  }
}

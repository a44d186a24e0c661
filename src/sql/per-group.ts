// Measures as one statement with a row for each group. With no grouping columns, the table is the one group.

import type { Measure } from '../checks/measure.ts';
import type { Field } from '../checks/shape.ts';
import { isNumeric, isTemporal, parsePhysicalType } from '../contract/physical-type.ts';
import type { Period } from '../contract/rules.ts';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { comparable } from './condition-sql.ts';
import type { Dialect, Value } from './dialect.ts';
import { flatten, passesThroughArray } from './field-sql.ts';
import { keyName, keysOf, orphanTest } from './key-queries.ts';
import { type Aggregate, fromClause, type Probe, type Target } from './probes.ts';
import { groupByKeys } from './standard-dialect.ts';

/** An aggregate, over the table's columns or else over `inputs`, which are worked out for each row first. */
export interface GroupMeasure {
  value: string;
  /** `window` is the `PARTITION BY` of the groups and any further keys. They are named `troth_input0` and so on. */
  inputs?(window: (...keys: string[]) => string): string[];
  apart?: Aggregate['apart'];
}

type Of<Kind extends Measure['kind']> = Extract<Measure, { kind: Kind }>;

const [first, second, third] = ['troth_input0', 'troth_input1', 'troth_input2'];
const double = parsePhysicalType('double');

const median = 0.5;

/** For `Target.fractions`. */
export function fractionsIn(measures: Measure[]): Map<string, number[]> {
  const fractions = new Map<string, number[]>();
  for (const measure of measures) {
    const inner = measure.kind === 'scoped' ? measure.measure : measure;
    if (inner.kind !== 'summary' || inner.summary !== 'percentile') continue;
    const { field, fraction = median } = inner;
    fractions.set(field.label, [...new Set([...(fractions.get(field.label) ?? []), fraction])]);
  }
  return fractions;
}

function assertOnePerRow(fields: Field[]): void {
  const inArray = fields.find(passesThroughArray);
  if (inArray) throw new TrothError('not-supported', `${inArray.label} is in an array, where this rule cannot look`);
}

export function rowValue(field: Field, { relation, dialect }: Target): Value {
  assertOnePerRow([field]);
  return present(flatten([field], relation, dialect).values[0]);
}

function valueOfKind(field: Field, kind: 'number' | 'time', target: Target): Value {
  const value = rowValue(field, target);
  if ((kind === 'number' ? isNumeric : isTemporal)(value.type)) return value;
  const hint = field.stored.readByValue ? 'Declare its type in the contract.' : undefined;
  throw new TrothError('value-kind', `${field.label} is ${value.type.written}, not a ${kind}`, { hint });
}

/** Between the two values around the rank, for an engine with no exact percentile of its own. */
function rankedPercentile(number: string, fraction: number, dialect: Dialect): GroupMeasure {
  const [isBelow, isAbove] = ['<=', '>='].map((operator) => `${first} IS NOT NULL AND ${second} ${operator} ${third}`);
  const [lower, upper] = [`max(CASE WHEN ${isBelow} THEN ${first} END)`, `min(CASE WHEN ${isAbove} THEN ${first} END)`];
  const weight = `(max(${third}) - max(CASE WHEN ${isBelow} THEN ${second} END))`;
  return {
    value: dialect.toText({ sql: `(${lower} + (${upper} - ${lower}) * ${weight})`, type: double }),
    inputs: (window) => [
      number,
      `row_number() OVER (${window(`CASE WHEN ${number} IS NULL THEN 0 ELSE 1 END`)} ORDER BY ${number}) - 1`,
      `(count(${number}) OVER (${window()}) - 1) * ${dialect.toDouble(String(fraction))}`,
    ],
  };
}

export function summaryMeasure({ field, summary, fraction = median }: Of<'summary'>, target: Target): GroupMeasure {
  const { dialect, relation } = target;
  if (summary === 'distinctCount') {
    const value = comparable(rowValue(field, target), dialect);
    const query = dialect.distinctCountApart?.(value, relation);
    return { value: `count(DISTINCT ${value.sql})`, apart: query && { query, column: 0 } };
  }
  if (summary === 'isConstant') {
    const value = rowValue(field, target);
    // Not every engine has the extremes of booleans.
    const ordered = value.type.family === 'boolean' ? dialect.toText(value) : comparable(value, dialect).sql;
    return { value: `CASE WHEN count(${ordered}) > 1 AND min(${ordered}) = max(${ordered}) THEN 1 ELSE 0 END` };
  }
  const { sql, type } = valueOfKind(field, 'number', target);
  const number = dialect.toDouble(sql);
  const asText = (aggregate: string, of = double): GroupMeasure => ({
    value: dialect.toText({ sql: aggregate, type: of }),
  });
  if (summary === 'stddev') return asText(dialect.sampleDeviation(number));
  if (summary === 'percentile') {
    if (!dialect.percentile) return rankedPercentile(number, fraction, dialect);
    const all = target.fractions?.get(field.label) ?? [fraction];
    const query = dialect.percentilesApart?.(number, all, relation);
    return {
      ...asText(dialect.percentile(number, fraction, all)),
      apart: query && { query, column: all.indexOf(fraction) },
    };
  }
  if (type.family === 'float') return asText(`coalesce(sum(${number}), 0)`);
  return asText(
    `coalesce(sum(${type.family === 'integer' ? (dialect.summable ?? dialect.widen)(sql) : sql}), 0)`,
    parsePhysicalType('decimal'),
  );
}

/** Rows whose value is below the highest that came before them. Rows that tie in the order are not compared. */
export function disorderMeasure({ field, orderBy }: Of<'disorder'>, target: Target): GroupMeasure {
  const { dialect } = target;
  const [value, order] = [field, orderBy].map((each) => comparable(rowValue(each, target), dialect).sql);
  const isPlaced = `CASE WHEN ${value} IS NULL OR ${order} IS NULL THEN 0 ELSE 1 END`;
  const earlier = `ORDER BY ${order}, ${value} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW`;
  return {
    value: dialect.countIf(`${third} = 1 AND ${first} < ${second}`),
    inputs: (window) => [`${value}`, `max(${value}) OVER (${window(isPlaced)} ${earlier})`, isPlaced],
  };
}

function periodNumber(time: Value, period: Period, dialect: Dialect): string {
  if (period === 'month') return `(${dialect.datePart('year', time)} * 12 + ${dialect.datePart('month', time)})`;
  const seconds = dialect.toDouble(dialect.epochSeconds(time));
  // 1970 began on a Thursday, three days into its week.
  return period === 'week'
    ? `floor((${seconds} + 259200) / 604800)`
    : `floor(${seconds} / ${period === 'day' ? 86_400 : 3600})`;
}

/** Periods with no row, between the first and the last of all the groups. */
export function gapsMeasure({ field, period }: Of<'gaps'>, target: Target): GroupMeasure {
  const number = periodNumber(valueOfKind(field, 'time', target), period, target.dialect);
  return {
    value: `coalesce(max(${third}) - min(${second}) + 1, 0) - count(DISTINCT ${first})`,
    inputs: () => [number, `min(${number}) OVER ()`, `max(${number}) OVER ()`],
  };
}

/** The same count or statistic that the probe takes of the whole table. */
export function groupMeasureOf(probe: Probe, { dialect, relation }: Target): GroupMeasure {
  if (probe.form === 'rows') return { value: dialect.countIf(probe.condition) };
  if (probe.form === 'aggregate') return { value: probe.sql };
  if (probe.form === 'statement')
    throw new TrothError('not-supported', 'This rule cannot take where or groupBy in an array');
  assertOnePerRow(probe.fields);
  if (probe.form === 'orphans') {
    const { condition } = orphanTest(probe, relation, dialect);
    return { value: dialect.countIf(`${first} = 1`), inputs: () => [`CASE WHEN ${condition} THEN 1 ELSE 0 END`] };
  }
  const { values, hasKey } = keysOf(probe, relation, dialect);
  const keys = values.map(({ sql }) => sql);
  return {
    value: dialect.countIf(`${first} = 1 AND ${second} ${probe.counting === 'surplusRows' ? '> 1' : '= 2'}`),
    inputs: (window) => [
      `CASE WHEN ${hasKey} THEN 1 ELSE 0 END`,
      `row_number() OVER (${window(...keys)} ORDER BY ${keys[0]})`,
    ],
  };
}

/** Each row holds the values, the group's row count, and then its keys as text. */
export function perGroupQuery(
  values: string[],
  inputs: GroupMeasure['inputs'],
  groupBy: Field[],
  target: Target,
): string {
  const { dialect, relation } = target;
  const keys = groupBy.map((field) => comparable(rowValue(field, target), dialect));
  const window = (...more: string[]): string => {
    const all = [...keys.map(({ sql }) => sql), ...more];
    return all.length > 0 ? `PARTITION BY ${all.join(', ')}` : '';
  };
  const named = keys.map(({ sql }, index) => `${sql} AS ${keyName(index)}`);
  const prepared = inputs?.(window).map((sql, index) => `${sql} AS troth_input${index}`);
  const from = prepared
    ? `(SELECT ${[...named, ...prepared].join(', ')} FROM ${fromClause(relation)}) AS troth_inputs`
    : fromClause(relation);
  const columns = [
    ...(prepared ? keys.map((_, index) => keyName(index)) : named),
    ...values.map((value, index) => `${value} AS troth_value${index}`),
    'count(*) AS troth_rows',
  ];
  const grouping =
    keys.length > 0
      ? ` ${groupByKeys(
          keys.map(({ sql }, index) => (prepared ? keyName(index) : sql)),
          dialect,
        )}`
      : '';
  const texts = keys.map(({ type }, index) => `, ${dialect.toText({ sql: keyName(index), type })} AS m${index}`);
  const valueNames = values.map((_, index) => `troth_value${index}`);
  return `SELECT ${valueNames.join(', ')}, troth_rows${texts.join('')} FROM (SELECT ${columns.join(', ')} FROM ${from}${grouping}) AS troth_groups`;
}

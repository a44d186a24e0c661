// Translates the expectations that judge a whole column or table.

import { isRecord } from '../../support/records.ts';
import type { LogicalType } from '../model.ts';
import { boundsOf, listOf, numberOf, percentOf, type Translator, typeLike } from './great-expectations-arguments.ts';
import { allOf, sqlValue } from './great-expectations-conditions.ts';
import { type CheckWriter, literal, type Mapping, Untranslatable } from './translation.ts';

function between(check: CheckWriter, measure: Mapping): Mapping[] {
  return boundsOf(check).map(([key, , bound]) => ({ ...measure, [key]: numberOf(bound, 'bound') }));
}

/** Troth's rules on a measure pass when there are no rows. An expectation fails where the measure is then undefined. */
const hasRows: Mapping = { metric: 'rowCount', mustBeGreaterThan: 0 };

const statistic = (check: CheckWriter, name: string, type?: LogicalType): Mapping[] =>
  between(check, { statistic: name, column: check.column(check.take('column'), type) });

const ofSomeNumbers =
  (name: string): Translator =>
  (check) => [...statistic(check, name, 'number'), hasRows];

/** A proportion of nothing is 0. */
const proportion =
  (ratioOf: (operand: string) => string): Translator =>
  (check) => {
    const ratio = `(${ratioOf(check.operand(check.take('column')))}).fillna(0)`;
    return boundsOf(check).flatMap(([, operator, written]) => {
      const bound = numberOf(written, 'bound');
      const rejectsZero = (operator === '>' && bound >= 0) || (operator === '>=' && bound > 0);
      return [{ expression: `${ratio} ${operator} ${bound}` }, ...(rejectsZero ? [hasRows] : [])];
    });
  };

function valueSet(check: CheckWriter): { column: string; values: unknown[] } {
  const values = listOf(check.take('value_set'), 'value_set');
  return { column: check.column(check.take('column'), typeLike(values)), values };
}

function withinSet(check: CheckWriter): Mapping[] {
  const { column, values } = valueSet(check);
  return [
    { expression: `${check.operand(column)}.isnull() or ${check.operand(column)} in ${literal(values)}`, column },
  ];
}

function containsSet(check: CheckWriter): Mapping[] {
  const { column, values } = valueSet(check);
  return values.map((value) => ({ share: [value], column, unit: 'rows', mustBeGreaterThan: 0 }));
}

const mostCommon: Translator = (check, { where }) => {
  const { column, values } = valueSet(check);
  const places = `SELECT {property} AS held, rank() OVER (ORDER BY count(*) DESC) AS place FROM {filtered} WHERE ${allOf(where, '{property} IS NOT NULL')} GROUP BY {property}`;
  const winners = `SELECT count(*) FROM (${places}) AS places WHERE place = 1`;
  const isListed = { query: `${winners} AND held IN (${values.map(sqlValue).join(', ')})`, mustBeGreaterThan: 0 };
  const rules = check.take('ties_okay') ? [isListed] : [isListed, { query: winners, mustBe: 1 }];
  return rules.map((rule) => ({ ...rule, column }));
};

/**
 * Troth's percentile is interpolated, but pandas takes the value at the nearest place in sorted order. That value is in
 * a range when no more values than its place lie below the range, and more than that lie below or in it.
 */
function nearestBetween(x: string, quantile: number, low: unknown, high: unknown): string {
  // Dividing makes it a double, which rounds as NumPy's does.
  const place = `((${x}.count() - 1) / 1 * ${quantile}).round()`;
  const tests = [
    `${x}.count() > 0`,
    low !== null && `(${x} < ${numberOf(low, 'bound')}).sum() <= ${place}`,
    high !== null && `(${x} <= ${numberOf(high, 'bound')}).sum() > ${place}`,
  ];
  return tests.filter(Boolean).join(' and ');
}

const quantiles: Translator = (check) => {
  const column = check.column(check.take('column'), 'number');
  const [written, method] = [check.take('quantile_ranges'), check.take('allow_relative_error') || 'nearest'];
  const { quantiles, value_ranges } = isRecord(written) ? written : ({} as Mapping);
  if (method !== 'nearest' && method !== 'linear') throw new Untranslatable('"allow_relative_error" has no equivalent');
  const rules = listOf(quantiles, 'quantiles').flatMap((each, index): Mapping[] => {
    const quantile = numberOf(each, 'quantile');
    const [low, high] = listOf(listOf(value_ranges, 'value_ranges')[index], 'value_ranges');
    if (method === 'nearest') return [{ expression: nearestBetween(check.operand(column), quantile, low, high) }];
    return Object.entries({ mustBeGreaterOrEqualTo: low, mustBeLessOrEqualTo: high })
      .filter(([, bound]) => bound !== null)
      .map(([key, bound]) => ({ statistic: 'percentile', percentile: percentOf(quantile), column, [key]: bound }));
  });
  return [...rules, hasRows];
};

const unexpectedRows: Translator = (check, { where }) => {
  const query = check.take('unexpected_rows_query');
  if (typeof query !== 'string' || where) throw new Untranslatable('it needs a query, and no row_condition');
  const rows = query.replaceAll('{batch}', '{filtered}').replace(/[\s;]+$/, '');
  return [{ query: `SELECT count(*) FROM (\n${rows}\n) AS unexpected_rows`, mustBe: 0 }];
};

export const aggregateTranslators: Record<string, Translator> = {
  table_row_count_to_be_between: (check) => between(check, { metric: 'rowCount' }),
  table_row_count_to_equal: (check) => [{ metric: 'rowCount', mustBe: check.take('value') }],
  column_distinct_values_to_be_in_set: withinSet,
  column_distinct_values_to_contain_set: containsSet,
  column_distinct_values_to_equal_set: (check) => [...containsSet(check), ...withinSet(check)],
  column_most_common_value_to_be_in_set: mostCommon,
  column_proportion_of_unique_values_to_be_between: proportion((x) => `${x}.nunique() / ${x}.count()`),
  column_proportion_of_non_null_values_to_be_between: proportion((x) => `${x}.count() / ${x}.isnull().count()`),
  column_min_to_be_between: ofSomeNumbers('min'),
  column_max_to_be_between: ofSomeNumbers('max'),
  column_mean_to_be_between: ofSomeNumbers('mean'),
  column_median_to_be_between: ofSomeNumbers('median'),
  column_sum_to_be_between: (check) => statistic(check, 'sum', 'number'),
  column_stdev_to_be_between: ofSomeNumbers('stddev'),
  column_unique_value_count_to_be_between: (check) => statistic(check, 'distinctCount'),
  column_quantile_values_to_be_between: quantiles,
  unexpected_rows_expectation: unexpectedRows,
};

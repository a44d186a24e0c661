// Translates the expectations that judge each row.

import type { LogicalType } from '../model.ts';
import { boundsOf, listOf, numberOf, type Translator, toleranceOf, typeLike } from './great-expectations-arguments.ts';
import { allOf, sqlName, sqlValue } from './great-expectations-conditions.ts';
import { strptimePattern } from './great-expectations-strftime.ts';
import { type CheckWriter, literal, Untranslatable } from './translation.ts';

const hasValue = '{property} IS NOT NULL';

/** Nulls are never unexpected, and do not count towards `mostly`. */
function eachValue(test: (check: CheckWriter, value: (...like: unknown[]) => string) => string): Translator {
  return (check) => {
    const column = check.column(check.take('column'));
    const condition = test(check, (...like) => check.operand(column, typeLike(...like)));
    const tolerance = toleranceOf(check);
    const expression = `${check.operand(column)}.isnull() or (${condition})`;
    return [{ expression, column, ...(tolerance && { ...tolerance, where: hasValue }) }];
  };
}

const inSet = (operator: string): Translator =>
  eachValue((check, value) => `${value(check.take('value_set'))} ${operator} ${literal(check.take('value_set'))}`);

/** The patterns under `key` or `key_list`. A value must match none where `isNegated`, and else follows `match_on`. */
function patterns(check: CheckWriter, key: string, isNegated: boolean, test: (pattern: unknown) => string): string {
  const listed = listOf([check.take(key) ?? []].flat(), key);
  return listed.map(test).join(isNegated || check.take('match_on') === 'all' ? ' and ' : ' or ');
}

const matching = (key: string, not = ''): Translator =>
  eachValue((check, value) =>
    patterns(check, key, not !== '', (regex) => `${not}${value()}.str.contains(${literal(regex)})`),
  );

/** Stays SQL, because each database has its own rule for letter case. */
const like =
  (key: string, not = ''): Translator =>
  (check) => {
    const column = sqlName(check, check.take('column'));
    const predicate = patterns(check, key, not !== '', (pattern) => `${column} ${not}LIKE ${sqlValue(pattern)}`);
    return [{ predicate, where: `${column} IS NOT NULL`, ...toleranceOf(check) }];
  };

type Skip = 'all' | 'any' | 'never';

const skips = new Map<unknown, Skip>([
  [undefined, 'all'],
  ['both_values_are_missing', 'all'],
  ['all_values_are_missing', 'all'],
  ['either_value_is_missing', 'any'],
  ['any_value_is_missing', 'any'],
  ['neither', 'never'],
  ['never', 'never'],
]);

/** How many of its columns must be null for a row to be left out. */
function skipOf(check: CheckWriter): Skip {
  const skip = skips.get(check.take('ignore_row_if'));
  if (!skip) throw new Untranslatable('its ignore_row_if is unknown');
  return skip;
}

function keptRows(check: CheckWriter, names: unknown[], skip: Skip): string | undefined {
  if (skip === 'never') return undefined;
  return `(${names.map((name) => `${sqlName(check, name)} IS NOT NULL`).join(skip === 'all' ? ' OR ' : ' AND ')})`;
}

const pair = (check: CheckWriter): unknown[] => [check.take('column_A'), check.take('column_B')];
const columnList = (check: CheckWriter): unknown[] => listOf(check.take('column_list'), 'column_list');

function eachRow(
  namesOf: (check: CheckWriter) => unknown[],
  test: (check: CheckWriter, operands: string[]) => string,
  type?: LogicalType,
): Translator {
  return (check) => {
    const [names, skip, tolerance] = [namesOf(check), skipOf(check), toleranceOf(check)];
    const operands = names.map((name) => check.operand(name, type));
    const expression = test(check, operands);
    if (tolerance || skip === 'never') return [{ expression, ...tolerance, where: keptRows(check, names, skip) }];
    const isSkipped = operands.map((operand) => `${operand}.isnull()`).join(skip === 'all' ? ' and ' : ' or ');
    return [{ expression: `(${isSkipped}) or (${expression})` }];
  };
}

/** Here, unlike in a comparison, two nulls are the same. */
const same = (a: unknown, b: unknown): string => `(${a} == ${b} or (${a}.isnull() and ${b}.isnull()))`;

function inPairs(check: CheckWriter): string {
  const pairs = listOf(check.take('value_pairs_set'), 'value_pairs_set').map((each) => listOf(each, 'pair'));
  const operands = pair(check).map((name, side) => check.operand(name, typeLike(pairs.map((each) => each[side]))));
  const is = (operand: string, value: unknown): string =>
    value === null ? `${operand}.isnull()` : `${operand} == ${literal(value)}`;
  return pairs
    .map((each) => `(${operands.map((operand, side) => is(operand, each[side])).join(' and ')})`)
    .join(' or ');
}

/** `mostly` counts every row of a repeated key, the first too, and no metric does. */
function repeatedShare(keys: string[], where: string | undefined): string {
  const sizes = `SELECT count(*) AS n FROM {filtered}${where ? ` WHERE ${where}` : ''} GROUP BY ${keys.join(', ')}`;
  return `SELECT coalesce(1e2 * sum(CASE WHEN n > 1 THEN n ELSE 0 END) / sum(n), 0) FROM (${sizes}) AS key_sizes`;
}

const unique: Translator = (check, { where }) => {
  const [column, most] = [check.column(check.take('column')), toleranceOf(check)?.mustBeLessOrEqualTo];
  if (most === undefined) return [{ metric: 'duplicateValues', arguments: { properties: [column] }, mustBe: 0 }];
  return [{ query: repeatedShare(['{property}'], allOf(where, hasValue)), column, mustBeLessOrEqualTo: most }];
};

const uniqueTogether: Translator = (check, { where }) => {
  const properties = columnList(check).map((name) => check.column(name));
  const [skip, most] = [skipOf(check), toleranceOf(check)?.mustBeLessOrEqualTo];
  if (most !== undefined) {
    const keys = properties.map((name) => sqlName(check, name));
    return [{ query: repeatedShare(keys, allOf(where, keptRows(check, properties, skip))), mustBeLessOrEqualTo: most }];
  }
  const rule = { metric: 'surplusRows', arguments: { properties }, mustBe: 0 };
  if (skip !== 'all') return [{ ...rule, where: keptRows(check, properties, skip) }];
  // A key that is not all null has a value in some column. A rule for each needs no names in SQL, so any name works.
  return properties.map((column) => ({ ...rule, column, where: hasValue }));
};

export const rowTranslators: Record<string, Translator> = {
  column_values_to_not_be_null: (check) => [
    { metric: 'nullValues', column: check.column(check.take('column')), ...(toleranceOf(check) ?? { mustBe: 0 }) },
  ],
  column_values_to_be_null: (check) => [
    { expression: `${check.operand(check.take('column'))}.isnull()`, ...toleranceOf(check) },
  ],
  column_values_to_be_unique: unique,
  compound_columns_to_be_unique: uniqueTogether,
  column_values_to_be_in_set: inSet('in'),
  column_values_to_not_be_in_set: inSet('not in'),
  column_values_to_match_regex: matching('regex'),
  column_values_to_not_match_regex: matching('regex', 'not '),
  column_values_to_match_regex_list: matching('regex_list'),
  column_values_to_not_match_regex_list: matching('regex_list', 'not '),
  column_values_to_match_like_pattern: like('like_pattern'),
  column_values_to_not_match_like_pattern: like('like_pattern', 'NOT '),
  column_values_to_match_like_pattern_list: like('like_pattern_list'),
  column_values_to_not_match_like_pattern_list: like('like_pattern_list', 'NOT '),
  column_values_to_match_strftime_format: eachValue(
    (check, value) => `${value()}.str.fullmatch(${literal(strptimePattern(check.take('strftime_format')))})`,
  ),
  column_values_to_be_between: eachValue((check, value) =>
    boundsOf(check)
      .map(([, operator, bound]) => `${value(bound)} ${operator} ${literal(bound)}`)
      .join(' and '),
  ),
  column_value_lengths_to_be_between: eachValue((check, value) =>
    boundsOf(check)
      .map(([, operator, bound]) => `${value()}.str.len() ${operator} ${literal(bound)}`)
      .join(' and '),
  ),
  column_value_lengths_to_equal: eachValue((check, value) => `${value()}.str.len() == ${literal(check.take('value'))}`),
  column_value_z_scores_to_be_less_than: eachValue((check, value) => {
    const limit = numberOf(check.take('threshold'), 'threshold');
    const x = value(limit);
    const score = `(${x} - ${x}.mean()) / ${x}.std()`;
    // Negated, so that a column with no spread, and so no scores, passes.
    return check.take('double_sided') === false
      ? `not ${score} >= ${limit}`
      : `not abs(${score}) >= ${Math.abs(limit)}`;
  }),
  column_pair_values_to_be_equal: eachRow(pair, (_, operands) => operands.join(' == ')),
  column_pair_values_a_to_be_greater_than_b: eachRow(pair, (check, operands) =>
    operands.join(check.take('or_equal') ? ' >= ' : ' > '),
  ),
  column_pair_values_to_be_in_set: eachRow(pair, inPairs),
  multicolumn_sum_to_equal: eachRow(
    columnList,
    (check, operands) => `${operands.join(' + ')} == ${literal(check.take('sum_total'))}`,
    'number',
  ),
  multicolumn_values_to_be_equal: eachRow(columnList, (_, [first, ...rest]) =>
    rest.map((other) => same(first, other)).join(' and '),
  ),
  select_column_values_to_be_unique_within_record: eachRow(columnList, (_, operands) =>
    operands.flatMap((a, index) => operands.slice(index + 1).map((b) => `not ${same(a, b)}`)).join(' and '),
  ),
};

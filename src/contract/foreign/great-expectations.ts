// Translates Great Expectations' expectations, from version 0.x and 1.x suites.

import { isRecord } from '../../support/records.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { LogicalType } from '../model.ts';
import { CheckWriter, literal, type Mapping, type Translation, typeFor, Untranslatable } from './translation.ts';

type Translator = (check: CheckWriter) => Mapping[];

function boundsOf(check: CheckWriter): [key: string, operator: string, bound: unknown][] {
  const bounds: [string, string, unknown][] = [
    check.take('strict_min')
      ? ['mustBeGreaterThan', '>', check.take('min_value')]
      : ['mustBeGreaterOrEqualTo', '>=', check.take('min_value')],
    check.take('strict_max')
      ? ['mustBeLessThan', '<', check.take('max_value')]
      : ['mustBeLessOrEqualTo', '<=', check.take('max_value')],
  ];
  const stated = bounds.filter(([, , bound]) => bound !== undefined);
  if (stated.length === 0) throw new Untranslatable('it has no bound');
  return stated;
}

function between(check: CheckWriter, measure: Mapping): Mapping[] {
  return boundsOf(check).map(([key, , bound]) => {
    if (typeof bound !== 'number') throw new Untranslatable('its bound is not a number');
    return { ...measure, [key]: bound };
  });
}

/** `mostly` as the percentage of rows that may be unexpected. */
function toleranceOf(check: CheckWriter): Mapping | undefined {
  const mostly = check.take('mostly') ?? 1;
  if (typeof mostly !== 'number') throw new Untranslatable('"mostly" is not a number');
  return mostly === 1 ? undefined : { unit: 'percent', mustBeLessOrEqualTo: Number((100 - 100 * mostly).toFixed(10)) };
}

/** Nulls are never unexpected, and do not count towards `mostly`. */
function eachValue(test: (check: CheckWriter, value: (...like: unknown[]) => string) => string): Translator {
  return (check) => {
    const column = check.column(check.take('column'));
    const condition = test(check, (...like) => check.operand(column, typeFor(...like)));
    const tolerance = toleranceOf(check);
    const expression = `${check.operand(column)}.isnull() or (${condition})`;
    return [{ expression, column, ...(tolerance && { ...tolerance, where: '{property} IS NOT NULL' }) }];
  };
}

const inSet = (operator: string): Translator =>
  eachValue((check, value) => `${value(check.take('value_set'))} ${operator} ${literal(check.take('value_set'))}`);
const matching = (prefix: string): Translator =>
  eachValue((check, value) => `${prefix}${value()}.str.contains(${literal(check.take('regex'))})`);
const matchingList = (prefix: string): Translator =>
  eachValue((check, value) => {
    const tests = [check.take('regex_list')]
      .flat()
      .map((regex) => `${prefix}${value()}.str.contains(${literal(regex)})`);
    return tests.join(prefix || check.take('match_on') === 'all' ? ' and ' : ' or ');
  });
const containsSet: Translator = (check) => {
  const values = [check.take('value_set')].flat();
  const column = check.column(check.take('column'), typeFor(values));
  return values.map((value) => ({ share: [value], column, unit: 'rows', mustBeGreaterThan: 0 }));
};
const statistic =
  (name: string): Translator =>
  (check) =>
    between(check, {
      statistic: name,
      column: check.column(check.take('column'), name === 'distinctCount' ? undefined : 'number'),
    });

/** Rows in which both are null are left out. */
const pair =
  (operatorOf: (check: CheckWriter) => string): Translator =>
  (check) => {
    const [a, b] = ['column_A', 'column_B'].map((key) => check.operand(check.take(key)));
    return [{ expression: `(${a}.isnull() and ${b}.isnull()) or ${a} ${operatorOf(check)} ${b}` }];
  };

function unique(check: CheckWriter, names: unknown, metric: string): Mapping[] {
  if (toleranceOf(check) || !Array.isArray(names))
    throw new Untranslatable('a tolerance on uniqueness counts rows in another way');
  return [{ metric, arguments: { properties: names.map((name) => check.column(name)) }, mustBe: 0 }];
}

/** The names that Python, NumPy, Spark and SQL give to each kind of value. */
const typeNames: [LogicalType, RegExp][] = [
  ['integer', /^(u?int\d*|integer|(tiny|small|big)int|long|short|byte)$/],
  ['number', /^(float\d*|double(_precision)?|real|decimal|numeric)$/],
  ['string', /^(str|string|text|n?varchar|char|unicode)$/],
  ['boolean', /^bool(ean)?$/],
  ['date', /^date$/],
  ['timestamp', /^(datetime(64.*)?|timestamp)$/],
];

function ofType(check: CheckWriter, names: unknown[]): Mapping[] {
  const bare = names.map((name) =>
    String(name)
      .toLowerCase()
      .replace(/type$|_$/, ''),
  );
  const kinds = new Set(bare.map((name) => typeNames.find(([, pattern]) => pattern.test(name))?.[0]));
  if (kinds.has('number')) kinds.delete('integer');
  const [logicalType] = kinds;
  if (!logicalType || kinds.size > 1 || toleranceOf(check))
    throw new Untranslatable(`no one type stands for ${names.join(', ')}`);
  check.declareType(check.take('column'), { logicalType });
  return [];
}

const comparison =
  /^(?:col\("(\w+)"\)|(\w+))\s*(?:(\.notNull\(\))|(==|!=|[<>]=?)\s*(?:(-?\d+(?:\.\d+)?)|"([^"\\]*)"|'([^'\\]*)'))$/;

/** One comparison of a column with a constant, as SQL. In pandas a null differs from everything. */
function rowCondition(check: CheckWriter): string | undefined {
  const [written, parser] = [check.take('row_condition'), check.take('condition_parser')];
  if (written === undefined) return undefined;
  const [, quoted, name = quoted, notNull, operator, number, double, text = double] =
    comparison.exec(String(written).trim()) ?? [];
  if (!name)
    throw new Untranslatable('only a row_condition that compares one column with a constant has an equivalent');
  const column = check.column(name, number ? 'number' : undefined);
  if (notNull) return `${column} IS NOT NULL`;
  const test = `${column} ${operator === '==' ? '=' : operator} ${number ?? quoteText(String(text))}`;
  return operator === '!=' && parser === 'pandas' ? `(${test} OR ${column} IS NULL)` : test;
}

const translators = new Map<string, Translator>(
  Object.entries({
    table_row_count_to_be_between: (check) => between(check, { metric: 'rowCount' }),
    table_row_count_to_equal: (check) => [{ metric: 'rowCount', mustBe: check.take('value') }],
    table_column_count_to_equal: (check) => [{ columns: check.take('value') }],
    table_columns_to_match_ordered_list: (check) => [{ columns: check.take('column_list'), match: 'ordered' }],
    table_columns_to_match_set: (check) => [
      { columns: check.take('column_set'), match: check.take('exact_match') === false ? 'all' : 'only' },
    ],
    column_to_exist: (check) => [{ columns: [check.take('column')] }],
    column_values_to_be_of_type: (check) => ofType(check, [check.take('type_')]),
    column_values_to_be_in_type_list: (check) => ofType(check, [check.take('type_list')].flat()),
    column_distinct_values_to_contain_set: containsSet,
    column_distinct_values_to_equal_set: (check) => [...containsSet(check), ...inSet('in')(check)],
    column_values_to_match_regex_list: matchingList(''),
    column_values_to_not_match_regex_list: matchingList('not '),
    column_proportion_of_unique_values_to_be_between: (check) => {
      const value = check.operand(check.take('column'));
      const ratio = `${value}.nunique() / ${value}.count()`;
      return boundsOf(check).map(([, operator, bound]) => ({ expression: `${ratio} ${operator} ${literal(bound)}` }));
    },
    column_values_to_not_be_null: (check) => [
      { metric: 'nullValues', column: check.column(check.take('column')), ...(toleranceOf(check) ?? { mustBe: 0 }) },
    ],
    column_values_to_be_null: (check) => [
      { expression: `${check.operand(check.take('column'))}.isnull()`, ...toleranceOf(check) },
    ],
    column_values_to_be_unique: (check) => unique(check, [check.take('column')], 'duplicateValues'),
    compound_columns_to_be_unique: (check) => unique(check, check.take('column_list'), 'surplusRows'),
    column_values_to_be_in_set: inSet('in'),
    column_distinct_values_to_be_in_set: inSet('in'),
    column_values_to_not_be_in_set: inSet('not in'),
    column_values_to_match_regex: matching(''),
    column_values_to_not_match_regex: matching('not '),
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
    column_value_lengths_to_equal: eachValue(
      (check, value) => `${value()}.str.len() == ${literal(check.take('value'))}`,
    ),
    column_min_to_be_between: statistic('min'),
    column_max_to_be_between: statistic('max'),
    column_mean_to_be_between: statistic('mean'),
    column_median_to_be_between: statistic('median'),
    column_sum_to_be_between: statistic('sum'),
    column_stdev_to_be_between: statistic('stddev'),
    column_unique_value_count_to_be_between: statistic('distinctCount'),
    column_pair_values_to_be_equal: pair(() => '=='),
    column_pair_values_a_to_be_greater_than_b: pair((check) => (check.take('or_equal') ? '>=' : '>')),
  } satisfies Record<string, Translator>),
);

function translateExpectation(written: unknown): Translation {
  const { type, expectation_type, kwargs, severity, description } = isRecord(written) ? written : ({} as Mapping);
  const name = String(type ?? expectation_type);
  const check = new CheckWriter(kwargs);
  const column = isRecord(kwargs) && typeof kwargs.column === 'string' ? `(${kwargs.column})` : '';
  return check.translate({ label: name + column }, () => {
    const translator = translators.get(name.replace(/^expect_/, '').toLowerCase());
    if (!translator) throw new Untranslatable('this expectation has no equivalent');
    for (const describing of ['batch_id', 'result_format', 'catch_exceptions', 'include_config'])
      check.take(describing);
    const info = {
      description: typeof description === 'string' ? description : name + column,
      ...((severity === 'warning' || severity === 'info') && { severity: 'warning' }),
    };
    const condition = name.includes('type') ? undefined : rowCondition(check);
    for (const implementation of translator(check)) {
      const where = [condition, implementation.where].filter(Boolean).join(' AND ');
      check.addTrothRule({ ...implementation, ...(where && { where }) }, info);
    }
  });
}

/** Takes a suite, a list of expectations or one expectation. */
export function translateExpectations(document: unknown): Translation[] {
  const listed = isRecord(document) && Array.isArray(document.expectations) ? document.expectations : document;
  return [listed].flat().map(translateExpectation);
}

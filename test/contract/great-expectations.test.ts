import { join } from 'node:path';
import { expect, test } from 'vitest';
import { strptimePattern } from '../../src/contract/foreign/great-expectations-strftime.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith } from '../support/cli.ts';

type Expectation = [name: string, kwargs: object];

const header = 'id,a,b,tag,is open,day';
const rows = [
  '1,1,3,ab,true,2024-02-29',
  '2,2,2,ab,true,2024-1-5',
  '3,4,,cd,false,',
  '4,9,1,,true,',
  '5,,,,,',
  '6,,,,,',
];

function imported(...expectations: Expectation[]) {
  const suite = { name: 't', expectations: expectations.map(([type, kwargs]) => ({ type, kwargs })) };
  return importContract('great-expectations', JSON.stringify(suite), { file: 't.json' });
}

async function verdict(expectation: Expectation, lines: string[] = rows): Promise<string> {
  const data = join(folderWith({ 't.csv': `${[header, ...lines].join('\n')}\n` }), 't.csv');
  const contract = contractFromDocument(odcsDocument(imported(expectation).contract), { location: 't' });
  return (await runContract(contract, { data })).result;
}

const quantile = (at: number, low: number | null, high: number | null) => ({
  column: 'a',
  quantile_ranges: { quantiles: [at], value_ranges: [[low, high]] },
});
const pair = { column_A: 'a', column_B: 'b' };
const both = { column_list: ['a', 'b'] };
const complete = { ignore_row_if: 'any_value_is_missing' };

/** Each has arguments that pass, and a change to them that fails. */
const cases: [name: string, passing: object, failing: object][] = [
  ['table_columns_to_match_set', { column_set: ['id'], exact_match: null }, { exact_match: undefined }],
  ['compound_columns_to_be_unique', both, { ignore_row_if: 'never' }],
  ['compound_columns_to_be_unique', { column_list: ['b', 'is open'] }, { column_list: ['tag', 'is open'] }],
  ['compound_columns_to_be_unique', { ...both, ignore_row_if: 'never', mostly: 0.66 }, { mostly: 0.67 }],
  ['column_values_to_be_unique', { column: 'tag', mostly: 0.33 }, { mostly: 0.34 }],
  ['column_values_to_be_unique', { column: 'tag', mostly: 0.9, row_condition: 'id > 1' }, { row_condition: 'id < 3' }],
  ['column_values_to_be_in_set', { column: 'is open', value_set: [true], mostly: 0.75 }, { mostly: 0.76 }],
  ['column_values_to_match_like_pattern', { column: 'tag', like_pattern: '__' }, { like_pattern: 'a%' }],
  [
    'column_values_to_not_match_like_pattern_list',
    { column: 'tag', like_pattern_list: ['x%'] },
    { like_pattern_list: ['x%', '_d'] },
  ],
  [
    'column_values_to_match_strftime_format',
    { column: 'day', strftime_format: '%Y-%m-%d' },
    { strftime_format: '%Y-%d-%m' },
  ],
  ['column_value_z_scores_to_be_less_than', { column: 'b', threshold: 1.01, double_sided: true }, { threshold: 1 }],
  ['column_quantile_values_to_be_between', quantile(0.5, 4, 4), quantile(0.5, null, 3.9)],
  ['column_quantile_values_to_be_between', quantile(0.25, 2, null), quantile(0.25, 2.1, null)],
  [
    'column_quantile_values_to_be_between',
    { ...quantile(0.5, 3, 3), allow_relative_error: 'linear' },
    quantile(0.5, 4, 4),
  ],
  ['column_proportion_of_non_null_values_to_be_between', { column: 'b', min_value: 0.5 }, { strict_min: true }],
  ['column_most_common_value_to_be_in_set', { column: 'tag', value_set: ['ab'] }, { value_set: ['cd'] }],
  ['column_most_common_value_to_be_in_set', { column: 'a', value_set: [9], ties_okay: true }, { ties_okay: false }],
  ['column_pair_values_to_be_equal', { ...pair, mostly: 0.25 }, { ignore_row_if: 'neither' }],
  [
    'column_pair_values_to_be_in_set',
    {
      ...pair,
      value_pairs_set: [
        [1, 3],
        [4, null],
      ],
      mostly: 0.5,
    },
    { mostly: 0.51 },
  ],
  ['multicolumn_sum_to_equal', { ...both, ...complete, sum_total: 4, mostly: 0.66 }, { ignore_row_if: undefined }],
  ['multicolumn_values_to_be_equal', { ...both, ignore_row_if: 'never', mostly: 0.5 }, complete],
  ['select_column_values_to_be_unique_within_record', { ...both, mostly: 0.75 }, { mostly: 1 }],
  [
    'column_values_to_be_between',
    { column: 'a', max_value: 9, auto: true, parse_strings_as_datetimes: false },
    { max_value: 8 },
  ],
];

test.each(cases)('expect_%s holds with %j, and not with %j', async (name, passing, failing) => {
  expect(await verdict([`expect_${name}`, passing])).toBe('passed');
  expect(await verdict([`expect_${name}`, { ...passing, ...failing }])).toBe('failed');
});

test('a query for unexpected rows must find none', async () => {
  const over = (limit: number): Expectation => [
    'unexpected_rows_expectation',
    { unexpected_rows_query: `SELECT id FROM {batch} WHERE length(tag) > ${limit};` },
  ];
  expect([await verdict(over(2)), await verdict(over(1))]).toEqual(['passed', 'failed']);
});

test.each([
  ['column_mean_to_be_between', { column: 'a', min_value: 0 }, 'failed'],
  ['column_sum_to_be_between', { column: 'a', min_value: 0 }, 'passed'],
  ['column_quantile_values_to_be_between', quantile(0.5, 0, null), 'failed'],
  ['column_proportion_of_unique_values_to_be_between', { column: 'a', min_value: 0.1 }, 'failed'],
  ['column_proportion_of_unique_values_to_be_between', { column: 'a', min_value: 0 }, 'passed'],
])('on no rows, expect_%s with %j has %s', async (name, kwargs, result) => {
  expect(await verdict([`expect_${name}`, kwargs], [])).toBe(result);
});

const isAbove = { type: 'comparison', column: { name: 'a' }, operator: '>', parameter: 2 };
const lacksB = { type: 'nullity', column: { name: 'b' }, is_null: true };

test.each([
  ['a != 1', 'pandas', 5],
  ['col("a") != 1', 'great_expectations__experimental__', 3],
  ['col("b").notNull()', 'great_expectations', 3],
  ['~(a > 1) & tag.isna()', 'pandas', 2],
  ["not (tag in ['ab'] or a > -1)", 'pandas', 2],
  [{ type: 'or', conditions: [isAbove, lacksB] }, undefined, 4],
  [{ ...isAbove, operator: 'NOT_IN', parameter: [1, 2] }, undefined, 4],
  [{ type: 'pass_through', pass_through_filter: 'a <= 2' }, undefined, 2],
])('the row condition %j of %s keeps %s rows', async (row_condition, condition_parser, value) => {
  expect(await verdict(['expect_table_row_count_to_equal', { value, row_condition, condition_parser }])).toBe('passed');
});

test.each(['a < b', '`is open` == True', 'id == 9007199254740993', 'tag.str.len() > 1', 'a >'])(
  'the row condition %s is left out',
  (row_condition) => {
    const { notes } = imported(
      ['expect_column_to_exist', { column: 'a' }],
      ['expect_table_row_count_to_equal', { value: 1, row_condition }],
    );
    expect(notes).toHaveLength(1);
  },
);

test('a list of types declares the one kind that its names share', () => {
  const lists = [
    ['NTEXT', 'object', 'str'],
    ['BIT', 'TINYINT', 'bool'],
    ['TINYINT', 'UInt8Dtype'],
    ['object'],
    ['str', 'int'],
  ];
  const { contract, notes } = imported(
    ...lists.map(
      (type_list, index): Expectation => [
        'expect_column_values_to_be_in_type_list',
        { column: `c${index}`, type_list },
      ],
    ),
  );
  expect(contract.tables[0].columns.map(({ logicalType }) => logicalType)).toEqual(['string', 'boolean', 'integer']);
  expect(notes).toHaveLength(2);
});

test('each expectation that is left out is listed, even where two read alike', () => {
  const rising: Expectation = ['expect_column_values_to_be_increasing', { column: 'a' }];
  const { notes } = imported(
    ['expect_column_to_exist', { column: 'a' }],
    rising,
    rising,
    ['expect_column_min_to_be_between', { column: 'a', min_value: 0, strict_min: { $PARAMETER: 'strict' } }],
    ['expect_column_values_to_match_strftime_format', { column: 'day', strftime_format: '%Y%m%d' }],
  );
  expect(notes.map(({ message }) => message)).toEqual([
    'expect_column_values_to_be_increasing(a): this expectation has no equivalent',
    'expect_column_values_to_be_increasing(a) #2: this expectation has no equivalent',
    'expect_column_min_to_be_between(a): it has a suite parameter',
    expect.stringContaining('with separators between them'),
  ]);
});

test('a strftime format accepts exactly the days of the calendar', () => {
  const pattern = new RegExp(`^(?:${strptimePattern('%d.%m.%Y')})$`);
  const upTo = (count: number): number[] => [...Array(count).keys()];
  const dates = [1900, 2000, 2023, 2024].flatMap((year) =>
    upTo(14).flatMap((month) => upTo(33).map((day) => ({ day, month, year }))),
  );
  const real = dates.filter(
    ({ day, month, year }) => new Date(Date.UTC(year, month - 1, day)).getUTCMonth() === month - 1,
  );
  expect(dates.filter(({ day, month, year }) => pattern.test(`${day}.${month}.${year}`))).toEqual(real);
});

// One check of each kind that Troth translates, for the table `parcels` of the suite `verdicts`.

type Mapping = Record<string, unknown>;

const sizes = ['S', 'M', 'L'];
const columns = ['id', 'code', 'size', 'weight', 'items', 'depot', 'sent', 'arrived'];
const heavy = 'SELECT * FROM parcels WHERE weight > 100';

const singleChecks: unknown[] = [
  'row_count between 195 and 200',
  'row_count not between 190 and 199',
  'row_count between (199 and 205]',
  { row_count: { warn: 'when < 200', fail: 'when < 190' } },
  { 'row_count > 66': { filter: "size = 'S'" } },
  'row_count same as depots',
  'missing_count(code) = 0',
  'missing_percent(weight) < 2%',
  { 'missing_count(size) = 0': { 'missing values': ['n/a'] } },
  { 'missing_count(size) = 0': { 'missing regex': '^n/' } },
  { 'invalid_count(size) = 0': { 'valid values': sizes } },
  { 'invalid_count(size) = 0': { 'valid values': sizes, 'missing values': ['n/a'] } },
  { 'invalid_percent(size) < 2%': { 'valid values': sizes } },
  { 'invalid_count(size) = 0': { 'invalid values': ['XL'] } },
  { 'invalid_count(code) = 0': { 'valid regex': '^P-\\d+$' } },
  { 'invalid_count(code) = 0': { 'invalid regex': 'p' } },
  { 'invalid_count(code) = 0': { 'valid length': 6 } },
  { 'invalid_count(code) = 0': { 'valid min length': 6, 'valid max length': 7 } },
  { 'invalid_count(weight) = 0': { 'valid min': 0, 'valid max': 100 } },
  'duplicate_count(id) = 0',
  'duplicate_count(id) < 2',
  'duplicate_count(code) = 0',
  'duplicate_percent(id) < 1%',
  'duplicate_count(id, code) = 0',
  'min(weight) >= 0',
  'max(weight) < 100',
  'avg(weight) between 24 and 27',
  'sum(items) = 600',
  'stddev(weight) < 16',
  'stddev_pop(weight) < 16',
  'variance(weight) < 250',
  'percentile(weight, 0.99) <= 50',
  'min_length(code) = 6',
  'max_length(code) <= 6',
  'avg_length(code) = 6',
  'freshness(arrived) < 2d',
  'values in (depot) must exist in depots (id)',
  { 'failed rows': { 'fail condition': 'arrived < sent' } },
  { 'failed rows': { 'fail query': heavy } },
  { 'failed rows': { 'fail query': heavy, warn: 'when > 0' } },
  { 'spread < 60': { 'spread expression': 'max(weight) - min(weight)' } },
  { 'kinds = 3': { 'kinds query': 'SELECT count(DISTINCT size) FROM parcels' } },
  { schema: { fail: { 'when required column missing': ['id', 'note'] } } },
  { schema: { warn: { 'when forbidden column present': ['no*'] } } },
  { schema: { fail: { 'when wrong column type': { items: 'integer' } } } },
  { schema: { fail: { 'when forbidden column present': ['not'] } } },
  { 'invalid_percent(code) < 100': { 'valid format': 'integer' } },
  { 'invalid_count(code) = 0': { 'invalid format': 'positive decimal' } },
  { 'missing_count(code) = 0': { 'missing format': 'integer' } },
  { 'invalid_count(weight) = 0': { 'valid min': '0', 'include null': true } },
  { 'missing_count(weight) = 0': { warn: 'when > 3' } },
  { row_count: { warn: 'when < 190 when > 199' } },
  'max_length(code) not between 7 and 9',
  'values in depot must exist in depots id',
  'values in (id, depot) must exist in parcels (id, depot)',
];

const onParcels = (check: unknown, sections: Mapping = {}): Mapping => ({ ...sections, 'checks for parcels': [check] });

export const sodaClChecks: Mapping[] = [
  ...singleChecks.map((check) => onParcels(check)),
  onParcels(
    { 'invalid_count(size) = 0': { 'valid values': ['XL'] } },
    { 'configurations for parcels': { 'valid values for size': sizes } },
  ),
  onParcels('missing_count(size) = 0', { 'configurations for parcels': { 'missing values for size': ['n/a'] } }),
  onParcels({ 'row_count > 66': { filter: `size = '\${size}'` } }, { variables: { size: 'S' } }),
  onParcels('row_count > 0', { checks: [{ 'failed rows': { 'fail query': heavy } }] }),
  { 'filter parcels [small]': { where: "size = 'S'" }, 'checks for parcels [small]': ['row_count > 66'] },
  { 'for each dataset T': { datasets: ['ds.parcels', 'depots', 'exclude depots'], checks: ['row_count = 200'] } },
];

const dataset = 'ds/main/parcels';
const onColumn = (name: string, check: Mapping, keys: Mapping = {}): Mapping => ({
  dataset,
  columns: [{ name, ...keys, checks: [check] }],
});
const onTable = (check: Mapping, more: Mapping = {}): Mapping => ({ dataset, columns: [], checks: [check], ...more });
const under = (limit: number, more: Mapping = {}): Mapping => ({ threshold: { must_be_less_than: limit, ...more } });
const percent = { metric: 'percent' };
const declared = { columns: columns.map((name) => ({ name })) };

export const sodaContracts: Mapping[] = [
  onTable({ row_count: { threshold: { must_be_between: { greater_than: 199, less_than_or_equal: 205 } } } }),
  onTable({ row_count: { threshold: { must_be_not_between: { less_than: 190, greater_than: 199 } } } }),
  onTable({ row_count: null }, { filter: "size = 'XL'" }),
  onTable({ schema: null }, declared),
  onTable({ schema: { allow_extra_columns: true, allow_other_column_order: true } }, { columns: [{ name: 'note' }] }),
  onTable({ freshness: { column: 'arrived', ...under(2, { unit: 'day' }) } }),
  onTable({ duplicate: { columns: ['id', 'size'] } }),
  onTable({ failed_rows: { expression: 'arrived < sent' } }),
  onTable({ failed_rows: { query: heavy, ...under(2) } }),
  onTable({ metric: { expression: 'max(weight) - min(weight)', ...under(60) } }),
  onColumn('code', { missing: null }),
  onColumn('weight', { missing: under(2, { ...percent, level: 'warn' }) }),
  onColumn('size', { missing: null }, { missing_values: ['n/a'] }),
  onColumn('size', { invalid: null }, { valid_values: sizes, missing_values: ['n/a'] }),
  onColumn('size', { invalid: { valid_values: sizes, ...under(2, percent) } }),
  onColumn('code', { invalid: { valid_format: { name: 'code', regex: '^P-\\d+$' } } }),
  onColumn('weight', { invalid: { valid_min: 0, valid_max: 100, filter: 'items > 1' } }),
  onColumn('depot', { invalid: { valid_reference_data: { dataset: 'ds/main/depots', column: 'id' } } }),
  onColumn('code', { duplicate: null }),
  onColumn('id', { duplicate: under(2) }),
  onColumn('id', { duplicate: under(1, percent) }),
  onColumn('weight', { aggregate: { function: 'avg', ...under(27) } }),
  onColumn('code', { aggregate: { function: 'max_length', ...under(7) } }),
];

const range = (column: string, min_value: number, max_value: number): Mapping => ({ column, min_value, max_value });
const quantile = (at: number, low: number | null, high: number | null): Mapping => ({
  column: 'weight',
  quantile_ranges: { quantiles: [at], value_ranges: [[low, high]] },
});
const weighedWhere = (row_condition: unknown, condition_parser?: string): Mapping => ({
  column: 'weight',
  row_condition,
  condition_parser,
});
const depotAndItems = { column_A: 'depot', column_B: 'items' };
const expectations: [string, Mapping][] = [
  ['table_row_count_to_be_between', { min_value: 195, max_value: 200 }],
  ['table_row_count_to_equal', { value: 200 }],
  ['table_column_count_to_equal', { value: 8 }],
  ['table_columns_to_match_ordered_list', { column_list: columns }],
  ['table_columns_to_match_set', { column_set: columns.toReversed() }],
  ['table_columns_to_match_set', { column_set: ['id', 'note'], exact_match: false }],
  ['column_to_exist', { column: 'note' }],
  ['column_values_to_be_of_type', { column: 'items', type_: 'int32' }],
  ['column_values_to_not_be_null', { column: 'code' }],
  ['column_values_to_not_be_null', { column: 'weight', mostly: 0.98 }],
  ['column_values_to_not_be_null', { column: 'weight', row_condition: 'size == "S"', condition_parser: 'pandas' }],
  ['column_values_to_be_null', { column: 'weight', mostly: 0.02 }],
  ['column_values_to_be_unique', { column: 'code' }],
  ['compound_columns_to_be_unique', { column_list: ['id', 'size'] }],
  ['column_values_to_be_in_set', { column: 'size', value_set: sizes }],
  ['column_values_to_be_in_set', { column: 'size', value_set: sizes, mostly: 0.98 }],
  ['column_values_to_not_be_in_set', { column: 'size', value_set: ['XL'] }],
  ['column_distinct_values_to_be_in_set', { column: 'size', value_set: sizes }],
  ['column_distinct_values_to_contain_set', { column: 'size', value_set: ['S', 'XL'] }],
  ['column_distinct_values_to_equal_set', { column: 'size', value_set: sizes }],
  ['column_values_to_match_regex', { column: 'code', regex: '^P-\\d+$' }],
  ['column_values_to_not_match_regex', { column: 'code', regex: 'p' }],
  ['column_values_to_match_regex_list', { column: 'code', regex_list: ['^P', '\\d$'], match_on: 'all' }],
  ['column_values_to_not_match_regex_list', { column: 'code', regex_list: ['p', 'x'] }],
  ['column_values_to_be_between', range('weight', 0, 100)],
  ['column_values_to_be_between', { column: 'weight', min_value: 0, strict_min: true, mostly: 0.99 }],
  ['column_value_lengths_to_be_between', range('code', 6, 7)],
  ['column_value_lengths_to_equal', { column: 'code', value: 6 }],
  ['column_min_to_be_between', range('weight', 0, 1)],
  ['column_max_to_be_between', range('weight', 40, 50)],
  ['column_mean_to_be_between', range('weight', 24, 27)],
  ['column_median_to_be_between', range('weight', 25.5, 25.5)],
  ['column_sum_to_be_between', range('items', 600, 600)],
  ['column_stdev_to_be_between', range('weight', 10, 16)],
  ['column_unique_value_count_to_be_between', range('size', 3, 3)],
  ['column_proportion_of_unique_values_to_be_between', range('id', 0.99, 1)],
  ['column_pair_values_to_be_equal', { column_A: 'depot', column_B: 'items' }],
  ['column_pair_values_a_to_be_greater_than_b', { column_A: 'arrived', column_B: 'sent', or_equal: true }],
  ['table_columns_to_match_set', { column_set: ['id', 'note'], exact_match: null }],
  ['column_values_to_be_in_type_list', { column: 'items', type_list: ['BYTEINT', 'Int32Dtype', 'int32'] }],
  ['column_values_to_not_be_null', weighedWhere('(depot != 4) & ~(size.isin(["M", "L"])) & (id > 2)', 'pandas')],
  ['column_values_to_not_be_null', weighedWhere('depot != 5 and id == 3 or id in [4] and items < 0', 'pandas')],
  ['column_values_to_not_be_null', weighedWhere('col("depot").notNull()', 'great_expectations')],
  [
    'column_values_to_not_be_null',
    weighedWhere({
      type: 'and',
      conditions: [
        { type: 'comparison', column: { name: 'size' }, operator: 'NOT_IN', parameter: ['M', 'L'] },
        { type: 'nullity', column: { name: 'depot' }, is_null: true },
      ],
    }),
  ],
  ['column_values_to_be_unique', { column: 'id', mostly: 0.98 }],
  ['compound_columns_to_be_unique', { column_list: ['id', 'size'], mostly: 0.98 }],
  ['compound_columns_to_be_unique', { column_list: ['id', 'code'], ignore_row_if: 'any_value_is_missing' }],
  ['column_values_to_match_like_pattern', { column: 'code', like_pattern: '_-1___' }],
  ['column_values_to_not_match_like_pattern', { column: 'size', like_pattern: '__%', mostly: 0.99 }],
  ['column_values_to_match_like_pattern_list', { column: 'code', like_pattern_list: ['%-10__', '%-11__'] }],
  ['column_values_to_not_match_like_pattern_list', { column: 'size', like_pattern_list: ['X%', '%/%'] }],
  ['column_values_to_match_strftime_format', { column: 'code', strftime_format: 'p-%Y' }],
  ['column_value_z_scores_to_be_less_than', { column: 'weight', threshold: 1.75, double_sided: true }],
  ['column_value_z_scores_to_be_less_than', { column: 'weight', threshold: 3, double_sided: false, mostly: 0.99 }],
  ['column_quantile_values_to_be_between', quantile(0.5, 26, 26)],
  ['column_quantile_values_to_be_between', quantile(0.25, null, 13)],
  ['column_quantile_values_to_be_between', { ...quantile(0.5, 25.5, 25.5), allow_relative_error: 'linear' }],
  ['column_proportion_of_non_null_values_to_be_between', range('weight', 0.985, 1)],
  ['column_most_common_value_to_be_in_set', { column: 'size', value_set: ['S'], ties_okay: true }],
  ['column_most_common_value_to_be_in_set', { column: 'id', value_set: [0] }],
  ['column_pair_values_to_be_equal', { ...depotAndItems, ignore_row_if: 'either_value_is_missing' }],
  [
    'column_pair_values_a_to_be_greater_than_b',
    { column_A: 'weight', column_B: 'items', or_equal: true, mostly: 0.985 },
  ],
  ['column_pair_values_to_be_in_set', { ...depotAndItems, value_pairs_set: [1, 2, 3, 4, 5].map((n) => [n, n]) }],
  ['multicolumn_sum_to_equal', { column_list: ['depot', 'items'], sum_total: 6, mostly: 0.2 }],
  ['multicolumn_values_to_be_equal', { column_list: ['depot', 'items'] }],
  ['select_column_values_to_be_unique_within_record', { column_list: ['weight', 'items', 'id'], mostly: 0.9 }],
];
const unexpectedRows = { unexpected_rows_query: 'SELECT * FROM {batch} WHERE weight > 100' };

export const expectationSuites: Mapping[] = [
  ...expectations.map(([name, kwargs]) => ({ type: `expect_${name}`, kwargs })),
  { type: 'unexpected_rows_expectation', kwargs: unexpectedRows },
].map((expectation) => ({ name: 'parcels', expectations: [expectation] }));

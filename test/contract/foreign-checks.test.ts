import { expect, test } from 'vitest';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { importContract } from '../../src/convert/import/import-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';

const now = new Date('2026-01-03T00:00:00Z');
const data = [
  { id: 1, code: 'ab', size: 5, at: new Date('2026-01-01T00:00:00Z') },
  { id: 2, code: 'n/a', size: -1, at: null },
  { id: 2, code: null, size: 9, at: null },
  { id: 4, code: 'abcd', size: null, at: null },
];
const types = { id: 'integer', code: 'string', size: 'integer', at: 'timestamp' };
const properties = Object.entries(types).map(([name, logicalType]) => ({ name, logicalType }));
const head = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 't', version: '1.0.0', status: 'active' };

/** The worst result of each embedded implementation, from one run. */
async function resultsOf(engine: string, implementations: unknown[]) {
  const quality = implementations.map((implementation, index) => ({
    id: `r${index}`,
    type: 'custom',
    engine,
    implementation,
  }));
  const contract = contractFromDocument({ ...head, schema: [{ name: 't', properties, quality }] }, { location: 't' });
  const { checks } = await runContract(contract, { data, now });
  return implementations.map((implementation, index) => {
    const own = checks.filter(({ qualityId }) => qualityId === `r${index}`).map(({ result }) => result);
    return [implementation, ['error', 'failed', 'warning', 'passed'].find((result) => own.includes(result))];
  });
}

test('embedded SodaCL is run, or warns', async () => {
  const cases = [
    ['checks for t:\n  - duplicate_count(id) = 0', 'failed'],
    ['- duplicate_count(id, code) = 0', 'passed'],
    ['- row_count between 1 and 4', 'passed'],
    ['- row_count not between 1 and 4', 'failed'],
    ['- row_count: {warn: when > 3, fail: when > 4}', 'warning'],
    ['- row_count: {fail: when between 2 and 9}', 'failed'],
    ['- missing_percent(code) < 30%', 'passed'],
    ['- missing_percent(code) < 30%: {missing values: [n/a]}', 'failed'],
    ['- missing_count(code) = 0: {filter: id = 1}', 'passed'],
    ['filter t [new]: {where: id > 2}\nchecks for t [new]: [row_count = 1]', 'passed'],
    ['- invalid_count(size) = 1: {valid min: 0, valid max: 9}', 'passed'],
    ['- invalid_count(code) = 2: {valid regex: "^[a-z]+$", valid max length: 2}', 'passed'],
    ['- invalid_count(code) = 0: {valid values: [ab, abcd]}', 'failed'],
    ['- invalid_count(code) = 1: {invalid values: [n/a]}', 'passed'],
    ['- sum(size) = 13', 'passed'],
    ['- avg(size) > 5', 'failed'],
    ['- freshness(at) < 2d1h', 'passed'],
    ['- freshness(at): {fail: when > 47h}', 'failed'],
    ['- failed rows: {fail condition: size < 0}', 'failed'],
    ['- failed rows: {fail condition: size > 9}', 'passed'],
    ['- values in (size) must exist in t (id)', 'failed'],
    ['- schema: {fail: {when required column missing: [id, gone]}}', 'failed'],
    ['- invalid_count(code) = 0: {valid format: money}', 'warning'],
    ['- missing_count(code) = 3: {missing regex: "^ab"}', 'passed'],
    ['- row_count between (4 and 9]', 'failed'],
    ['- max_length(code) = 4', 'passed'],
    ['- percentile(size, 0.5) = 5', 'passed'],
    ['- spread = 10: {spread expression: max(size) - min(size)}', 'passed'],
    ['- failed rows: {fail query: SELECT * FROM t WHERE id > 3}', 'failed'],
    ['- schema: {warn: {when forbidden column present: ["co%"]}}', 'warning'],
    ['- schema: {fail: {when forbidden column present: ["%secret%"]}}', 'passed'],
    ['for each dataset T: {datasets: [t], checks: [row_count = 3]}', 'failed'],
    ['- change for row_count < 5', 'warning'],
    ['[unclosed', 'warning'],
  ];
  expect(
    await resultsOf(
      'soda',
      cases.map(([text]) => text),
    ),
  ).toEqual(cases);
});

test('an embedded contract of Soda 4 is run, or warns', async () => {
  const onColumn = (name: string, check: string) =>
    `{dataset: s/d/main/t, columns: [{name: ${name}, checks: [${check}]}]}`;
  const cases = [
    [onColumn('id', 'missing'), 'passed'],
    [onColumn('code', 'missing'), 'failed'],
    [onColumn('code', '{missing: {threshold: {metric: percent, must_be_less_than: 26}}}'), 'passed'],
    [onColumn('code', '{missing: {threshold: {level: warn}}}'), 'warning'],
    [onColumn('id', '{duplicate: {threshold: {must_be: 1}}}'), 'passed'],
    [onColumn('size', '{invalid: {valid_min: 0}}'), 'failed'],
    [onColumn('size', '{aggregate: {function: sum, threshold: {must_be: 13}}}'), 'passed'],
    ['{dataset: t, columns: [{name: id}], checks: [schema]}', 'failed'],
    ['{dataset: t, filter: id > 2, checks: [{row_count: {threshold: {must_be: 1}}}]}', 'passed'],
    ['{dataset: t, checks: [group_by]}', 'warning'],
  ];
  expect(
    await resultsOf(
      'soda',
      cases.map(([text]) => text),
    ),
  ).toEqual(cases);
});

test('embedded expectations are run, or warn', async () => {
  const cases = [
    ['table_row_count_to_be_between', { min_value: 4, strict_min: true }, 'failed'],
    ['column_to_exist', { column: 'gone' }, 'failed'],
    ['column_values_to_not_be_null', { column: 'code', mostly: 0.75 }, 'passed'],
    ['column_values_to_not_be_null', { column: 'code', mostly: 0.76 }, 'failed'],
    ['column_values_to_be_between', { column: 'size', min_value: 0, max_value: null, mostly: 0.66 }, 'passed'],
    ['column_values_to_be_between', { column: 'size', min_value: 0, mostly: 0.7 }, 'failed'],
    ['column_values_to_be_in_set', { column: 'size', value_set: [-1, 5, 9] }, 'passed'],
    ['column_values_to_not_match_regex', { column: 'code', regex: '\\W' }, 'failed'],
    ['column_value_lengths_to_be_between', { column: 'code', min_value: 2, max_value: 4 }, 'passed'],
    ['column_values_to_be_unique', { column: 'id' }, 'failed'],
    ['column_median_to_be_between', { column: 'size', min_value: 5, max_value: 5 }, 'passed'],
    ['column_pair_values_A_to_be_greater_than_B', { column_A: 'size', column_B: 'id' }, 'failed'],
    ['column_values_to_not_be_null', { column: 'code', row_condition: 'id == 1' }, 'passed'],
    ['column_values_to_not_be_null', { column: 'code', row_condition: 'col("id") == 2' }, 'failed'],
    ['column_values_to_not_be_null', { column: 'code', row_condition: 'id > size' }, 'warning'],
    ['table_column_count_to_equal', { value: 4 }, 'passed'],
    ['table_columns_to_match_set', { column_set: ['at', 'id', 'code', 'size'] }, 'passed'],
    ['table_columns_to_match_set', { column_set: ['id'] }, 'failed'],
    ['table_columns_to_match_ordered_list', { column_list: ['at', 'id', 'code', 'size'] }, 'failed'],
    ['column_distinct_values_to_contain_set', { column: 'id', value_set: [1, 3] }, 'failed'],
    ['column_max_to_be_between', { column: 'size', max_value: { $PARAMETER: 'most' } }, 'warning'],
    ['column_kl_divergence_to_be_less_than', { column: 'size' }, 'warning'],
  ].map(([name, kwargs, result]) => [{ type: `expect_${name}`, kwargs }, result]);
  expect(
    await resultsOf(
      'greatExpectations',
      cases.map(([expectation]) => expectation),
    ),
  ).toEqual(cases);
});

test('an import writes native rules, declares what it can, and lists the rest', async () => {
  const text = 'checks for t:\n  - max(size) < 9: {name: small}\n  - skew(size) > 1\n  - missing_count(id) = 0';
  const { contract, notes } = importContract('sodacl', text, { file: 'checks.yml' });
  expect(notes).toEqual([{ path: 't', message: 'skew(size) > 1: the metric skew has no equivalent' }]);
  expect(contract.tables[0].columns).toMatchObject([{ name: 'size', logicalType: 'number' }, { name: 'id' }]);
  const { checks } = await runContract(contractFromDocument(odcsDocument(contract), { location: 't' }), { data });
  expect(checks.filter(({ result }) => result !== 'passed')).toMatchObject([
    { ruleName: 'small', diagnostics: { value: 9 } },
  ]);
});

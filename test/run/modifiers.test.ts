import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument, readContractDocument } from '../../src/contract/read-contract.ts';
import { exportContract } from '../../src/convert/export/export-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { withDuckDb } from '../../src/duckdb/with-duckdb.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { salesColumns, salesMisses, salesRows, salesSchema } from '../engines/sales.ts';
import { folderWith } from '../support/cli.ts';

const head = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 't', version: '1.0.0', status: 'active' };
const read = (document) => contractFromDocument(document, { location: 't.yaml' });
const documentOf = (implementations, keys = {}) => {
  const quality = implementations.map((implementation) => ({ type: 'custom', engine: 'troth', implementation }));
  const properties = ['g', 'n'].map((name) => ({ name, logicalType: 'integer', ...keys[name] }));
  return { ...head, schema: [{ name: 't', properties, quality }] };
};
const rulesOf = ({ checks }) => checks.filter(({ category }) => category === 'quality');

test('files give what the databases give', async () => {
  const lines = [Object.keys(salesColumns), ...salesRows.map(Object.values)].map((cells) => cells.join());
  const folder = folderWith({ 'sales.csv': lines.join('\n'), 'makers.csv': 'id\n1\n2\n' });
  const run = await runContract(read({ ...head, schema: salesSchema }), {
    data: join(folder, '{model}.csv'),
    samples: true,
  });
  expect(salesMisses(run)).toEqual([]);
});

test('a rule under groupBy fails in as many groups as fail it alone', async () => {
  const rules = [
    { column: 'n', statistic: 'median', mustBeLessThan: 2.5 },
    { column: 'n', statistic: 'sum', mustBeBetween: [2, 6] },
    { column: 'n', metric: 'duplicateValues', mustBe: 0 },
    { column: 'n', metric: 'nullValues', unit: 'percent', mustBeLessThan: 50 },
    { expression: 'n != 3', mustBeLessThan: 2 },
  ];
  const row = fc.record({ g: fc.nat(2), n: fc.option(fc.nat(4)) });
  const property = fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 12 }), async (data) => {
    const groups = [...new Set(data.map(({ g }) => g))];
    const variants = [{ groupBy: 'g' }, ...groups.map((g) => ({ where: `g = ${g}` }))];
    const contract = read(documentOf(rules.flatMap((rule) => variants.map((variant) => ({ ...rule, ...variant })))));
    const checks = rulesOf(await runContract(contract, { data }));
    for (const [index] of rules.entries()) {
      const [grouped, ...alone] = checks.slice(index * variants.length, (index + 1) * variants.length);
      expect(grouped.diagnostics.value).toBe(alone.filter(({ result }) => result === 'failed').length);
    }
  });
  await fc.assert(property, { seed: 22, numRuns: 5 });
});

test('warn has a threshold of its own', async () => {
  const contract = read(documentOf([{ expression: 'n > 0', mustBeLessThan: 2, warn: { mustBe: 0 } }]));
  const resultOn = async (...ns) => (await runContract(contract, { data: ns.map((n) => ({ g: 1, n })) })).result;
  expect([await resultOn(1), await resultOn(0), await resultOn(0, 0)]).toEqual(['passed', 'warning', 'failed']);
});

test("a sensitive column's keys and aggregates are withheld", async () => {
  const rules = [
    { metric: 'rowCount', groupBy: 'n', mustBe: 9 },
    { expression: 'n.max() < 1' },
    { column: 'n', statistic: 'median', groupBy: 'g', mustBe: 0 },
  ];
  const contract = read(documentOf(rules, { n: { classification: 'pii' } }));
  const run = await runContract(contract, { data: [{ g: 1, n: 73917391 }], samples: true });
  expect(rulesOf(run).map(({ result }) => result)).toEqual(['failed', 'failed', 'failed']);
  expect(JSON.stringify(run)).not.toContain('73917391');
});

test('quarantine takes only offending rows in scope, and none for a share', async () => {
  const folder = folderWith({ 't.csv': 'g,n\n1,5\n1,5\n2,5\n2,7\n3,0\n' });
  const rules = [
    { column: 'n', metric: 'duplicateValues', where: 'g = 1', mustBe: 0 },
    { column: 'n', share: [7], mustBeGreaterThan: 90 },
    { metric: 'rowCount', where: 'g = 2', mustBe: 0 },
    { predicate: 'n > 6', where: 'g = 3' },
  ];
  const failedRows = join(folder, 'failed.ndjson');
  await runContract(read(documentOf(rules)), { data: join(folder, 't.csv'), failedRows });
  const rows = readFileSync(failedRows, 'utf8').trim().split('\n');
  expect(rows.map((line) => Number(JSON.parse(line).g))).toEqual([1, 1, 3]);
});

test.each([
  { column: 'n', statistic: 'percentile', mustBe: 1 },
  { column: 'n', statistic: 'mean', percentile: 5, mustBe: 1 },
  { column: 'n', drift: [1, 1], bins: [2, 1] },
  { column: 'n', drift: { 1: 1 }, groupBy: 'g' },
  { gaps: 'day' },
  { freshness: '1h', where: 'g = 1' },
  { predicate: 'n > 0', where: ' ' },
])('%j fails check', (implementation) => {
  const { problems } = readContractDocument(documentOf([implementation]), { location: 't.yaml' });
  expect(problems.map(({ code }) => code)).toEqual(['incomplete-rule']);
});

test('an export to ODCS keeps every rule, and others list what they lose', () => {
  const contract = read({ ...head, schema: salesSchema });
  expect(compareContracts(contract, read(odcsDocument(contract))).changes).toEqual([]);
  const scoped = read(documentOf([{ column: 'n', metric: 'nullValues', where: 'g = 1', mustBe: 0 }]));
  for (const format of ['sql', 'jsonschema', 'akad']) {
    const { text, notes } = exportContract(scoped, format, { dialect: 'postgres' });
    expect(JSON.stringify(notes), format).toContain('where g = 1');
    expect(text, format).not.toMatch(/not.null/i);
  }
  expect(exportContract(scoped, 'dbt-models', {}).text).toMatch(/not_null:.*where: g = 1/s);
});

test.each([
  [{}, { where: 'g = 1' }, true],
  [{ where: 'g = 1' }, { where: 'g = 2' }, true],
  [{ groupBy: 'g' }, {}, true],
  [{}, { mustBeLessThan: 5 }, true],
  [{ mustBeLessThan: 5 }, { mustBeLessThan: 9 }, true],
  [{ mustBeLessThan: 5 }, { mustBeLessThan: 2 }, false],
])('diff from %j to %j', (before, after, isBreaking) => {
  const [old, next] = [before, after].map((keys) => read(documentOf([{ expression: 'n > 0', ...keys }])));
  expect(compareContracts(old, next).changes.some(({ severity }) => severity === 'BREAKING')).toBe(isBreaking);
});

test.each([
  ['t.ndjson', '{"g":1,"n":1.00000000000000000002}\n{"g":2,"n":1.00000000000000000001}\n', { increasesWith: 'g' }],
  ['t.csv', 'g,n\n1,1.000000000000000000\n2,1.000000000000000001\n', { statistic: 'max', mustBeLessOrEqualTo: 1 }],
  ['t.csv', 'g,n\n1,1\n2\n', { metric: 'rowCount', groupBy: 'g', mustBe: 2 }],
])('a rule on %s sees the rows as plain SQL reads them: %j', async (name, text, rule) => {
  const n = { logicalType: 'number', physicalType: 'decimal(38,20)' };
  const contract = read(documentOf([{ column: 'n', ...rule }], { n }));
  const run = await runContract(contract, { data: join(folderWith({ [name]: text }), name) });
  expect(rulesOf(run).map(({ result }) => result)).toEqual(['failed']);
});

test('on Parquet, distinct counts, percentiles and shared groups are those of the values', async () => {
  const path = join(folderWith({}), 't.parquet');
  const limits = [-(2n ** 63n), 2n ** 63n - 1n];
  const values = [...limits, ...fc.sample(fc.bigInt(-200n, 200n), { seed: 22, numRuns: 300 })];
  const rows = `SELECT unnest([${values}, NULL]::BIGINT[]) AS n, (n % 2)::TINYINT AS g`;
  await withDuckDb((duckDb) => duckDb.run(`COPY (${rows}) TO '${path}'`));
  const sorted = values.map(Number).sort((a, b) => a - b);
  const rules = [
    { column: 'n', statistic: 'distinctCount', mustBe: new Set(values).size },
    { column: 'n', statistic: 'distinctCount', where: 'n > 0', mustBe: new Set(values.filter((n) => n > 0)).size },
    { column: 'n', statistic: 'distinctCount', where: 'n IS NULL', mustBe: 0 },
    { column: 'g', statistic: 'distinctCount', mustBe: 3 },
    { column: 'n', statistic: 'median', mustBe: (sorted[150] + sorted[151]) / 2 },
    { column: 'n', statistic: 'percentile', percentile: 25, mustBe: 0.75 * sorted[75] + 0.25 * sorted[76] },
    { column: 'g', statistic: 'distinctCount', groupBy: 'g', mustBeLessThan: 2 },
    { metric: 'rowCount', groupBy: 'g', mustBeGreaterThan: 1 },
    { predicate: "CAST('x' || n AS INTEGER) > 0", groupBy: 'g' },
  ];
  const results = rulesOf(await runContract(read(documentOf(rules)), { data: path })).map(({ result }) => result);
  expect(results).toEqual([...Array(7).fill('passed'), 'failed', 'error']);
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { compareContracts } from '../../src/contract/diff/contract-diff.ts';
import { contractFromDocument, readContractDocument } from '../../src/contract/read-contract.ts';
import { odcsDocument } from '../../src/convert/export/odcs/export-odcs.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { compareLocations } from '../../src/run/compare-locations.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { ownRule, sqlRule } from '../engines/test-engine.ts';
import { column, contractOf, parquetOf } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const settings = new Settings();
const ruleOf = ({ checks }) => checks.find(({ type, qualityId }) => qualityId === 'r' || type.startsWith('reconcile'));

function twoFiles(here: string, there: string, implementation: object, secret: object = {}) {
  const folder = folderWith({ 'here.csv': here, 'there.csv': there });
  const servers = ['here', 'there'].map((server) => ({
    server,
    type: 'local',
    format: 'csv',
    path: join(folder, `${server}.csv`),
  }));
  const properties = [column('id', 'integer', { primaryKey: true }), column('n', 'number', secret)];
  return contractOf([{ name: 't', properties, quality: [ownRule('r', implementation)] }], {}, { servers });
}

async function duckDbWith(sql: string) {
  const path = join(folderWith(), 'shop.duckdb');
  const database = await DuckDb.open({ path });
  await database.run(sql).finally(() => database.close());
  return path;
}

test('values of unlike types are compared by what they are', async () => {
  const pairs = {
    same: [
      ['0.1::FLOAT', '0.10::DECIMAL(4,2)'],
      ['0.1::FLOAT', '0.1::FLOAT::DOUBLE'],
      ['7', "'7.0'"],
      ['1', 'TRUE'],
      ["'nan'::DOUBLE", 'NULL::INT'],
      ["DATE '2026-01-31'", "TIMESTAMPTZ '2026-01-31 01:00:00+01'"],
      ["TIME '09:30:00.50'", "'09:30:00.5'"],
      ["{'b': [1.0], 'a': 'x'}", `'{"a": "x", "b": [1]}'::JSON`],
      ["'\\x00A'::BLOB", "'\\x0041'"],
    ],
    different: [
      ['0.1::FLOAT', '0.1::DOUBLE'],
      ['9007199254740993', '9007199254740993::DOUBLE'],
      ['1000', '0.001::DOUBLE'],
      ['1000000000', '1000::DOUBLE'],
      ['0.12345678901234567891::DECIMAL(38,20)', '0.12345678901234568::DOUBLE'],
      ['7', "'007'"],
      ["TIMESTAMP_NS '2026-01-31 09:30:00.000000001'", "TIMESTAMP '2026-01-31 09:30:00'"],
      [`'{"a": 9007199254740993}'::JSON`, `'{"a": 9007199254740992}'::JSON`],
      [`'["1"]'::JSON`, '[1]'],
    ],
  };
  const named = Object.entries(pairs).flatMap(([kind, all]) =>
    all.map((pair, index) => ({ name: kind + index, pair })),
  );
  // Each pair has a row of its own, so that no other difference has it fetched.
  const fileOf = (side: number) =>
    parquetOf(
      `SELECT id * 64 AS id, ${named.map(({ name, pair }, at) => `CASE id WHEN ${at} THEN ${pair[side]} END AS ${name}`)} FROM range(${named.length}) AS t(id)`,
    );
  const run = await compareLocations(await fileOf(0), await fileOf(1), { key: ['id'], settings });
  expect(Object.keys(ruleOf(run).diagnostics.changed_columns)).toEqual(
    pairs.different.map((_, index) => `different${index}`),
  );
});

test('compare takes the key from a catalog, reads text as the stored types, and fetches only what differs', async () => {
  const rows = "SELECT i AS id, i / 4 AS rate, 'a|' || i AS note FROM range(5000) AS t(i)";
  const database = await duckDbWith(
    `CREATE SCHEMA mart; CREATE TABLE mart.t (id INT PRIMARY KEY, rate DECIMAL(9,2), note TEXT); INSERT INTO mart.t ${rows}`,
  );
  const lines = Array.from({ length: 5000 }, (_, id) => `${id},${id === 70 ? 'x' : id / 4},a|${id},1`);
  const file = join(folderWith({ 't.csv': `ID,rate,note,more\n${lines.join('\n')}\n` }), 't.csv');
  const run = await compareLocations(file, database, { table: 'mart.t', samples: true, settings });
  expect(ruleOf(run)).toMatchObject({
    failedSamples: [{ id: 70, troth_difference: 'rate is 17.5, not x' }],
    diagnostics: { value: 1, fetched_rows: 128 },
  });
  expect(run.checks.filter(({ result }) => result === 'failed').map(({ field }) => field)).toEqual(['more', null]);
});

test.each([
  ['1,1\n2,2', '1,1', { unit: 'percent', mustBeLessOrEqualTo: 50 }, 'passed 50 %: 1 row extra'],
  ['1,1\n2,2', '1,1\n2,3', { arguments: { properties: ['id'] } }, 'passed no differences'],
  ['1,1\n2,2', '1,5', { by: 'rowCount' }, 'failed 2 rows, not 1'],
  ['1,0.1\n2,0.2\n3,0.3', '3,0.3\n2,0.2\n1,0.1', { by: 'sums' }, 'passed no differences'],
  [
    '1,1e12\n2,0.25',
    '1,1e12\n2,0.250001',
    { by: 'sums' },
    'failed the sum of n is 1000000000000.25, not 1000000000000.250001',
  ],
  ['1,1e-9', '1,2e-9', { by: 'sums' }, 'failed the sum of n is 0.000000001, not 0.000000002'],
  ['1,1.00000000000000000001', '1,1.00000000000000000002', {}, 'failed 1 row changed (n in 1)'],
  ['1,1', '1,1,9', {}, 'error undefined'],
])('%j against %j with %j', async (here, there, keys, wanted) => {
  const contract = twoFiles(`id,n\n${here}\n`, `id,n\n${there}\n`, { reconcile: 'there', ...keys });
  const { result, observed } = ruleOf(await runContract(contract, { settings }));
  expect(`${result} ${observed}`).toBe(wanted);
});

test('a column that the other table lacks fails, and sensitive values are withheld', async () => {
  const lacking = await runContract(twoFiles('id,n\n1,\n', 'id\n1\n', { reconcile: 'there' }), { settings });
  expect(ruleOf(lacking)).toMatchObject({ result: 'failed', observed: 'there has no column n' });
  for (const keys of [
    { reconcile: 'there' },
    { reconcile: 'there', by: 'sums' },
    { column: 'n', references: 't.n', server: 'there' },
  ]) {
    const contract = twoFiles('id,n\n1,73917391\n', 'id,n\n1,73917392\n', keys, { classification: 'pii' });
    const run = await runContract(contract, { settings, samples: true });
    expect(ruleOf(run).result).toBe('failed');
    expect(JSON.stringify(run)).not.toContain('7391739');
  }
});

test('a table is never compared with itself, nor does a fetched contract reach past the rows that it is given', async () => {
  const contract = twoFiles('id,n\n1,1\n', 'id,n\n1,1\n', { reconcile: 'there' });
  const resultWith = async (options, own = contract) => ruleOf(await runContract(own, { settings, ...options })).result;
  const data = [{ id: 1, n: 1 }];
  expect(await resultWith({ server: 'there' })).toBe('skipped');
  expect(await resultWith({ data: contract.servers[1]?.options.path })).toBe('error');
  expect(await resultWith({ server: 'there', data })).toBe('passed');
  expect(await resultWith({ data }, { ...contract, origin: { ...contract.origin, fetched: true } })).toBe('error');
});

test('the rules survive an export, and check finds an unknown server', () => {
  for (const keys of [
    { reconcile: 'there', key: 'n', table: 'u', mustBeLessThan: 3 },
    { reconcile: 'there', by: 'sums' },
    { column: 'n', references: 'u.n', server: 'there' },
  ]) {
    const contract = twoFiles('', '', keys);
    const again = contractFromDocument(odcsDocument(contract), { location: 'c.yaml' });
    expect(compareContracts(contract, again).changes).toEqual([]);
    const misspelt = JSON.parse(
      JSON.stringify(contract.origin.document).replace(/("reconcile"|"u.n","server"):"there"/, '$1:"their"'),
    );
    expect(readContractDocument(misspelt, { location: 'c.yaml' }).problems.map(({ code }) => code)).toEqual([
      'invalid-reference',
    ]);
  }
});

test('a database given as data spans schemas, filters SQL rules and hands back its rows', async () => {
  const data =
    await duckDbWith(`CREATE SCHEMA mart; CREATE TABLE daily AS SELECT 99 AS n; CREATE TABLE days AS SELECT 1 AS n;
    CREATE TABLE mart.daily AS SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) AS t(n, secret)`);
  const quality = [
    sqlRule('whole', 'SELECT sum(n) FROM {object}', 6),
    sqlRule('qualified', 'SELECT sum({object}.n) FROM {schema}.{object}', 6),
    sqlRule('filtered', '-- A note\nWITH a AS (FROM {filtered} AS f) SELECT sum(n) FROM a', 3),
    sqlRule('counted', 'SELECT count(*) FROM {filtered} WHERE n > 1', 1),
    sqlRule('undeclared', 'SELECT sum(n) FROM daily', 99),
  ];
  const properties = [
    column('n', 'integer', { relationships: [{ to: 'days.n' }] }),
    column('secret', 'string', { classification: 'pii' }),
  ];
  const contract = contractOf([
    { name: 'daily', physicalName: 'mart.daily', properties, quality },
    { name: 'days', properties: [column('n', 'integer')] },
  ]);
  const failedRows = join(folderWith(), 'bad.csv');
  const elsewhere = new Settings({ DATACONTRACT_SQL_CONNECTION_STRING: 'duckdb:///elsewhere.duckdb' });
  const run = await runContract(contract, { data, filters: { daily: 'n < 3' }, failedRows, settings: elsewhere });
  const unpassed = run.checks.filter(({ result }) => result !== 'passed');
  expect(unpassed.map(({ qualityId, type, result }) => `${qualityId ?? type} ${result}`).sort()).toEqual([
    'foreign_key failed',
    'undeclared error',
  ]);
  expect(readFileSync(failedRows.replace('.csv', '.mart_daily.csv'), 'utf8')).toBe(
    'troth_rules,troth_reasons,n\nmart.daily__n__foreign_key,n refers to n in days,2\n',
  );
});

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { exitCodeOf } from '../../src/checks/outcome.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { folderWith } from '../support/cli.ts';
import { checkOf, checkPath, checkText, column, contractOf, parquetOf, problems, query, reasons } from './harness.ts';

const id = column('id', 'integer', { required: true });
const sqlRule = (text: string, limit: object = { mustBe: 0 }) => ({
  table: { quality: [{ type: 'sql', query: text, ...limit }] },
});

describe('SQL rules', () => {
  test('cannot write, or read another file', async () => {
    const folder = folderWith({ 't.csv': 'id,n\n1,1\n', 'other.csv': 'x\n0\n' });
    const [data, other, out] = ['t.csv', 'other.csv', 'out.csv'].map((name) => join(folder, name));
    for (const text of [
      `COPY (SELECT 1) TO '${out}'`,
      `WITH c AS (COPY (SELECT 0) TO '${data}') SELECT 0`,
      `SELECT 0; COPY (SELECT 1) TO '${out}'`,
      `SELECT x FROM '${other}'`,
      `SELECT x FROM read_csv('${other}')`,
      `SELECT count(*) FROM {object} WHERE id IN (FROM query('FROM ''${other}'''))`,
      'DROP VIEW t',
    ]) {
      expect(problems(await checkPath(data, [id], sqlRule(text))), text).toEqual({ model_quality_sql_0: 'error' });
    }
    expect([existsSync(out), readFileSync(data, 'utf8')]).toEqual([false, 'id,n\n1,1\n']);
  });

  test.each([
    [
      'endless',
      'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r',
      'stopped after',
    ],
    ['misspelt', 'SELECT count(*) FROM {object} WHERE idd > 0', 'idd'],
    ['failing on a row', "SELECT count(*) FROM {object} WHERE error('boom')", 'boom'],
    ['not SQL', 'SELEC 1', 'does not parse'],
  ])('one that is %s is an error and takes no other check with it', async (_, text, cause) => {
    const run = await checkText('t.csv', 'id,n\n,1\n2,2\n', [id], { ...sqlRule(text), ruleTimeoutSeconds: 0.5 });
    expect(problems(run)).toEqual({ id__field_required: 1, model_quality_sql_0: 'error' });
    expect([reasons(run), exitCodeOf([run])]).toEqual([expect.stringContaining(cause), 1]);
  });

  test('results are compared exactly, and no row fails', async () => {
    const result = async (text, limit) => (await checkText('t.csv', 'id,n\n1,1\n', [id], sqlRule(text, limit))).result;
    expect(await result('SELECT 9007199254740993', { mustBeGreaterThan: 9007199254740991 + 1 })).toBe('passed');
    expect(await result('SELECT 5', { mustBeBetween: [5, 6] })).toBe('passed');
    expect(await result('SELECT 5', { mustNotBeBetween: [5, 6] })).toBe('failed');
    expect(await result('SELECT id FROM {object} WHERE id > 1', { mustBe: 0 })).toBe('failed');
    expect(await result('SELECT count(*) FROM t WHERE id > 0 LIMIT 0', { mustBe: 1 })).toBe('failed');
  });
});

describe('metrics', () => {
  const percent = (limit) => [
    column('x', 'integer', { quality: [{ metric: 'nullValues', unit: 'percent', ...limit }] }),
  ];
  const nullsIn = (nulls, rows) => ({
    data: Array.from({ length: rows }, (_, index) => ({ x: index < nulls ? null : 1 })),
  });

  test('percentages are exact, and of no rows are zero', async () => {
    expect((await checkPath('t.csv', percent({ mustBeLessOrEqualTo: 7 }), nullsIn(7, 100))).result).toBe('passed');
    expect((await checkPath('t.csv', percent({ mustBe: 0 }), nullsIn(1, 50_000))).result).toBe('failed');
    expect((await checkPath('t.csv', percent({ mustBe: 0 }), nullsIn(0, 0))).result).toBe('passed');
    expect((await checkPath('t.csv', percent({ mustBe: 0, severity: 'warning' }), nullsIn(1, 2))).result).toBe(
      'warning',
    );
  });

  test('a composite key does not collide by concatenation, and nulls are no duplicates', async () => {
    const key = (name) => column(name, 'string', { primaryKey: true });
    const data = [
      { a: 'x', b: 'yz', c: null },
      { a: 'xy', b: 'z', c: null },
    ];
    expect(
      problems(await checkPath('t.csv', [key('a'), key('b'), column('c', 'string', { unique: true })], { data })),
    ).toEqual({});
  });

  test('two freshness promises each keep their result', async () => {
    const slaProperties = [1, 48].map((value) => ({ property: 'latency', value, unit: 'h', element: 't.at' }));
    const run = await checkPath('t.csv', [column('at', 'timestamp')], {
      top: { slaProperties },
      data: [{ at: '2026-01-01T00:00:00Z' }],
      now: new Date('2026-01-02'),
    });
    expect(problems(run)).toEqual({ at__servicelevel_freshness: 'failed' });
    expect(checkOf(run, 'at__servicelevel_freshness_2').diagnostics.age_seconds).toBe(86_400);
  });

  test('a filter narrows the rows, which keep their numbers', async () => {
    const run = await checkText('t.csv', 'id,n\n,1\n2,2\n,2\n', [id, column('n', 'integer')], { filter: 'n = 2' });
    expect(checkOf(run, 'id__field_required')).toMatchObject({
      diagnostics: { value: 1, row_count: 2 },
      sampleLocations: [{ row: 3 }],
    });
  });

  test('a selection that matches nothing is an error', async () => {
    expect((await checkText('t.csv', 'id,n\n1,1\n', [id], { selection: { tags: ['none'] } })).result).toBe('error');
  });

  test('sensitive values are in no sample and no message', async () => {
    const secret = column('mail', 'string', {
      classification: 'PII',
      unique: true,
      logicalTypeOptions: { maxLength: 3 },
    });
    const quality = ['SELECT max(mail) FROM {object}', 'SELECT count(*) FROM {object} WHERE mail::INT > 0'].map(
      (text) => ({ type: 'sql', query: text, mustBe: 'x' }),
    );
    const run = await checkText('t.csv', 'id,mail\n1,hidden\n2,hidden\n', [id, secret], { table: { quality } });
    expect(Object.keys(problems(run))).toHaveLength(4);
    expect(JSON.stringify(run)).not.toContain('hidden');
  });
});

describe('foreign keys', () => {
  const files = { 'orders.csv': 'id,customer\n1,10\n2,11\n3,\n', 'customers.csv': 'id,name\n10,a\n,b\n' };
  const orders = (to) => ({
    name: 'orders',
    properties: [column('id', 'integer', { unique: true }), column('customer', 'integer', { relationships: [{ to }] })],
  });
  const customers = { id: 'people', name: 'customers', properties: [column('id', 'integer', { id: 'person' })] };
  const orphans = { result: 'failed', failedSamples: [{ customer: 11, orphan_count: 1 }] };

  test('between objects', async () => {
    const contract = contractOf([orders('customers.id'), customers], { path: join(folderWith(files), '{model}.csv') });
    expect(
      (await runContract(contract, { samples: true })).checks.find(({ type }) => type === 'foreign_key'),
    ).toMatchObject(orphans);
  });

  test('across contracts', async () => {
    const folder = folderWith(files);
    writeFileSync(
      join(folder, 'other.json'),
      JSON.stringify(contractOf([customers], { path: 'customers.csv' }).origin.document),
    );
    const own = contractOf([orders('other.json#/schema/people/properties/person')], { path: 'orders.csv' });
    own.origin.location = join(folder, 'own.yaml');
    expect((await runContract(own, { samples: true })).checks.find(({ type }) => type === 'foreign_key')).toMatchObject(
      orphans,
    );
  });
});

test('expressions have two-valued null logic', async () => {
  const location = await parquetOf(
    `SELECT * FROM (VALUES (1, 2.5::DOUBLE, 'ab', TIMESTAMP '2026-01-01'), (-7, 0, 'B', TIMESTAMP '2026-03-01'), (NULL, 'nan', NULL, NULL)) AS v(x, y, s, "end")`,
  );
  const violations = {
    'x > 0': 2,
    'not (x > 0)': 1,
    'x != 1': 1,
    'x == None': 3,
    "s in ['ab']": 2,
    "s not in ['ab']": 1,
    'x.isnull() or x % 3 == 2': 1,
    'x // 2 == -4': 2,
    'x / y < -1e9': 2,
    'y.notnull()': 1,
    'y.round(0) == 2': 2,
    '0 < x <= 2': 2,
    'x >= x.mean()': 2,
    'x.sum() > 0': 1,
    "s.str.lower().str.startswith('b')": 2,
    'x.fillna(0).between(0, 1)': 1,
    "end < '2026-02-01'": 2,
    '(end - end.min()).dt.days == 59': 2,
    'end.dt.month == 1': 2,
    's > 1': 'error',
    'nowhere > 1': 'error',
  };
  const document = {
    apiVersion: 'datacontract/v1',
    kind: 'DataContract',
    metadata: { name: 't', version: '1.0.0', owner: { team: 'Data', email: 'data@example.org' } },
    dataset: { format: 'parquet', location },
    business_rules: Object.keys(violations).map((expression) => ({ name: expression, expression })),
  };
  const { checks } = await runContract(contractFromDocument(document, { location: 'c.yaml', fetched: false }));
  expect(Object.fromEntries(checks.map((check) => [check.ruleName, check.diagnostics?.value ?? check.result]))).toEqual(
    violations,
  );
});

describe('handing back the rows', () => {
  const properties = [
    column('id', 'integer', { unique: true }),
    column('n', 'integer', { logicalTypeOptions: { maximum: 5 } }),
    column('note', 'string', { logicalTypeOptions: { maxLength: 3 } }),
  ];
  const csv = 'id,n,note\n1,1,ok\n2,007,=1+1\n3,1.5,ok\n4,-1,a\n4,1,b\n5,2\n';

  test('accepted and rejected rows add up, with the original text', async () => {
    const quarantine = folderWith();
    const run = await checkText('t.csv', csv, properties, { quarantine });
    expect(await query(`FROM '${quarantine}/t.accepted.parquet'`)).toEqual([{ id: '1', n: '1', note: 'ok' }]);
    const rejected = await query(
      `SELECT troth_line, n, troth_rules, troth_text FROM '${quarantine}/t.rejected.parquet'`,
    );
    expect(rejected.map(Object.values)).toEqual([
      ['3', '007', ['t__n__field_maximum', 't__note__field_max_length'], null],
      ['4', '1.5', ['t__n__field_type'], null],
      ['5', '-1', ['t__id__field_unique'], null],
      ['6', '1', ['t__id__field_unique'], null],
      ['7', '2', ['t__model_row_shape'], '5,2'],
    ]);
    expect(run.datasets[0]).toMatchObject({ rowCount: 6, rejectedRows: 5 });
  });

  test('a formula stays text in CSV, and a negative number stays a number', async () => {
    const failedRows = join(folderWith(), 'bad.csv');
    await checkText('t.csv', csv, properties, { failedRows });
    expect(readFileSync(failedRows, 'utf8')).toMatch(/,2,007,'=1\+1,\n.*\n.*,4,-1,a,\n/);
  });

  test('no row is accepted while a check cannot run or a column is missing', async () => {
    const quarantine = folderWith();
    await checkText('t.csv', 'id,n\n1,1\n', properties, { quarantine });
    expect(await query(`FROM '${quarantine}/t.accepted.parquet'`)).toEqual([]);
    await checkText('t.csv', csv, properties, { quarantine, ...sqlRule('SELEC') });
    expect(existsSync(join(quarantine, 't.accepted.parquet'))).toBe(false);
  });
});

test('SQL that names a whole row, or all its columns, sees the table as declared', async () => {
  const properties = [column('id', 'integer'), column('price', 'number')];
  const check = (extras) => checkText('t.csv', 'id,price\n1,1.50\n2,\n', properties, extras);
  const query = "SELECT count(*) FROM {object} WHERE t::VARCHAR LIKE '%troth%'";
  expect(problems(await check({ table: { quality: [{ type: 'sql', query, mustBe: 0 }] } }))).toEqual({});
  expect((await check({ filter: 'COLUMNS(*) IS NOT NULL' })).datasets[0].rowCount).toBe(1);
});

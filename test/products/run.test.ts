import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { localPolicy, productContext } from '../../src/products/context.ts';
import { exitCodeOfRuns, planProductRun, runProduct } from '../../src/products/run/run-product.ts';
import { runStep } from '../../src/products/run/run-step.ts';
import { listVersions, rollBack } from '../../src/products/table-versions.ts';
import { LocalRegistry } from '../../src/registry/local-registry.ts';
import { connector, id, Site, type Spec, upstream } from './kit.ts';

const day = { name: 'day', type: 'date', nullable: false };
const amount = { name: 'amount', type: 'decimal(10,2)', role: 'measure' };
const byDay = { partitioning: [{ field: 'day' }] };
const positive = [{ name: 'positive', type: 'custom_expression', config: { expression: 'amount >= 0' } }];
const sales: Spec = {
  inputs: [connector('sales.csv')],
  schema: [id, day, amount],
  output: byDay,
  checks: positive,
  sql: "FROM raw WHERE day = '{{ partition_key }}'",
};
const totals = (input = {}): Spec => ({
  inputs: [upstream('sales', { partition_mapping: 'same_day', ...input })],
  schema: [{ ...day, primary_key: true, role: 'identity' }, amount],
  output: byDay,
  sql: "SELECT '{{ partition_key }}' AS day, sum(amount) AS amount FROM sales",
});
const csv = 'id,day,amount\n1,2026-03-01,1.10\n2,2026-03-01,2.20\n3,2026-03-02,5\n';
const first = { partition: '2026-03-01' };

async function shop(products: Record<string, Spec>, text = csv) {
  const site = new Site(products);
  await site.source('sales.csv', text);
  await site.deploy(...Object.keys(products));
  return site;
}

const reasons = (run) =>
  run.report.checks
    .filter((check) => check.result !== 'passed')
    .map((check) => check.reason)
    .join('\n');

test('a backfill publishes each partition, records what it read, and reruns to the same rows', async () => {
  const site = await shop({ sales, totals: totals() });
  const runs = await site.runAll('totals', { from: '2026-03-01', to: '2026-03-03', upstream: true });
  expect(runs.map((run) => `${run.product} ${run.rowCount}`)).toEqual([
    'sales 2',
    'totals 1',
    'sales 1',
    'totals 1',
    'sales 0',
    'totals 1',
  ]);
  expect(runs[3].inputs).toEqual([
    { id: 'sales', productVersion: '1.0.0', tableVersion: 1, digest: expect.any(String), partitions: ['2026-03-02'] },
  ]);
  await site.publish('totals', { ...first, upstream: true });
  expect(await site.values('FROM totals ORDER BY day')).toEqual([
    ['2026-03-01', 3.3],
    ['2026-03-02', 5],
    ['2026-03-03', null],
  ]);
  const registry = new LocalRegistry(site.settings);
  expect((await registry.getContract('sales')).tables[0].primaryKey).toEqual(['id']);
  expect(await registry.listRuns({ contract: 'totals' })).toHaveLength(4);
  await registry.close();
});

test('a failed gate publishes nothing, skips what is downstream, keeps the rows and is not retried', async () => {
  const site = await shop({
    sales: { ...sales, compute: { retry: { max_attempts: 3 } } },
    totals: totals({ fallback: 'use_cached' }),
  });
  await site.publish('totals', { ...first, upstream: true });
  await site.source('sales.csv', `${csv}4,2026-03-01,-9\n`);
  const runs = await site.runAll('totals', { ...first, upstream: true });
  expect(runs.map(({ status, attempt }) => [status, attempt])).toEqual([
    ['failed', 1],
    ['skipped', 1],
  ]);
  expect(exitCodeOfRuns(runs)).toBe(1);
  expect(existsSync(runs[0].rejectedRows)).toBe(true);
  expect(await site.values('SELECT count(*), sum(amount) FROM sales')).toEqual([[2, 3.3]]);
  expect(await site.values('SELECT id FROM sales WHERE amount < 0', { rejected: true })).toEqual([[4]]);
});

test('every type of check passes on good rows and fails on bad ones', async () => {
  const check = (type: string, config: object) => ({ name: type, type, config });
  const checks = [
    check('completeness', { column: 'code', threshold: 0.75 }),
    check('freshness', { column: 'day', max_age: '2d' }),
    check('volume', { min_rows: 4, max_rows: 4 }),
    check('uniqueness', { columns: ['amount'] }),
    check('range', { column: 'amount', min: 1, max: 4 }),
    check('accepted_values', { column: 'code', values: ['a', 'b'] }),
    check('referential', { column: 'code', reference_product: 'codes', reference_column: 'code' }),
    check('custom_expression', { expression: 'amount < 4', threshold: 0.75 }),
    check('regex', { column: 'code', pattern: '^[a-c]$' }),
    {
      name: 'custom_sql',
      type: 'custom_sql',
      sql: 'SELECT max(amount) AS top, sum(amount) AS total FROM {output};',
      expect: 'total >= top * 2.5',
    },
  ];
  const code = { name: 'code', type: 'string' };
  const site = await shop(
    {
      codes: { schema: [id, code], sql: "FROM (VALUES (1, 'a'), (2, 'b')) t(id, code)" },
      sales: { ...sales, output: {}, schema: [id, day, amount, code], checks, sql: 'FROM raw' },
    },
    'id,day,amount,code\n1,2026-03-01,1,a\n2,2026-03-01,2,b\n3,2026-03-01,3,a\n4,2026-03-01,4,\n',
  );
  site.now = new Date('2026-03-02T12:00:00Z');
  expect(await site.run('sales')).toMatchObject({ status: 'error', code: 'check-broken' });
  await site.publish('sales', { upstream: true });
  await site.source('sales.csv', 'id,day,amount,code\n1,2026-02-01,9,zz\n2,2026-02-01,9,\n');
  const { report } = await site.run('sales');
  expect(
    report.checks
      .filter(({ result }) => result === 'failed')
      .map(({ ruleName }) => ruleName)
      .sort(),
  ).toEqual(checks.map(({ name }) => name).sort());
});

test('a warning publishes', async () => {
  const site = await shop({
    sales: { ...sales, checks: [{ name: 'many', type: 'volume', config: { min_rows: 9 }, severity: 'warn' }] },
  });
  expect((await site.publish('sales', first)).report.result).toBe('warning');
});

test('keys are unique and present, within a partition and across partitions', async () => {
  const site = await shop({ sales }, `${csv}1,2026-03-03,1\n7,2026-03-04,1\n7,2026-03-04,2\n,2026-03-05,1\n`);
  await site.publish('sales', first);
  expect(reasons(await site.run('sales', { partition: '2026-03-03' }))).toMatch(
    /Other partitions already hold 1 of these keys/,
  );
  for (const partition of ['2026-03-04', '2026-03-05'])
    expect((await site.run('sales', { partition })).status).toBe('failed');
  expect(await site.values('SELECT count(*) FROM sales')).toEqual([[2]]);
});

test('rows outside the partition fail; logic that ignores the key publishes all of its partitions', async () => {
  const site = await shop({
    sales: { ...sales, sql: "FROM raw WHERE day >= '{{ partition_key }}'" },
    whole: { ...sales, sql: 'FROM raw' },
  });
  expect((await site.run('sales', first)).reason).toContain('in_partition');
  expect(await site.publish('whole')).toMatchObject({ partition: null, partitions: ['2026-03-01', '2026-03-02'] });
  expect(await site.publish('whole', first)).toMatchObject({ rowCount: 2, partitions: ['2026-03-01'] });
});

test("timestamps are partitioned by the schedule's days, and the default key is the last complete one", async () => {
  const site = await shop(
    {
      sales: {
        inputs: [connector('sales.csv')],
        schema: [id, { name: 'seen', type: 'timestamp' }],
        output: { partitioning: [{ field: 'seen' }] },
        compute: { schedule: { type: 'manual', timezone: 'Africa/Nairobi' } },
        sql: "FROM raw WHERE seen::TIMESTAMPTZ >= '{{ partition_start }}' AND seen::TIMESTAMPTZ < '{{ partition_end }}'",
      },
    },
    'id,seen\n1,2026-02-28T21:00:00Z\n2,2026-03-01T23:59:59.5+03:00\n3,2026-03-01T21:00:00Z\n',
  );
  site.now = new Date('2026-03-01T22:00:00Z');
  expect((await site.publish('sales')).partition).toBe('2026-03-01');
  expect(await site.values('FROM sales ORDER BY id')).toEqual([
    [1, '2026-02-28T21:00:00Z'],
    [2, '2026-03-01T20:59:59.500000Z'],
  ]);
});

describe('the cast to declared types', () => {
  test.each([
    ['decimal(4,2)', '2 / 3', '0.67'],
    ['decimal(38,2)', "'123456789012345678901234.50'", '123456789012345678901234.50'],
    ['integer', 'sum(9007199254740993)', '9007199254740993'],
    ['date', "date_trunc('month', DATE '2026-03-09')", '"2026-03-01"'],
    ['uuid', "'00000000-0000-4000-8000-00000000000A'", '"00000000-0000-4000-8000-00000000000a"'],
    ['map(string,array(integer))', "MAP {'a': [1, 2]}", '{"a":[1,2]}'],
    ['json', "{'a': 1}", '{"a":1}'],
    ['decimal(4,2)', '100', undefined],
    ['decimal(4,2)', "'1.005'", undefined],
    ['integer', '1.5', undefined],
    ['integer', "'1.5'", undefined],
    ['integer', '2::HUGEINT * 9223372036854775807', undefined],
    ['date', "'2026-03-01 10:00:00'", undefined],
    ['uuid', "'nope'", undefined],
  ])('%s from %s', async (type, value, json) => {
    const site = await shop({
      cast: {
        inputs: [connector('sales.csv')],
        schema: [id, { name: 'v', type }],
        sql: `SELECT 1 AS id, ${value} AS v FROM (FROM raw LIMIT 1)`,
      },
    });
    const run = await site.run('cast');
    if (json === undefined)
      expect([run.status, reasons(run)]).toEqual([
        'failed',
        expect.stringContaining(`1 value that does not fit ${type}`),
      ]);
    else expect(await site.queryText('SELECT v FROM cast_v1')).toContain(`{"v":${json}}`);
  });
});

test.each([
  [{ fallback: 'fail' }, 'error', undefined],
  [{ fallback: 'skip' }, 'skipped', undefined],
  [{ fallback: 'use_cached' }, 'published', 3.3],
  [{ optional: true }, 'published', null],
])('a missing input partition under %j', async (input, status, total) => {
  const site = await shop({ sales, totals: totals(input) });
  await site.publish('sales', first);
  expect((await site.run('totals', { partition: '2026-03-02' })).status).toBe(status);
  if (total !== undefined) expect(await site.values('SELECT amount FROM totals')).toEqual([[total]]);
});

test('versions can be read and restored, through a change of schema', async () => {
  const site = await shop({ sales });
  await site.publish('sales', first);
  const between = new Date().toISOString();
  site.put('sales', {
    ...sales,
    metadata: { version: '1.1.0' },
    schema: [id, day, { ...amount, type: 'decimal(18,3)' }, { name: 'note', type: 'string' }],
    sql: sales.sql?.replace('FROM', "SELECT *, 'n' AS note FROM"),
  });
  await site.deploy('sales');
  await site.publish('sales', { partition: '2026-03-02' });
  const count = async (asOf?: string) => (await site.values('SELECT count(*), count(note) FROM sales', { asOf }))[0];
  expect([await count(), await count('0'), await count('1.0.0'), await count(between)]).toEqual([
    [3, 1],
    [2, 0],
    [2, 0],
    [2, 0],
  ]);
  expect(await site.use((context) => rollBack(context, 'sales'))).toEqual({
    product: 'sales',
    restored: 0,
    version: 2,
  });
  expect([await count(), await count('1')]).toEqual([
    [2, 0],
    [3, 1],
  ]);
  await expect(site.use((context) => rollBack(context, 'sales'))).rejects.toThrow(/no earlier version/);
  await site.publish('sales', { partition: '2026-03-02' });
  expect((await site.use((context) => listVersions(context, 'sales'))).map((entry) => entry.productVersion)).toEqual([
    '1.1.0',
    '1.0.0',
    '1.1.0',
    '1.0.0',
  ]);
});

test('a deployment is a snapshot that never changes, and each major has its own table', async () => {
  const constant = (value: number, version: string): Spec => ({ sql: `SELECT ${value} AS id`, metadata: { version } });
  const site = await shop({ one: constant(1, '1.0.0') });
  expect((await site.deploy('one'))[0].outcome).toBe('unchanged');
  await expect(site.put('one', constant(2, '1.0.0')).deploy('one')).rejects.toThrow(/need a patch version/);
  await site.publish('one');
  await site.put('one', constant(2, '2.0.0')).deploy('one');
  expect(await site.values('FROM one')).toEqual([[1]]);
  await site.publish('one');
  await site.publish('one@1');
  expect(await site.values('FROM one, one_v1')).toEqual([[2, 1]]);
});

test('of two writers of one partition only one wins, and writers of different partitions both do', async () => {
  const site = await shop({ sales });
  const race = (...partitions: string[]) =>
    site.use(async (context) => {
      const steps = await Promise.all(
        partitions.map((partition) => planProductRun(context, { product: 'sales', partition })),
      );
      return (await Promise.all(steps.map(([step]) => runStep(context, step))))
        .map((run) => run.code ?? run.status)
        .sort();
    });
  expect(await race('2026-03-01', '2026-03-01')).toEqual(['publish-conflict', 'published']);
  expect(await race('2026-03-01', '2026-03-02')).toEqual(['published', 'published']);
  expect(await site.values('SELECT count(*) FROM sales')).toEqual([[3]]);
});

test('a query reads products and nothing else, and tenants do not see each other', async () => {
  const site = await shop({ sales });
  await site.publish('sales', first);
  const own = site.write('own.csv', 'a\n1\n');
  for (const sql of [`FROM '${own}'`, `FROM read_csv('${own}')`, 'DELETE FROM sales', `COPY sales TO '${own}'`]) {
    await expect(site.query(sql)).rejects.toThrow(/was not run|No product/);
  }
  await expect(site.query('FROM sails')).rejects.toThrow(/No product/);
  await site.use(async ({ store, settings }) => {
    const other = productContext({ store, settings, tenant: 'other', actor: 'a', policy: localPolicy(settings) });
    await expect(runProduct(other, { product: 'sales' })).rejects.toThrow(/No product "sales"/);
  });
});

test('JSON output is exact, whatever the text and however few the rows', async () => {
  const site = new Site();
  expect(await site.query('SELECT 1 WHERE false')).toEqual([]);
  const sql = `SELECT 'a\x01"\n#,' AS "k""1", -0.5::DECIMAL(2,2) AS d, 'nan'::DOUBLE AS n, [[1.10], [], NULL] AS l FROM range(2)`;
  const row = { 'k"1': 'a\x01"\n#,', d: -0.5, n: null, l: [[1.1], [], null] };
  expect(await site.query(sql)).toEqual([row, row]);
  expect(await site.query('FROM range(300000)')).toHaveLength(300_000);
});

describe('limits and code', () => {
  const script = (code: string, compute = {}): Spec => ({
    ...sales,
    output: {},
    compute,
    files: { 'logic/transform.ts': code },
  });

  test('SQL stops at its timeout', async () => {
    const site = await shop({
      slow: {
        sql: 'SELECT max(hash(range)) % 9 AS id FROM range(100000000000)',
        compute: { resources: { timeout: '300ms' } },
      },
    });
    expect((await site.run('slow')).code).toBe('run-timeout');
  });

  test('TypeScript gets rows and gives rows', async () => {
    const code = `import { third } from './maths.ts';
      export function* transform({ raw }: { raw: Record<string, string>[] }, context: { partition_key: string }) {
        for (const row of raw) yield { id: BigInt(row.id) + 2n ** 60n, day: context.partition_key, amount: third(Number(row.amount)) };
      }`;
    const spec = script(code);
    const site = await shop({
      sales: {
        ...spec,
        files: { ...spec.files, 'logic/maths.ts': 'export const third = (n: number): number => n / 3;' },
      },
    });
    await site.publish('sales', first);
    expect(await site.queryText('FROM sales ORDER BY id DESC LIMIT 1', {}, 'csv')).toBe(
      'id,day,amount\n1152921504606846979,2026-03-01,1.67\n',
    );
  });

  test('code that throws is retried, and named by file and line', async () => {
    const site = await shop({
      sales: script("export function transform() {\n  throw new Error('no luck');\n}", {
        retry: { max_attempts: 2, initial_delay: '10ms' },
      }),
    });
    expect(await site.run('sales')).toMatchObject({
      status: 'error',
      attempt: 2,
      reason: 'logic/transform.ts:2: Error: no luck',
    });
  });

  test.each([
    [
      'memory-limit',
      'const all = []; for (let i = 0; i < 60; i++) all.push(Buffer.alloc(1e7, 1)); for (;;);',
      { memory: '128Mi' },
    ],
    ['run-timeout', 'for (;;);', { timeout: '500ms' }],
  ])('code is stopped with %s', async (code, body, resources) => {
    const site = await shop({ sales: script(`export function transform() { ${body} }`, { resources }) });
    expect((await site.run('sales')).code).toBe(code);
  });
});

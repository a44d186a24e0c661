import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatValidation } from '../../src/products/validate/format-validation.ts';
import { passes } from '../../src/products/validate/validation.ts';
import { connector, id, Site, type Spec, upstream } from './kit.ts';

const column = (name: string, type = 'string', more = {}) => ({ name, type, ...more });
const withColumn = (...columns: object[]): Spec => ({ schema: [id, ...columns] as never });
const intent = (more = {}) => ({
  semantic_intents: [{ name: 'state', column: 'status', tiers: { open: ['new'] }, ...more }],
});
const producer: Spec = { ...withColumn(column('status'), column('amount', 'decimal(10,2)')), output: intent() };
const reading = (more = {}, spec: Spec = {}): Spec => ({ inputs: [upstream('orders', more)], ...spec });
const fixture = (rows: unknown) => ({ fixtures: [{ name: 'f', inputs: { orders: rows }, expected: [] }] });
const classified = (classification?: string) => ({
  schema: [{ ...id, classification: 'public' }, column('note', 'string', { classification })].map((each) =>
    JSON.parse(JSON.stringify(each)),
  ),
});
const contractTest = (name: string) => ({
  quality: { contract_tests: [{ name: 't', producer: name, columns: [{ name: 'id' }] }] },
});
const usesIntent = (call: string) =>
  reading(
    { semantic_contract: { intents: ['state'] } },
    { sql: `SELECT id FROM orders\nWHERE {{ intent('${call}') }}` },
  );
const next = { metadata: { version: '2.0.0' } };

// The rule, the file that it points to, a product that passes, one that fails, and the earlier version if it needs one.
const cases: [string, string, Spec, Spec, Spec?][] = [
  ['XVAL-012', 'output.yaml', {}, { schema: [{ ...id, role: 'attribute' }] }],
  [
    'XVAL-013',
    'output.yaml',
    withColumn(column('n', 'float', { role: 'measure' })),
    withColumn(column('n', 'date', { role: 'measure' })),
  ],
  [
    'XVAL-014',
    'output.yaml',
    reading({}, withColumn(column('o', 'integer', { role: 'event_key', references: 'orders.id' }))),
    reading({}, withColumn(column('status', 'string', { role: 'event_key' }))),
  ],
  [
    'XVAL-015',
    'quality.yaml',
    reading({}, { quality: fixture([{ id: 1 }]) }),
    reading({}, { quality: fixture('o.csv'), files: { 'tests/fixtures/o.csv': 'id;staus\n1;new\n' } }),
  ],
  [
    'XVAL-016',
    'quality.yaml',
    reading({}, { quality: fixture('o.csv'), files: { 'tests/fixtures/o.csv': 'id\n1\n' } }),
    reading({}, { quality: fixture('o.csv') }),
  ],
  ['XVAL-017', 'quality.yaml', reading({}, contractTest('orders')), reading({}, contractTest('others'))],
  ['XVAL-018', 'output.yaml', producer, { ...producer, output: intent({ column: 'state' }) }],
  [
    'XVAL-019',
    'inputs.yaml',
    reading({ semantic_contract: { intents: ['state'] } }),
    reading({ semantic_contract: { intents: ['mood'] } }),
  ],
  [
    'XVAL-020',
    'inputs.yaml',
    reading({ semantic_contract: { tier_refs: ['state.open'] } }),
    reading({ semantic_contract: { tier_refs: ['state.shut'] } }),
  ],
  ['XVAL-021', 'transform.sql', usesIntent('state.open'), usesIntent('mood.open')],
  [
    'XVAL-022',
    'output.yaml',
    { ...producer, output: intent({ column: 'amount', tiers: { a: [1.25] } }) },
    { ...producer, output: intent({ column: 'amount', tiers: { a: [1.255] } }) },
  ],
  [
    'XVAL-023',
    'output.yaml',
    withColumn(column('a', 'string', { deprecated: true })),
    { schema: [{ ...id, deprecated: true }] },
  ],
  ['XVAL-024', 'output.yaml', next, { ...next, schema: [{ ...id, name: 'key' }] }, {}],
  [
    'XVAL-025',
    'output.yaml',
    { ...next, schema: [{ ...id, type: 'bigint' }] },
    { ...next, schema: [{ ...id, type: 'string' }] },
    {},
  ],
  [
    'XVAL-026',
    'output.yaml',
    { ...next, ...withColumn(column('b')) },
    next,
    withColumn(column('a', 'string', { deprecated: true }), column('b')),
  ],
  ['XVAL-027', 'product.yaml', next, { metadata: { version: '2.0.0', domain: 'other' } }, {}],
  ['XVAL-028', 'output.yaml', withColumn(column('_correction_of')), withColumn(column('_correction_of', 'integer'))],
  [
    'XVAL-029',
    'output.yaml',
    withColumn(column('_correction_of'), column('_restatement_period')),
    withColumn(column('_restatement_period')),
  ],
  ['XVAL-030', 'product.yaml', { metadata: { domain: 'platform' } }, { metadata: { domain: '_platform' } }],
  ['XVAL-031', 'output.yaml', classified('internal'), classified()],
  [
    'XVAL-032',
    'product.yaml',
    { ...classified('pii'), metadata: { classification: 'confidential' } },
    classified('pii'),
  ],
  ['XVAL-033', 'output.yaml', classified('public'), classified('hush')],
  [
    'quality-columns',
    'quality.yaml',
    { checks: [{ name: 'c', type: 'completeness', config: { column: 'id' } }] },
    { checks: [{ name: 'c', type: 'uniqueness', config: { columns: ['di'] } }] },
  ],
  [
    'quality-sql',
    'quality.yaml',
    { checks: [{ name: 'c', type: 'custom_expression', config: { expression: 'id > 0' } }] },
    { checks: [{ name: 'c', type: 'custom_sql', sql: 'SELECT max(id) AS top FROM {output}', expect: 'tpo > 1' }] },
  ],
  [
    'serving-columns',
    'serving.yaml',
    { endpoints: [{ type: 'realtime', config: { key_template: 'k:{id}' } }] },
    { endpoints: [{ type: 'realtime', config: { key_template: 'k:{who}' } }] },
  ],
  [
    'partition-column',
    'output.yaml',
    { ...withColumn(column('d', 'date')), output: { partitioning: [{ field: 'd' }] } },
    { output: { partitioning: [{ field: 'id' }] } },
  ],
  ['inputs-resolve', 'inputs.yaml', reading({ version: '~1.0.0' }), reading({ version: '>=2.0.0' })],
  ['input-classification', 'product.yaml', reading(), reading({}, { metadata: { classification: 'public' } })],
  [
    'connector-inputs',
    'inputs.yaml',
    { inputs: [connector('c')] },
    { inputs: [connector('c', { ingestion_strategy: 'stream' })] },
  ],
  ['compute', 'compute.yaml', { compute: { mode: 'transform' } }, { compute: { mode: 'train' } }],
  [
    'schedule',
    'compute.yaml',
    { compute: { schedule: { type: 'cron', expression: '0 6 * * *' } } },
    { compute: { schedule: { type: 'cron', expression: '61 6 * * *' } } },
  ],
];

test.each(cases)('%s passes and fails', async (code, file, good, bad, earlier) => {
  const site = new Site({ orders: producer });
  site.put('subject', good, 'good').put('subject', bad, 'bad');
  if (earlier) site.put('subject', earlier, 'old/subject');
  const against = earlier && join(site.folder, 'old');
  const passing = await site.validate('good', 'standard', against);
  expect(passing.findings.problems).toEqual([]);
  expect(passing.findings.applied.has(code)).toBe(true);
  const problems = await site.problems('bad', 'standard', against);
  expect(problems.map((problem) => problem.code)).toEqual([code]);
  expect(problems[0].place.file.endsWith(file)).toBe(true);
  expect(problems[0].place.line).toBeGreaterThan(1);
  expect(existsSync(site.settings.home)).toBe(false);
});

describe('SQL is bound against declared inputs', () => {
  test.each([
    ['SELECT id\nFROM orders\nWHERE amuont > 0', 3, /"amuont" not found/],
    ['SELECT\n  status AS id\nFROM orders', 2, /gives "id" as VARCHAR, and it is declared integer/],
    ['SELECT id,\n status\nFROM orders', 2, /"status" that is not declared/],
    ['SELECT id\nFROM ordrs', 2, /"ordrs", which is not an input/],
    ['SELECT id\nFROM orders\nWHERE WHERE 1', 3, /syntax error/],
    ["SELECT id FROM read_csv('other.csv')", 1, /read_csv/],
    ['SELECT 1 AS id; SELECT 2', 1, /one statement/],
    ['SELECT id FROM orders\nWHERE id = {{ partition }}', 2, /not a placeholder/],
  ])('%j', async (sql, line, message) => {
    const [problem] = await new Site({ orders: producer, subject: reading({}, { sql }) }).problems('subject');
    expect(problem.message).toMatch(message);
    expect(problem.place.line).toBe(line);
  });

  test('comments, WITH and a final semicolon are fine', async () => {
    const sql = "-- don't use {{ this }}\nWITH orders AS (FROM orders), o AS (FROM orders) SELECT id FROM o; -- done";
    expect(await new Site({ orders: producer, subject: reading({}, { sql }) }).problems('subject')).toEqual([]);
  });
});

describe('the version that a change needs', () => {
  const check = (threshold: number) => [{ name: 'full', type: 'completeness', config: { column: 'n', threshold } }];
  const base: Spec = { ...withColumn(column('n', 'decimal(10,2)')), checks: check(0.9) };
  test.each<[string, Spec, string]>([
    ['a narrower type', withColumn(column('n', 'decimal(10,3)')), 'major'],
    [
      'a new required column',
      withColumn(column('n', 'decimal(10,2)'), column('m', 'date', { nullable: false })),
      'major',
    ],
    ['a new key', withColumn(column('n', 'decimal(10,2)', { primary_key: true })), 'major'],
    ['a wider type', withColumn(column('n', 'decimal(18,4)')), 'minor'],
    ['a nullable column', withColumn(column('n', 'decimal(10,2)'), column('m')), 'minor'],
    ['an endpoint', { endpoints: [{ type: 'analytics' }] }, 'minor'],
    ['a threshold', { checks: check(0.5) }, 'patch'],
    ['the logic', { sql: 'SELECT 1 AS id, 2 AS n' }, 'patch'],
  ])('%s', async (_, change, bump) => {
    const versions = ['1.0.0', '1.0.1', '1.1.0', '2.0.0'];
    const enough = ['none', 'patch', 'minor', 'major'].indexOf(bump);
    const site = new Site().put('subject', base, 'old');
    const validateAs = (version: string) =>
      site
        .put('subject', { ...base, ...change, metadata: { version } }, 'new')
        .validate('new', 'standard', join(site.folder, 'old'));
    expect(formatValidation(await validateAs(versions[enough - 1]))).toContain(`need a ${bump} version`);
    const validation = await validateAs(versions[enough]);
    expect(passes(validation)).toBe(true);
    expect(formatValidation(validation).includes('WARNING: loosened')).toBe(change.checks !== undefined);
  });

  test('against a git ref', async () => {
    const site = new Site({ subject: base });
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd: site.folder,
        stdio: 'pipe',
      });
    git('init');
    git('add', '.');
    git('commit', '-m', 'first');
    expect(await site.problems('subject', 'standard', 'HEAD')).toEqual([]);
    expect((await site.put('subject', next).problems('subject', 'standard', 'HEAD')).map(({ code }) => code)).toContain(
      'XVAL-026',
    );
    await expect(site.problems('subject', 'standard', 'no-such-ref')).rejects.toThrow(/neither a folder nor a git ref/);
  });
});

test('TypeScript that does not parse is located', async () => {
  const site = new Site({
    subject: { files: { 'logic/transform.ts': 'export function transform() {\n  return [;\n}' } },
  });
  expect(await site.problems('subject')).toMatchObject([{ code: 'logic', place: { line: 2 } }]);
});

test('a cycle is named', async () => {
  const site = new Site({
    aa: { inputs: [upstream('bb')] },
    bb: { inputs: [upstream('cc')] },
    cc: { inputs: [upstream('aa')] },
  });
  expect((await site.problems('aa'))[0].message).toContain('aa -> bb -> cc -> aa');
});

test('deploy readiness needs connections, contract tests and clearance', async () => {
  const secret = { metadata: { classification: 'confidential' } };
  const needs = {
    contract_tests: [{ name: 'needs status', producer: 'orders', columns: [{ name: 'status', nullable: false }] }],
  };
  const site = new Site({
    orders: { ...producer, ...secret, inputs: [connector('shop')] },
    report: reading({}, { metadata: { classification: 'confidential', owner: 'others' }, quality: needs }),
  });
  const codes = async (name: string) => (await site.problems(name, 'deploy')).map(({ code }) => code);
  expect(await site.problems('report')).toEqual([]);
  expect(await codes('orders')).toEqual(['connections', 'contract-tests']);
  expect(await codes('report')).toEqual(['contract-tests', 'clearance']);
  await site.connect('shop', 'file', { path: 'x.csv' });
  site.put('orders', {
    ...secret,
    ...withColumn(column('status', 'string', { nullable: false })),
    inputs: [connector('shop')],
    product: { access: { teams: ['others'] } },
  });
  expect([await codes('orders'), await codes('report')]).toEqual([[], []]);
});

test('style fails only under strict', async () => {
  const site = new Site({ subject: { metadata: { description: 'Rather short', tags: ['Big Tag'] } } });
  expect(passes(await site.validate('subject', 'deploy'))).toBe(true);
  const strict = await site.validate('subject', 'strict');
  expect([passes(strict), strict.findings.problems.length]).toEqual([false, 2]);
});

test('a credential may not be written in a manifest', async () => {
  const withToken = (token: string): Spec => ({
    inputs: [connector('c', { ingestion_config: { primary_key: 'id', auth: { type: 'bearer', token } } })],
  });
  const site = new Site({ literal: withToken('tok-123456'), named: withToken('${SHOP_TOKEN}') });
  expect(formatValidation(await site.validate('literal'))).toMatch(/holds a credential(?![\s\S]*tok-123456)/);
  expect(await site.problems('named')).toEqual([]);
});

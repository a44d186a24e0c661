import { expect, test } from 'vitest';
import { errorCheck, newCheck, newRun } from '../../src/checks/outcome.ts';
import { fromAkadResult, toAkadResult, toAkadSummary } from '../../src/report/akad.ts';
import { renderAzureAnnotations, renderGithubAnnotations } from '../../src/report/annotations.ts';
import { renderJunit } from '../../src/report/junit.ts';
import { renderMarkdown } from '../../src/report/markdown.ts';
import { renderTerminal } from '../../src/report/terminal.ts';

const check = (type, result, fields = {}) => newCheck({ key: type, type, name: type, result, model: 't', ...fields });
const runOf = (...checks) => newRun(checks, { dataContractId: 'shop', dataContractVersion: '1.0.0' });
const awkward = '<b>x</b> | [a](b) @team\n::error::y \x1b[31m 100% ##vso[z]';
const awkwardRun = runOf(
  check('field_regex', 'failed', {
    field: awkward,
    name: 'a, b: c',
    reason: awkward,
    place: { file: '/repo/contracts/shop.yaml', line: 7 },
    failedSamples: [{ [awkward]: awkward }],
  }),
);

test('the summary line names a table with no rows', () => {
  const datasets = [{ model: 'orders', location: 'db', rowCount: 0, notes: [] }];
  expect(renderTerminal({ ...runOf(check('required', 'passed')), datasets }, {})).toMatch(
    /PASSED +1 passed, no rows in orders/,
  );
});

test('the terminal tells a cause once, however many checks it stopped', () => {
  const run = runOf(
    ...['no disk', 'no disk', 'no file', 'no disk'].map((reason) => check('text', 'error', { reason })),
  );
  expect(renderTerminal(run).match(/no \w+|stopped \d other checks/g)).toEqual([
    'no disk',
    'stopped 2 other checks',
    'no file',
  ]);
  expect(renderTerminal(run, { verbose: true }).match(/no disk/g)).toHaveLength(3);
});

test('the terminal shows failures first, with the rule, the figures and the rows', () => {
  const run = runOf(
    check('field_type', 'passed'),
    check('field_null_values', 'warning', { reason: 'two nulls' }),
    check('field_minimum', 'failed', {
      field: 'total',
      name: 'total is at least 0',
      place: { file: 'shop.yaml', line: 9 },
      expected: 'no value below 0',
      observed: '2 rows',
      failedSamples: [
        { id: '東京', total: -1 },
        { id: '', total: null },
      ],
      sampleLocations: [{ line: 3 }, { line: 12 }],
    }),
    check('field_unique', 'failed', {
      expected: '= 0',
      observed: '999 rows',
      reason: '999 rows repeat',
      diagnostics: { failed_fraction: 0.999 },
    }),
    check('text', 'skipped', { reason: 'prose' }),
  );
  expect(renderTerminal({ ...run, unselectedChecks: 2 }, { sourceLine: () => '   minimum: 0\r' })).toBe(
    `Testing shop 1.0.0

✗ t.total  is at least 0
  rule      shop.yaml:9  minimum: 0
  expected  no value below 0
  observed  2 rows
  │ line  id    total
  │ 3     東京  -1
  │ 12    ""    null

✗ t  field_unique
  expected  no offending rows
  observed  999 rows repeat (over 99 %)

⚠ t  field_null_values
  cause     two nulls

- 1 skipped: prose

✗ FAILED  2 failed, 1 warning, 1 passed, 1 skipped, 2 not selected in 0.00 s
`,
  );
});

test("users' text cannot drive a terminal or a CI runner", () => {
  const report = renderTerminal(awkwardRun);
  expect(report).not.toContain('\x1b');
  expect(report).not.toMatch(/^\s*::|##vso/m);
});

test('annotations are one escaped line each, on the line of the rule', () => {
  const github = renderGithubAnnotations([awkwardRun], '/repo');
  expect(github).toMatch(
    /^::error file=contracts\/shop.yaml,line=7,title=shop 1.0.0%3A a%2C b%3A c::.*%0A.*100%25.*\n$/,
  );
  const azure = renderAzureAnnotations([awkwardRun], '/repo');
  expect(azure).toMatch(/^##vso\[task.logissue type=error;sourcepath=contracts\/shop.yaml;linenumber=7\][^\]\n]*\n$/);
});

test('Markdown keeps markup, pipes and mentions as text', () => {
  const markdown = renderMarkdown([awkwardRun]);
  expect(markdown).toContain(String.raw`\<b\>x\</b\> \| \[a\](b) @<!-- -->team`);
  expect(markdown).not.toMatch(/<b>|@team/);
});

test('JUnit counts each result and holds no character that XML forbids', () => {
  const run = runOf(...awkwardRun.checks, check('a', 'error'), check('b', 'warning'), check('c', 'passed'));
  const xml = renderJunit([run]);
  expect(xml).toContain('name="shop 1.0.0" tests="4" failures="1" errors="1" skipped="1"');
  expect(xml).not.toContain('\x1b');
  expect(xml).not.toContain('<b>');
});

test.each([
  [check('row_count', 'failed', { diagnostics: { threshold: '>= 5' } }), 'volume.min_rows', null],
  [check('row_count', 'failed', { diagnostics: { threshold: '<= 5' } }), 'volume.max_rows', null],
  [check('servicelevel_freshness', 'failed', { field: 'at' }), 'freshness', null],
  [check('model_expression', 'failed', { ruleName: 'paid' }), 'business_rule', 'paid'],
  [check('field_regex', 'failed', { field: 'id', category: 'schema' }), 'schema.regex', 'id'],
])("Akad's clause %#", (failed, clause_type, clause_target) => {
  const summary = toAkadSummary(runOf(failed, errorCheck('Read', 'gone')));
  expect(summary).toMatchObject({
    status: 'BREACH',
    error_message: 'gone',
    failed_clauses: [{ clause_type, clause_target }],
  });
});

test("Akad's result survives the trip through a run", () => {
  const clause = { status: 'FAIL', expected: 'e', observed: 'o', message: 'm' } as const;
  const result = {
    contract_name: 'trips',
    contract_version: '2.1.0',
    dataset_location: 'lake/trips.parquet',
    validated_at: '2026-07-01T04:00:00.123Z',
    overall_status: 'BREACH' as const,
    row_count: 40,
    clause_results: [
      { ...clause, clause_type: 'business_rule', clause_target: 'paid' },
      { ...clause, clause_type: 'business_rule', clause_target: 'paid' },
      { ...clause, clause_type: 'freshness', clause_target: 'at', status: 'SKIPPED' as const },
    ],
    error_message: 'half read',
  };
  const run = fromAkadResult(result);
  expect(toAkadResult(run)).toEqual(result);
  expect(new Set(run.checks.map(({ key }) => key)).size).toBe(4);
});

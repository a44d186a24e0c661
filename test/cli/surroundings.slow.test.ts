import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { odcs } from '../contract/kit.ts';
import { productFiles } from '../products/kit.ts';
import { cleanEnv, folderWith, troth, trothBin } from '../support/cli.ts';

const files = {
  'datacontract.yaml': odcs(['{name: n, logicalType: integer}']),
  'good.csv': 'n\n1\n',
  'bad.csv': `n\n${'private\n'.repeat(20_000)}`,
};

/** Runs a line of Bash in which `troth` is the command. */
function shell(line: string, more = {}) {
  const cwd = folderWith({ ...files, ...more });
  const script = `set -o pipefail; troth() { "${process.execPath}" "${trothBin}" "$@"; }; ${line}`;
  const { status, stdout, stderr } = spawnSync('bash', ['-c', script], { cwd, env: { ...cleanEnv, HOME: cwd } });
  return { code: status, output: `${stdout}${stderr}`, files: readdirSync(cwd) };
}

const printing = ['test --data good.csv', 'test --help', '--help', '--version'];
test.runIf(existsSync('/dev/full')).each(printing)('what `troth %s` loses to a full disk is no pass', (args) => {
  expect(shell(`troth ${args} > /dev/full`)).toMatchObject({
    code: 2,
    output: 'Error: Cannot write the output: no space left on device\n',
  });
});

test('a closed pipe leaves the verdict as it is', () => {
  expect(shell('troth test --data bad.csv | true')).toMatchObject({ code: 1, output: '' });
});

test.each([
  [
    'ulimit -f 100; troth test --data bad.csv --failed-rows rows.csv',
    /Cannot write temporary files in .*: File too large/,
  ],
  [
    'TMPDIR=absent troth test --data bad.csv --failed-rows rows.csv',
    /Cannot write temporary files in absent: no such file/,
  ],
  ['ulimit -f 1; troth test --data good.csv --output report.html', /Cannot write report.html: file too large/],
])('after `%s`, the place is named and no part of a file is left', (line, cause) => {
  const after = shell(line);
  expect(after).toMatchObject({ output: expect.stringMatching(cause), files: Object.keys(files).sort() });
  expect(after.code).not.toBe(0);
});

test("a disk that fills up in a product's checks is tried again", () => {
  const sql = 'SELECT count(DISTINCT md5(range::VARCHAR)) AS n FROM {output}, range(5000000)';
  const product = productFiles('ids', {
    sql: 'SELECT 1 AS id',
    checks: [{ name: 'spills', type: 'custom_sql', sql, expect: 'n > 0' }],
    compute: { resources: { memory: '128Mi' }, retry: { max_attempts: 2, initial_delay: '10ms' } },
  });
  const { code, output } = shell('troth deploy . >&2 && ulimit -f 4000 && troth run ids --json', product);
  expect(code).toBe(2);
  expect(output).toMatch(/"attempt": 2,.*"status": "error",\s*"code": "disk-unwritable"/s);
  expect(output).toMatch(/attempt 1 failed.*Cannot write temporary files in .*: File too large/);
});

test('a warehouse that cannot be opened is not waited for', () => {
  const pipeline = 'source: {kind: file, resources: [{name: t, path: good.csv}]}';
  const after = shell('mkdir -p data/warehouse.duckdb.lock; troth run', { 'pipeline.yml': pipeline });
  expect(after).toMatchObject({ code: 2, output: expect.stringContaining('cannot be opened') });
});

test('a CI log shows rows only on request', async () => {
  const cwd = folderWith(files);
  const shows = async (...args: string[]) =>
    (await troth([...args, '--data', 'bad.csv'], { cwd })).stdout.includes('private');
  expect(await Promise.all([shows('test'), shows('ci'), shows('ci', '--include-failed-samples')])).toEqual([
    true,
    false,
    true,
  ]);
});

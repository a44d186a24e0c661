import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { removeAbandoned, Scratch } from '../../src/support/scratch.ts';
import { checkPath, checkText, column, problems, reasons } from '../run/harness.ts';
import { folderWith } from '../support/cli.ts';

const pair = [column('id', 'integer'), column('n', 'integer')];

test.each([
  ['csv', 'id,n\n1,2\n', 'id,count\n1,2\n'],
  ['json', '{"id":1,"n":2}\n', '{"id":1,"count":2}\n'],
])('a column that the newest %s file lacks is a warning', async (format, whole, renamed) => {
  const folder = folderWith({ [`9.${format}`]: whole, [`10.${format}`]: renamed });
  const run = await checkPath(folder, pair, { keys: { format } });
  expect([problems(run), reasons(run)]).toEqual([
    { n__field_is_present: 'warning' },
    expect.stringContaining(`10.${format}`),
  ]);
  utimesSync(join(folder, `10.${format}`), 1000, 1000);
  expect(problems(await checkPath(folder, pair, { keys: { format } }))).toEqual({});
});

test('data files with hidden names are named in the report', async () => {
  const text = 'id,n\n1,2\n';
  const folder = folderWith({ 'a.csv': text, '_late/b.csv': text, '.c.csv': text, '._a.csv': 'x', _SUCCESS: '' });
  for (const path of [folder, join(folder, '**/*.csv')]) {
    const [{ notes, rowCount }] = (await checkPath(path, pair, { keys: { format: 'csv' } })).datasets;
    expect([rowCount, notes[0]]).toEqual([1, 'Left out for a name that starts with "_" or ".": .c.csv, _late/b.csv']);
  }
});

const people = (classification: string) => [
  column('name', 'string', { unique: true, logicalTypeOptions: { maxLength: 3 } }),
  column('ssn', 'string', { classification, logicalTypeOptions: { maxLength: 5 } }),
  column('age', 'integer'),
];

test('a ragged row shows no sensitive value, whichever way it is shifted', async () => {
  const failedRows = join(folderWith(), 'bad.csv');
  const text = 'name,ssn,age\nAnn,1,30\nLee, Bo,secret-1,41\nsecret-2,50\nsecret-2,50\n';
  const run = await checkText('t.csv', text, people('restricted'), { failedRows });
  expect(problems(run)).toEqual({ model_row_shape: 3 });
  expect(JSON.stringify(run) + readFileSync(failedRows, 'utf8')).not.toContain('secret-');
  expect(statSync(failedRows).mode & 0o777).toBe(0o600);
});

test.each([
  ['PHI', false],
  ['Highly Confidential', false],
  ['Public', true],
  ['internal', true],
])('a column classified %s shows its values: %s', async (classification, shows) => {
  const run = await checkText('t.csv', 'name,ssn,age\nAnn,secret-1,30\n', people(classification));
  expect(JSON.stringify(run).includes('secret-1')).toBe(shows);
});

test("a killed run's temporary folder is removed, and a running one's is kept", () => {
  vi.stubEnv('TMPDIR', folderWith());
  const scratch = new Scratch();
  onTestFinished(() => {
    scratch.remove();
    vi.unstubAllEnvs();
  });
  const abandoned = scratch.folder.replace(`-${process.pid}-`, `-${spawnSync('true').pid}-`);
  mkdirSync(join(abandoned, 'spill'), { recursive: true });
  removeAbandoned();
  expect([existsSync(abandoned), existsSync(scratch.folder)]).toEqual([false, true]);
});

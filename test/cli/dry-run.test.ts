import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postedRun } from '../../src/server/routes/posted-runs.ts';
import { folderWith, troth } from '../support/cli.ts';

const contract = (server: string, rule = '{metric: rowCount, mustBe: 1}') => `
apiVersion: v3.2.0
kind: DataContract
id: c
version: 1.0.0
status: active
servers: [{server: s, ${server}}]
schema:
  - name: t
    properties: [{name: id, logicalType: integer, primaryKey: true}]
    quality:
      - ${rule}
      - {type: custom, engine: troth, implementation: "undeclared.notnull()"}
      - {type: custom, engine: datacontract-cli, implementation: {check: one}}
`;
const file = 'type: local, format: csv, path: t.csv';
const cwd = folderWith({
  'files.yaml': contract(file),
  't.csv': 'id,undeclared\n1,1\n',
  'nowhere.yaml': contract('type: sqlite, database: missing.db'),
  'unset.yaml': contract(file, '{type: sql, query: "SELECT ${UNSET}", mustBe: 1}'),
  'checks/one.yaml': 'queries: {default: SELECT 1}\nmustBe: 1',
});
const run = (...args: string[]) => troth(['test', '--custom-quality-checks', 'checks', ...args], { cwd });
const keysOf = ({ checks }) => checks.map(({ key }) => key);

test('a dry run lists the checks of a test, gives no verdict, and is not recorded', async () => {
  const [dry, real] = await Promise.all([
    run('files.yaml', '--dry-run', '--record', '--json'),
    run('files.yaml', '--json'),
  ]);
  const report = JSON.parse(dry.stdout);
  expect([dry.code, real.code]).toEqual([0, 0]);
  expect(report).toMatchObject({ result: 'skipped', dryRun: true, datasets: [] });
  expect(keysOf(report)).toEqual(keysOf(JSON.parse(real.stdout)));
  expect(new Set(report.checks.map(({ result }) => result))).toEqual(new Set(['skipped']));
  expect(existsSync(join(cwd, '.troth'))).toBe(false);
  expect(postedRun.safeParse(report).error?.issues.map(({ path }) => path)).toEqual([['dryRun']]);
});

test('it opens no data, and exits 2 for a rule that could not run or an empty selection', async () => {
  const [nowhere, unset, none, gate] = await Promise.all([
    run('nowhere.yaml', '--dry-run'),
    run('unset.yaml', '--dry-run'),
    run('files.yaml', '--dry-run', '--tag', 'none'),
    troth(['ci', 'files.yaml', '--dry-run'], { cwd }),
  ]);
  expect([nowhere.code, unset.code, none.code, gate.code]).toEqual([0, 2, 2, 2]);
  expect(nowhere.stdout).toMatch(/t\.id {2}is unique.*NOT TESTED {2}7 skipped/s);
  expect(unset.stdout).toContain('UNSET is not set');
});

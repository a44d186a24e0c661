import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, projectRoot, troth } from '../support/cli.ts';

function shell(cwd: string, env: Record<string, string> = {}) {
  return async (args: string[], code = 0) => {
    const result = await troth(args, { cwd, env });
    expect(result.code, result.stdout + result.stderr).toBe(code);
    return result.stdout;
  };
}

const edit = (path: string, from: string, to: string) =>
  writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));

test('the starter validates, tests and runs, and its mistakes are located', async () => {
  const cwd = folderWith();
  const run = shell(cwd);
  await run(['init', 'daily-orders']);
  expect(await run(['validate', 'daily-orders', '--strict'])).toMatch(
    /output\.yaml {5}OK valid \(3 columns, 1 identity, 2 measure, 0 attribute\)[\s\S]*RESULT: PASS \(7 files/,
  );
  await run(['test', 'daily-orders']);
  await run(['deploy', 'daily-orders']);
  await run(['run', 'daily-orders']);
  expect(await run(['query', 'FROM daily_orders ORDER BY 1', '-o', 'csv'])).toBe(
    'order_date,orders,revenue\n2026-03-01,2,25.00\n2026-03-02,1,12.50\n',
  );

  edit(join(cwd, 'daily-orders/logic/transform.sql'), "= 'paid'", "<> ''");
  expect(await run(['test', 'daily-orders'], 1)).toContain('1 missing, 1 unexpected');
  edit(join(cwd, 'daily-orders/output.yaml'), 'nullable', 'nulable');
  expect(await run(['validate', 'daily-orders', '--fast'], 1)).toMatch(
    /ERROR: Unknown key "nulable".*Did you mean "nullable"\? \(daily-orders\/output\.yaml:\d\)/,
  );
});

test('the REST starter goes from an API to a daily aggregate', async () => {
  const cwd = folderWith();
  await shell(cwd)(['init', 'daily-orders', '--from', 'rest']);
  const api = spawn(process.execPath, ['daily-orders/sample-api.mjs', '0'], { cwd });
  onTestFinished(() => void api.kill());
  const url = /http:\/\/[\d.:]+/.exec(String(await once(api.stdout, 'data')))?.[0] ?? '';
  const run = shell(cwd, { ORDERS_API_URL: url });
  await run(['deploy', '.']);
  await run(['run', 'daily-orders']);
  const pages = await Promise.all(
    [1, 2, 3, 4].map(async (page) => (await (await fetch(`${url}/orders?page=${page}`)).json()).data),
  );
  const paid = pages.flat().filter((order) => order.status === 'paid');
  expect(
    JSON.parse(await run(['query', 'SELECT sum(orders) AS n, sum(revenue) AS revenue FROM daily_orders', '--json'])),
  ).toEqual([{ n: paid.length, revenue: paid.reduce((sum, order) => sum + order.amount, 0) }]);
});

test('the example workspace checks and passes its tests', async () => {
  const cwd = folderWith();
  cpSync(join(projectRoot, 'examples/ferries'), cwd, { recursive: true });
  expect((await shell(cwd)(['check', '.'])).match(/RESULT: PASS/g)).toHaveLength(3);
  const report = JSON.parse(await shell(cwd)(['test', 'port-traffic', '--json']));
  expect(report.checks.map((check) => `${check.type} ${check.result}`)).toEqual([
    'fixture passed',
    'contract_test passed',
  ]);
});

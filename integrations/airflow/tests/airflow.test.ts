import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { cleanEnv, folderWith, troth, trothBin } from '../../../test/support/cli.ts';
import { createPostgresDatabase, servers, startServers } from '../../../test/support/servers.ts';
import { cleanOrders, shopContract } from '../../../test/support/shop.ts';
import { pathWithoutNode } from '../../python/tests/environment.ts';
import {
  airflow2,
  airflow3,
  airflowEnv,
  airflowWithPeer,
  installProvider,
  providerFolder,
  run,
} from './environments.ts';
import { freePort, password, startAirflow, startProcess, stopProcesses, untilUp } from './live-airflow.ts';

const installed = folderWith();
const markup = '<img src=x onerror=alert(1)>';
const lastJson = (output) => JSON.parse(output.trim().split('\n').at(-1));
const passing = { gate: 'success', load: 'success' };
const blocked = { gate: 'failed', load: 'upstream_failed' };
const branched = { gate: 'failed', choose: 'success', repair: 'success', load: 'skipped' };
const connections = {};
let database: Awaited<ReturnType<typeof createPostgresDatabase>>;

const programs = pathWithoutNode(folderWith());
const envOf = (bin) => ({ ...airflowEnv(bin, folderWith(), installed), PATH: `${bin}:${programs}`, ...connections });

async function startRegistry() {
  const cwd = folderWith({ 'shop.yaml': shopContract, 'orders.csv': cleanOrders });
  const port = await freePort();
  expect(await troth(['publish', 'shop.yaml'], { cwd })).toMatchObject({ code: 0 });
  startProcess(
    [process.execPath, trothBin, 'serve', '--port', `${port}`],
    { ...cleanEnv, HOME: cwd },
    join(cwd, 'log'),
  );
  const host = `http://127.0.0.1:${port}`;
  await untilUp(`${host}/health`);
  const token = await troth(['token', 'create', '--tenant', 'default', '--role', 'developer'], { cwd });
  const REGISTRY_CONNECTION = JSON.stringify({ conn_type: 'troth', host, password: token.stdout.trim() });
  return { REGISTRY_CONNECTION, ORDERS: join(cwd, 'orders.csv') };
}

beforeAll(async () => {
  startServers('postgres');
  await installProvider(installed);
  database = await createPostgresDatabase('airflow');
  await database.query(`CREATE TABLE orders (id int, day int, total numeric, note text);
    INSERT INTO orders VALUES (1, 1, 5, 'fine'), (2, 2, -3, NULL), (3, 2, 4, '${markup}')`);
  const { user: login, ...server } = servers.postgres;
  const AIRFLOW_CONN_WAREHOUSE = JSON.stringify({ conn_type: 'postgres', ...server, login, schema: database.name });
  Object.assign(connections, { AIRFLOW_CONN_WAREHOUSE });
});

afterAll(async () => {
  stopProcesses();
  await database?.drop();
});

describe.concurrent('the package', () => {
  let registry: Record<string, string>;
  beforeAll(async () => {
    registry = await startRegistry();
  });

  test('Ruff and mypy are clean', async () => {
    const bin = airflow3();
    const env = { ...envOf(bin), PYTHONPATH: '' };
    await run(['ruff', 'format', '--check', '.'], env);
    await run(['ruff', 'check', '.'], env);
    const mypy = ['mypy', '--cache-dir', join(bin, '..', 'mypy-cache')];
    expect(await run(mypy, env)).toContain('no issues');

    const runner = '../../runners/logic.py';
    await run(['ruff', 'format', '--check', '--config', 'pyproject.toml', runner], env);
    await run(['ruff', 'check', '--config', 'pyproject.toml', runner], env);
    // pandas and pyarrow are the product's own to install.
    expect(await run([...mypy, '--ignore-missing-imports', runner], env)).toContain('no issues');
  });

  test.each([airflow3, airflow2])('the operator on %o', async (install) => {
    const output = await run(['pytest', '-q', '-p', 'no:cacheprovider', 'tests'], { ...envOf(install()), ...registry });
    expect(output).toMatch(/\d+ passed/);
  });

  test('the operator on a Spark session', async () => {
    const output = await run(['pytest', '-q', '-p', 'no:cacheprovider', 'tests/on_spark.py'], envOf(airflow3()));
    expect(output).toMatch(/1 passed/);
  });

  test('Airflow 2 runs the DAGs', async () => {
    const states = lastJson(await run(['python', 'tests/run_dags.py'], envOf(airflow2())));
    expect(states).toMatchObject([{ ...passing, link: 'https://example.org/results/1' }, blocked, branched]);
  });

  test("the report agrees with the Data Contract provider's", async () => {
    const postgres = 'type: postgres, host: 127.0.0.1, port: 1, database: unset, schema: public';
    const contract = shopContract.replace('type: local, format: csv, path: orders.csv', postgres);
    const parameters = JSON.stringify({ data_contract_str: contract, server: 'local', server_conn_id: 'warehouse' });
    const env = envOf(airflowWithPeer());
    const outcomeOf = async (provider) => {
      const script = join(providerFolder, 'tests/side_by_side.py');
      const { raised, report } = lastJson(await run(['python', script, provider, parameters], env));
      const { dataContractId, dataContractVersion, server, result } = report;
      const checks = report.checks.map(
        (check) => `${['category', 'type', 'model', 'field', 'result'].map((key) => check[key])}`,
      );
      return { raised, dataContractId, dataContractVersion, server, result, checks: checks.toSorted() };
    };
    const ours = await outcomeOf('troth_provider');
    expect(ours).toEqual(await outcomeOf('datacontract_provider'));
    expect(ours).toMatchObject({ raised: true, result: 'failed' });
  });
});

describe('a running Airflow 3, under a base path', () => {
  let url: string;
  let home: string;
  const tokens = {};
  const post = (body) => ({ method: 'POST', body: JSON.stringify(body) });
  const ask = (path, user = 'admin', init = {}) => {
    const headers = {
      'content-type': 'application/json',
      ...(tokens[user] && { authorization: `Bearer ${tokens[user]}` }),
    };
    return fetch(`${url}/${path}`, { ...init, headers });
  };
  const read = async (...request) => (await ask(...request)).json();

  async function runDag(dag, day) {
    const runs = `api/v2/dags/${dag}/dagRuns`;
    const id = `day${day}-${Date.now()}`;
    expect((await ask(runs, 'admin', post({ dag_run_id: id, logical_date: null, conf: { day } }))).status).toBe(200);
    const ended = async () => expect((await read(`${runs}/${id}`)).state).toMatch(/success|failed/);
    await vi.waitFor(ended, { timeout: 200_000, interval: 1000 });
    const { task_instances: tasks } = await read(`${runs}/${id}/taskInstances`);
    const { extra_links: links } = await read(`${runs}/${id}/taskInstances/gate/links`);
    return { links, ...Object.fromEntries(tasks.map((task) => [task.task_id, task.state])) };
  }

  beforeAll(async () => {
    const env = envOf(airflow3());
    home = env.AIRFLOW_HOME;
    url = await startAirflow(env);
    for (const username of ['admin', 'analyst', 'guest']) {
      tokens[username] = (await read('auth/token', username, post({ username, password }))).access_token;
    }
  });

  test('a gate passes, blocks, and feeds a branch', async () => {
    const [first, branch] = await Promise.all([runDag('nightly', 1), runDag('branching', 2)]);
    expect(first).toMatchObject({ ...passing, links: { 'Test Results': 'https://example.org/results/1' } });
    expect(branch).toMatchObject(branched);
    expect(await runDag('nightly', 2)).toMatchObject(blocked);
    const files = readdirSync(join(home, 'logs'), { recursive: true }).filter((file) => /gate.*\.log$/.test(file));
    const logs = files.map((file) => readFileSync(join(home, 'logs', file), 'utf8')).join('');
    expect(logs).toMatch(/\[failed\] .*\(orders\.total\)/);
    expect(logs).not.toContain(servers.postgres.password);
  });

  test('the API needs a sign-in, and shows only what the user may read', async () => {
    expect((await ask('datacontract/api/results', 'nobody')).status).toBe(401);
    const dagsOf = async (user) => (await read('datacontract/api/results', user)).map((row) => row.dag_id).sort();
    expect(await dagsOf('admin')).toEqual(['branching', 'nightly', 'nightly']);
    expect(await dagsOf('analyst')).toEqual(['nightly', 'nightly']);
    expect(await dagsOf('guest')).toEqual([]);
  });

  test('Chromium shows the view', async ({ onTestFinished }) => {
    const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(90_000);
    const shots = process.env.TROTH_SCREENSHOTS ?? folderWith();
    mkdirSync(shots, { recursive: true });
    const shoot = (name) => page.screenshot({ path: join(shots, `airflow-${name}.png`) });
    await page.goto(`${url}/`);
    await page.locator('input[name=username]').fill('admin');
    await page.locator('input[name=password]').fill(password);
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'Data Contract Results' }).click();
    await page.getByRole('button', { name: 'payroll' }).waitFor();
    await shoot('contracts');
    await page.getByRole('button', { name: 'Runs', exact: true }).click();
    await expect.poll(() => page.locator('tbody tr').count()).toBe(3);
    await page.getByRole('button', { name: 'orders' }).first().click();
    await page.getByRole('cell', { name: markup }).waitFor();
    expect(await page.getByText('new in this run').count()).toBe(2);
    await shoot('run');
    await page.getByLabel('Filter checks').pressSequentially('total');
    await expect.poll(() => page.locator('.check').count()).toBe(1);
    await page.getByRole('button', { name: /\d+ passed/ }).click();
    await expect.poll(() => page.locator('.check').count()).toBeGreaterThan(1);
    await page.emulateMedia({ colorScheme: 'dark' });
    await page.locator('html.dark').waitFor();
    await shoot('dark');
  });
});

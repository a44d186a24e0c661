import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith, projectRoot, troth } from '../../../test/support/cli.ts';
import { spawnServer } from '../../../test/support/registry.ts';
import { createPostgresDatabase, postgresUrl, startServers } from '../../../test/support/servers.ts';
import { run, sourceEnv, toolsBin } from './environment.ts';

const tool = (name: string, args: string[], env = {}) =>
  run([join(toolsBin(), name), ...args], { ...sourceEnv, ...env });
let server: Awaited<ReturnType<typeof spawnServer>>;
let database: Awaited<ReturnType<typeof createPostgresDatabase>>;
let services: Record<string, string>;

beforeAll(async () => {
  startServers('postgres');
  database = await createPostgresDatabase('python');
  const cwd = folderWith();
  cpSync(join(projectRoot, 'examples/ferries'), cwd, { recursive: true });
  const succeed = async (...args: string[]) => {
    const outcome = await troth(args, { cwd });
    expect(outcome, outcome.stderr).toMatchObject({ code: 0 });
    return outcome.stdout.trim();
  };
  const config = JSON.stringify({ path: 'data/ports.csv' });
  await succeed('connection', 'create', '--name', 'port-list', '--connector-type', 'file', '--config', config);
  await succeed('deploy', 'ports');
  await succeed('run', 'ports');
  const SERVER_TOKEN = await succeed('token', 'create', '--role', 'developer');
  server = await spawnServer(cwd);
  services = { SERVER_URL: server.url, SERVER_TOKEN, PRODUCT: 'ports', POSTGRES_URL: postgresUrl(database.name) };
});

afterAll(async () => {
  await server?.stop();
  await database?.drop();
});

test('Ruff and mypy are clean', async () => {
  await tool('ruff', ['format', '--check', '--no-cache', '.']);
  await tool('ruff', ['check', '--no-cache', '.']);
  expect(await tool('mypy', ['--cache-dir', join(toolsBin(), '..', 'mypy-cache')])).toContain('no issues');
});

test.for(['frames', 'api', 'worker', 'arrow_files'])('test_%s.py', async (name) => {
  expect(await tool('pytest', ['-q', `tests/test_${name}.py`], services)).toMatch(/\d+ passed/);
});

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RegistryClient } from '../../src/registry/remote/client.ts';
import { id, productFiles } from '../products/kit.ts';
import { cron, eventually, manual, production } from '../scheduler/kit.ts';
import { folderWith } from '../support/cli.ts';
import { odcs, runAt, spawnServer } from '../support/registry.ts';
import { createPostgresDatabase, servers, startServers } from '../support/servers.ts';

/** Stands before PostgreSQL. `cut` drops every connection, and `silent` keeps them open and passes nothing on. */
async function proxy() {
  let state: 'open' | 'cut' | 'silent' = 'open';
  let trap: string | undefined;
  const sockets = new Set<Socket>();
  const set = (next: typeof state) => {
    state = next;
    if (next !== 'silent') for (const socket of sockets) socket.destroy();
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return void near.destroy();
    const far = connect({ ...servers.postgres, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
      from.on('data', (data) => {
        if (from === near && trap && data.includes(trap)) [trap] = [undefined, set('cut')];
        if (state === 'open') to.write(data);
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    set,
    cutAt(text: string) {
      trap = text;
    },
    close() {
      set('cut');
      server.close();
    },
  };
}

/** Posts from several callers until each is refused. Gives the ids that were acknowledged. */
async function postUntilRefused(api, afterEach: (count: number) => void = () => {}) {
  const ids: number[] = [];
  const post = async () => {
    for (;;) {
      const { status, body } = await api.record(runAt('orders', Date.now()));
      if (status !== 200) return expect([status, body.code]).toEqual([503, 'store-unavailable']);
      afterEach(ids.push(body.id));
    }
  };
  await Promise.all(Array.from({ length: 8 }, post));
  return ids;
}

async function expectStored(url: string, token: string, ids: number[]) {
  const runs = await new RegistryClient(url, { token }).listRuns({ limit: 100_000 });
  expect(ids.length).toBeGreaterThan(0);
  expect(runs.map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
}

test('while PostgreSQL is away the server says so, and afterwards nothing is lost or done twice', async () => {
  startServers('postgres');
  const [database, link] = [await createPostgresDatabase('outage'), await proxy()];
  const server = await production('2026-05-01T12:00:00Z', {
    DATABASE_URL: database.url.replace(`:${servers.postgres.port}/`, `:${link.port}/`),
    TROTH_RUN_LEASE_SECONDS: '2',
  });
  onTestFinished(async () => {
    await server.close();
    link.close();
    await database.drop();
  });
  const acme = await server.tenant('acme');
  await acme.deploy({ ids: { sql: 'SELECT 1 AS id', endpoints: [{ type: 'lookup' }], compute: cron('0 6 * * *') } });
  const health = async (status: number) => expect((await acme.get('/health')).status).toBe(status);

  for (const outage of ['cut', 'silent'] as const) {
    const ids = await postUntilRefused(acme, (count) => count === 40 && link.set(outage));
    await health(503);
    for (const path of ['/contracts', '/api/v1/products/ids/data', '/ui/products']) {
      const { status, text } = await acme.get(path);
      expect([status, text.includes(database.name)], path).toEqual([503, false]);
    }
    server.clock.set('2026-05-02T06:00:00Z');
    link.set('open');
    await eventually(() => health(200));
    await expectStored(server.url, acme.token, ids);
    await acme.expectRuns('ids', ['- cron published']);
  }

  // The run has committed to the lake, and is about to record that. Its one attempt must not be used up.
  link.cutAt('published\0\0\0');
  server.clock.set('2026-05-03T06:00:00Z');
  await eventually(() => health(503));
  link.set('open');
  await acme.expectRuns('ids', ['- cron published', '- cron published']);
  expect(await acme.remote.listVersions('ids')).toHaveLength(2);
  await eventually(async () => expect((await acme.get('/api/v1/products/ids/data')).body.meta.table_version).toBe(1));
});

/** Stands for a full disk, for a process and its children. */
function limitFiles(pid: number, bytes: number | 'unlimited') {
  execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  for (const child of children) limitFiles(Number(child), bytes);
}

test('while no file can be written, queries get 503, lookups go on, and a run is tried again', async () => {
  startServers('postgres');
  const database = await createPostgresDatabase('disk');
  const server = await spawnServer(folderWith(), [], { DATABASE_URL: database.url });
  onTestFinished(async () => {
    await server.stop();
    await database.drop();
  });
  const api = server.asAdmin();
  const files = productFiles('days', {
    schema: [id, { name: 'day', type: 'date' }],
    sql: "SELECT 1 AS id, DATE '2026-05-01' AS day",
    endpoints: [{ type: 'lookup' }, { type: 'timeseries' }],
    compute: { ...manual, retry: { max_attempts: 100, backoff: 'fixed', initial_delay: '1s' } },
  });
  const path = '/api/v1/products/days';
  const served = (version: number) =>
    eventually(async () => expect((await api.get(`${path}/data`)).body.meta?.table_version).toBe(version));
  const reads = async () =>
    [await api.send('POST', '/api/v1/query', { sql: 'FROM days' }), await api.get(`${path}/timeseries`)].map(
      ({ status, body }) => [status, body.code],
    );
  await api.send('POST', '/api/v1/deployments', { products: [{ folder: 'days', files }] });
  await api.send('POST', `${path}/runs`, {});
  await served(0);

  limitFiles(server.pid, 0);
  expect(await reads()).toEqual(Array(2).fill([503, 'disk-unwritable']));
  await api.send('POST', `${path}/runs`, {});
  await eventually(() =>
    expect(server.log()).toMatch(/"ending":"retry".*Cannot write temporary files in .*: File too large/),
  );
  await served(0);

  limitFiles(server.pid, 'unlimited');
  await served(1);
  expect(await reads()).toEqual(Array(2).fill([200, undefined]));
});

test('while SQLite cannot grow, writes get 503 and reads go on', async () => {
  const cwd = folderWith();
  const server = await spawnServer(cwd);
  onTestFinished(() => server.stop());
  const api = server.asAdmin();
  limitFiles(server.pid, statSync(join(cwd, '.troth/troth.db-wal')).size + 500_000);
  const ids = await postUntilRefused(api);
  expect((await api.publish(odcs('orders', '1.0.0', { description: { usage: 'x'.repeat(1e6) } }))).status).toBe(503);
  await expectStored(server.url, api.token, ids);
  expect(server.log()).toMatch(/troth\.db: disk I\/O error/);

  limitFiles(server.pid, 'unlimited');
  expect((await api.record(runAt('orders', 0))).status).toBe(200);
  expect((await api.publish(odcs('orders'))).status).toBe(201);
  await expectStored(server.url, api.token, ids);
});

import { once } from 'node:events';
import { cpSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { filesInFolder } from '../../src/products/manifest/product-files.ts';
import { changeGrants } from '../../src/registry/access/grants.ts';
import { createTenant } from '../../src/registry/access/tenants.ts';
import { RemoteProducts } from '../../src/server/client/remote-products.ts';
import { productFiles, type Spec } from '../products/kit.ts';
import { folderWith } from '../support/cli.ts';
import { testServer } from '../support/registry.ts';

export const eventually = <Result>(check: () => Result | Promise<Result>, timeout = 55_000) =>
  vi.waitFor(check, { timeout, interval: 50 });

export function testClock(start: string) {
  const file = join(folderWith(), 'clock');
  const set = (time: string) => {
    writeFileSync(`${file}.next`, time);
    renameSync(`${file}.next`, file);
  };
  set(start);
  return { file, set };
}

/** A mock on a free loopback port, which keeps what it was sent. */
export async function mock(answer: RequestListener = (_, response) => response.end('{}')) {
  const requests: { url: string; body: string }[] = [];
  const server = createServer(async (request, response) => {
    let body = '';
    for await (const chunk of request) body += chunk;
    requests.push({ url: request.url, body });
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = () => server.close().closeAllConnections();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests, close };
}

/** A server in this process, on a test clock. */
export async function production(
  start: string,
  env: Record<string, string> = {},
  clock = testClock(start),
  options = {},
) {
  const server = await testServer(
    { TROTH_CLOCK_FILE: clock.file, TROTH_SCHEDULE_CHECK_SECONDS: '0.05', ...env },
    options,
  );

  async function tenant(slug: string, { exists = slug === 'default' } = {}) {
    if (!exists) await createTenant(server.store, slug);
    const grant = (changes) => changeGrants(server.store, slug, changes, 'test');
    if (!exists) await grant({ rateLimit: 0 });
    const api = await server.as(slug);
    const remote = new RemoteProducts(server.url, { token: api.token });
    const dataFolder = join(server.settings.home, 'data', slug);
    const write = (path: string, text: string) => {
      mkdirSync(dirname(join(dataFolder, path)), { recursive: true });
      writeFileSync(join(dataFolder, path), text);
    };
    const connect = (name: string, type: string, config) =>
      api.send('POST', '/api/v1/connections', { name, type, config, replace: true });
    const tryDeploy = (products: Record<string, Spec>) =>
      api.send('POST', '/api/v1/deployments', {
        products: Object.entries(products).map(([folder, spec]) => ({ folder, files: productFiles(folder, spec) })),
      });
    const runs = async (product: string) => (await api.get(`/api/v1/runs?product=${product}&limit=500`)).body.reverse();
    return {
      ...api,
      ...{ slug, remote, dataFolder, grant, write, connect, tryDeploy, runs },
      async deploy(products: Record<string, Spec>) {
        const reply = await tryDeploy(products);
        expect(reply.status, reply.text).toBe(201);
      },
      /** The example workspace, with its data in the tenant's folder. */
      async deployFerries() {
        cpSync('examples/ferries/data', dataFolder, { recursive: true });
        await connect('port-list', 'file', { path: 'ports.csv' });
        await connect('sailing-log', 'file', { path: 'sailings.csv' });
        const report = await remote.deploy(
          ['ports', 'sailings', 'port-traffic'].map((name) => filesInFolder(`examples/ferries/${name}`)),
        );
        expect(report.deployed, report.text).toHaveLength(3);
      },
      run: async (product: string, plan = {}) => (await remote.run({ product, ...plan }, () => {})).at(-1),
      /** Waits until the product's runs, oldest first, are these: `PARTITION TRIGGER STATE`. */
      expectRuns: (product: string, expected: string[]) =>
        eventually(async () => {
          const all = await runs(product);
          expect(
            all.map((run) => `${run.partition ?? '-'} ${run.trigger} ${run.state}`),
            JSON.stringify(all.map((run) => run.reason)),
          ).toEqual(expected);
          return all;
        }),
    };
  }
  return { ...server, clock, tenant };
}

export const daily: Spec = {
  schema: [
    { name: 'day', type: 'date', primary_key: true, role: 'identity' },
    { name: 'total', type: 'integer' },
  ],
  output: { partitioning: [{ field: 'day' }] },
  sql: "SELECT DATE '{{ partition_key }}' AS day, 1 AS total",
};
export const cron = (expression: string, more = {}) => ({ schedule: { type: 'cron', expression, ...more } });
export const manual = { schedule: { type: 'manual' } };

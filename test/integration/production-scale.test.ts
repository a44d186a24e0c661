import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { createToken } from '../../src/registry/access/tokens.ts';
import { RemoteProducts } from '../../src/server/client/remote-products.ts';
import { openStore } from '../../src/store/open-store.ts';
import { productFiles } from '../products/kit.ts';
import { cron, daily, eventually, testClock } from '../scheduler/kit.ts';
import { folderWith } from '../support/cli.ts';
import { caller, spawnServer } from '../support/registry.ts';
import { createPostgresDatabase, startServers } from '../support/servers.ts';

test('two servers share 200 due runs, one is killed, and each run publishes once', { timeout: 400_000 }, async () => {
  startServers('postgres');
  const database = await createPostgresDatabase('scale');
  onTestFinished(async () => void (await database.drop()));
  const clock = testClock('2026-05-01T12:00:00Z');
  const env = {
    DATABASE_URL: database.url,
    TROTH_LAKE: folderWith(),
    TROTH_CLOCK_FILE: clock.file,
    TROTH_RUN_LEASE_SECONDS: '5',
    TROTH_RUN_SLOTS: '2',
  };
  const [doomed, survivor] = await Promise.all([0, 1].map(() => spawnServer(folderWith(), [], env)));
  onTestFinished(async () => void (await Promise.all([doomed.stop('SIGKILL'), survivor.stop()])));
  const store = await openStore({ settings: new Settings({ TROTH_DATABASE_URL: database.url }) });
  const { token } = await createToken(store, { tenant: 'default', role: 'developer' });
  await store.close();

  const names = Array.from({ length: 10 }, (_, index) => `product-${index}`);
  const products = names.map((folder) => ({
    folder,
    files: productFiles(folder, { ...daily, compute: cron('0 6 * * *') }),
  }));
  expect((await caller(doomed.url, token).send('POST', '/api/v1/deployments', { products })).status).toBe(201);
  clock.set('2026-05-21T06:00:00Z');

  const count = async (where: string) =>
    Number((await database.query(`SELECT count(*) FROM troth.run_queue WHERE ${where}`))[0].count);
  const ended = (server) => server.log().split('"a run ended"').length - 1;
  // With four running, each server holds two.
  await eventually(async () => {
    expect(await count("state = 'published'")).toBeGreaterThan(80);
    expect(await count("state = 'running'")).toBe(4);
  }, 200_000);
  await doomed.stop('SIGKILL');
  await eventually(async () => expect(await count("state = 'published'")).toBe(200), 200_000);

  expect(await count('true')).toBe(200);
  expect(Math.min(ended(doomed), ended(survivor))).toBeGreaterThan(10);
  expect(await count('json_array_length(run_ids::json) > 1')).toBeGreaterThan(0);
  const days = Array.from({ length: 20 }, (_, index) => `2026-05-${String(index + 1).padStart(2, '0')}`);
  const remote = new RemoteProducts(survivor.url, { token });
  for (const name of names) {
    expect((await remote.listVersions(name)).flatMap(({ partitions }) => partitions).sort(), name).toEqual(days);
  }
  const statuses = await database.query(
    "SELECT status, count(*)::int FROM troth.product_runs WHERE status <> 'error' GROUP BY 1",
  );
  expect(statuses).toEqual([{ status: 'published', count: 200 }]);
});

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { migrate } from '../../src/store/migrate.ts';
import { openStore } from '../../src/store/open-store.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { expectIncidentsToMatchModel } from '../registry/incident-model.ts';
import { apiSuite } from '../server/api-suite.ts';
import { expectFailuresToSurviveUpgrade } from '../store/upgraded-failures.ts';
import { caller, odcs, runAt, testServer } from '../support/registry.ts';
import { createPostgresDatabase, queryPostgres, startServers } from '../support/servers.ts';

beforeAll(() => startServers('postgres'));

describe.each(['a superuser', 'an ordinary owner'])('on PostgreSQL as %s', (user) => {
  let database: Awaited<ReturnType<typeof createPostgresDatabase>>;
  let url: string;
  beforeAll(async () => {
    database = await createPostgresDatabase('registry');
    url = database.url;
    if (user === 'a superuser') return;
    await database.query(
      `create role ${database.name} login password 'test-password'; alter database ${database.name} owner to ${database.name}`,
    );
    url = url.replace(/\/\/.*@/, `//${database.name}:test-password@`);
  });
  afterAll(async () => {
    await database.drop();
    await queryPostgres('postgres', `drop role if exists ${database.name}`);
  });

  const server = apiSuite(() => ({ DATABASE_URL: url }));

  test('row-level security holds when a query is not scoped', async () => {
    const [a, b] = [await server().newTenant(), await server().newTenant()];
    for (const tenant of [a, b]) await tenant.record(runAt('shared', 0, 'failed'));
    const backend = openPostgres(url);
    await migrate(backend);
    const unscoped = backend.guarded(a.slug);
    for (const table of ['runs', 'contracts', 'tokens', 'incidents', 'incident_events']) {
      expect(await unscoped.selectFrom(table).select('tenant_id').execute()).toEqual([{ tenant_id: a.slug }]);
    }
    const foreignRow = unscoped.insertInto('contracts').values({ tenant_id: b.slug, name: 'x', search_text: '' });
    await expect(foreignRow.execute()).rejects.toThrow('row-level security');
    await backend.close();
  });

  test('the server outlives the loss of its connections', async () => {
    const api = await server().newTenant();
    await database.query(
      'select pg_terminate_backend(pid, 2000) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()',
    );
    await expect.poll(async () => (await api.get('/contracts')).status).toBe(200);
  });
});

test('incidents and alerts follow their model while two servers record and alert at once', async () => {
  const database = await createPostgresDatabase('incidents');
  const settings = new Settings({ TROTH_DATABASE_URL: database.url });
  const stores = [await openStore({ settings }), await openStore({ settings })];
  try {
    await expectIncidentsToMatchModel([stores[0].tenant('default'), stores[1].tenant('default')], 30);
  } finally {
    await Promise.all(stores.map((store) => store.close()));
    await database.drop();
  }
});

test('what was failing before incidents is failing after the upgrade', async () => {
  const database = await createPostgresDatabase('upgrade');
  await expectFailuresToSurviveUpgrade(openPostgres(database.url)).finally(() => database.drop());
});

test('servers that start together on an empty database share its contracts, tokens and revocations', async () => {
  const database = await createPostgresDatabase('registry');
  const servers = await Promise.all([1, 2, 3].map(() => testServer({ DATABASE_URL: database.url })));
  try {
    expect(servers.filter((server) => server.signInLink)).toHaveLength(3);
    const first = await servers[0].as();
    const issued = (await first.send('POST', '/api/tokens', { role: 'viewer' })).body;
    await first.publish(odcs('orders'));
    const run = runAt('orders', 0);
    const posts = await Promise.all(servers.map((server) => caller(server.url, first.token).record(run)));
    expect(new Set(posts.map((post) => `${post.status} ${post.body.id}`)).size).toBe(1);
    const second = caller(servers[1].url, issued.token);
    expect((await second.get('/contracts/orders')).status).toBe(200);
    await first.send('DELETE', `/api/tokens/${issued.id}`);
    expect((await second.get('/contracts/orders')).status).toBe(401);
  } finally {
    await Promise.all(servers.map((server) => server.close()));
    await database.drop();
  }
});

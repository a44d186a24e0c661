import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseConnection } from '../../src/connections/connection-types.ts';
import { connectServer } from '../../src/connections/contract-server.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { dataFolderOf } from '../../src/products/context.ts';
import { createToken } from '../../src/registry/access/tokens.ts';
import { LocalRegistry } from '../../src/registry/local-registry.ts';
import { reachOf } from '../../src/server/monitors/monitor-source.ts';
import { caller, odcs, testServer } from '../support/registry.ts';
import { receiver } from '../support/shop.ts';

let server: Awaited<ReturnType<typeof testServer>>;
let api: Awaited<ReturnType<typeof server.newTenant>>;
let folder: string;
beforeAll(async () => {
  server = await testServer({ TROTH_ALERT_HOSTS: '127.0.0.1' });
  api = await server.newTenant();
  folder = dataFolderOf(server.settings, api.slug);
  mkdirSync(folder, { recursive: true });
});
afterAll(() => server.close());

const patiently = { timeout: 30_000 };
const yearly = '0 0 1 1 *';
const add = (contract, fields = {}) => api.send('POST', '/api/monitors', { contract, schedule: yearly, ...fields });
const publish = (name, place, fields = {}) =>
  api.publish(odcs(name, '1.0.0', { servers: [{ server: 'prod', ...place }], ...fields }));

async function runNow(id: number) {
  const own = async () => (await api.get('/api/monitors')).body.find((monitor) => monitor.id === id);
  const before = (await own()).last_run?.id;
  await api.send('POST', `/api/monitors/${id}/run`);
  await expect.poll(async () => (await own()).last_run?.id, patiently).not.toBe(before);
  return (await own()).last_run;
}

test('a monitor alerts on a breach and on its repair, and is no dead letter', async () => {
  const { url, bodies } = await receiver();
  const customProperties = [{ property: 'notifications', value: { webhook: { url } } }];
  await publish('orders', { type: 'local', path: 'orders.csv', format: 'csv' }, { customProperties });
  writeFileSync(join(folder, 'orders.csv'), 'id,email\n,a\n');
  const { id } = (await add('orders')).body;
  expect((await add('orders')).status).toBe(409);
  const run = await runNow(id);
  expect(run.status).toBe('BREACH');
  expect((await api.get(`/validation-results/${run.id}`)).text).not.toContain(folder);
  await expect.poll(() => bodies().length, patiently).toBe(1);
  writeFileSync(join(folder, 'orders.csv'), 'id,email\n1,a\n');
  await runNow(id);
  await expect
    .poll(() => bodies().map(({ event }) => event), patiently)
    .toEqual(['DATA_CONTRACT_BREACH', 'DATA_CONTRACT_RECOVERED']);
  expect((await api.get('/api/v1/dead-letters')).body).toEqual([]);
  expect((await (await server.newTenant()).send('DELETE', `/api/monitors/${id}`)).status).toBe(404);
  expect((await api.send('DELETE', `/api/monitors/${id}`)).status).toBe(204);
});

test("a monitor reads neither outside its tenant's folder nor on a network that it was not granted", async () => {
  const outside = join(folder, '..', 'outside.csv');
  writeFileSync(outside, 'id,email\n1,a\n');
  const { url, requests } = await receiver();
  const places = {
    absolute: { type: 'local', path: outside, format: 'csv' },
    mislabelled: { type: 's3', location: '../outside.csv', format: 'csv' },
    private: { type: 'api', location: `${url}/rows.csv` },
  };
  const found = {};
  for (const [name, place] of Object.entries(places)) {
    await publish(name, place);
    found[name] = (await runNow((await add(name)).body.id)).headline;
  }
  await publish(
    'named',
    { type: 'local', path: '{model}.csv' },
    { schema: [{ name: '../outside', properties: [{ name: 'id' }] }] },
  );
  const isOutside = expect.stringContaining('outside the folder');
  expect((await runNow((await add('named')).body.id)).headline).toEqual(isOutside);
  expect(found).toEqual({
    absolute: isOutside,
    mislabelled: isOutside,
    private: expect.stringContaining('private address'),
  });
  expect(requests).toEqual([]);
  expect((await api.get('/api/contracts/private/health')).body.state).toBe('error');
});

test.each([
  ['local', 'token:local'],
  ['ci', 'ci'],
])("what a token named %s publishes is not trusted as the machine's own", async (name, publisher) => {
  const { token } = await createToken(server.store, { tenant: 'default', role: 'developer', name });
  const remote = caller(server.url, token);
  await remote.publish(odcs(name));
  const published = (await remote.get(`/contracts/${name}`)).body;
  expect(published.published_by).toBe(publisher);
  const context = { db: server.store.tenant('default'), tenant: 'default' };
  expect(await reachOf(context, { server: 'prod', connection: null, changed_by: 'local' }, published)).toBe('tenant');
  const local = new LocalRegistry(server.settings);
  expect((await local.getContract(name)).origin.fetched).toBe(true);
  await local.close();
});

test('what could never run is refused when it is added', async () => {
  await publish('shop', { type: 'postgres', host: 'db.example.com', port: 5432, database: 'shop', schema: 'public' });
  await api.send('POST', '/api/v1/connections', { name: 'files', type: 'file', config: { path: '.' } });
  const refusal = async (fields, name = 'shop') => (await add(name, fields)).body.detail;
  expect(await refusal({})).toContain('needs a connection of the type postgres');
  expect(await refusal({ connection: 'files' })).toContain('takes a connection of the type postgres, not file');
  expect(await refusal({ connection: 'file' })).toContain('Did you mean "files"');
  expect(await refusal({ server: 'prd' })).toContain('no server "prd"');
  expect(await refusal({ schedule: 'hourly' })).toContain('not a cron expression');
  expect(await refusal({ schedule: '0 0 30 2 *' })).toContain('never comes due');
  expect(await refusal({ timezone: 'Mars' })).toContain('not a time zone');
  expect(await refusal({}, 'unpublished')).toContain('not found');
});

test("a connection's credentials go only to its own host", () => {
  const connect = (place, type, config) => {
    const [written] = contractFromDocument(odcs('c', '1.0.0', { servers: [{ server: 'prod', ...place }] }), {
      location: 'c',
    }).servers;
    return connectServer(written, parseConnection(type, config));
  };
  const snowflake = { type: 'snowflake', host: 'other.example.com', account: 'theirs', database: 'd', schema: 's' };
  const { server: own, values } = connect(snowflake, 'snowflake', {
    account: 'ours',
    username: 'u',
    password: 'test-password',
  });
  expect([own.options.host, values.DATACONTRACT_SNOWFLAKE_ACCOUNT]).toEqual([undefined, 'ours']);
  const web = { base_url: 'https://api.example.com', token: 'test-token' };
  expect(() => connect({ type: 'api', location: 'https://api.example.com.example.net/x' }, 'http', web)).toThrow(
    'is not at',
  );
  expect(connect({ type: 'api', location: 'https://api.example.com/x' }, 'http', web).server.options.headers).toEqual({
    authorization: 'Bearer test-token',
  });
  const key = {
    type: 'external_account',
    client_email: 'a@example.com',
    private_key: 'test-key',
    credential_source: {},
  };
  const bigquery = connect({ type: 'bigquery', project: 'p', dataset: 'd' }, 'bigquery', {
    project: 'p',
    service_account_key: key,
  });
  expect(Object.keys(JSON.parse(bigquery.values.DATACONTRACT_BIGQUERY_SERVICE_ACCOUNT_KEY))).toEqual([
    'client_email',
    'private_key',
  ]);
});

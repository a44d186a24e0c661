import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { BlobServiceClient } from '@azure/storage-blob';
import { AwsClient } from 'aws4fetch';
import Database from 'libsql';
import mysql from 'mysql2/promise';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { dataFolderOf } from '../../src/products/context.ts';
import { changeGrants } from '../../src/registry/access/grants.ts';
import { listen } from '../../src/server/listen.ts';
import { odcs, testServer } from '../support/registry.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';

let server: Awaited<ReturnType<typeof testServer>>;
let api: Awaited<ReturnType<typeof server.newTenant>>;
beforeAll(async () => {
  startServers('mysql', 'seaweedfs', 'azurite');
  server = await testServer();
  api = await server.newTenant();
  await changeGrants(server.store, api.slug, { allow: ['127.0.0.1'] }, 'test');
});
afterAll(() => server.close());

const csv = 'amount\n5\n-7\n';
const rows = 'create table orders (amount integer); insert into orders values (5), (-7)';
const schema = [
  { name: 'orders', properties: [{ name: 'amount', logicalTypeOptions: { minimum: 0 }, logicalType: 'integer' }] },
];
const { endpoint, accessKeyId, secretAccessKey, region } = servers.seaweedfs;

async function bucketWithOrders() {
  const [s3, bucket] = [
    new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' }),
    uniqueName('monitored'),
  ];
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
  await s3.fetch(`${endpoint}/${bucket}/orders.csv`, { method: 'PUT', body: csv });
  onTestFinished(async () => void (await s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' })));
  return bucket;
}

/** Each gives a contract's server and a connection's type and config, over data with one negative amount. */
const sources = {
  async mysql() {
    const [{ host, port, user, password }, database] = [servers.mysql, uniqueName('monitored')];
    const client = await mysql.createConnection({ host, port, user, password, multipleStatements: true });
    await client.query(`create database ${database}; use ${database}; ${rows}`);
    onTestFinished(() => client.query(`drop database ${database}`).then(() => client.end()));
    const place = { type: 'mysql', host: '${DB_HOST}', port: 3306, database: 'shop' };
    return [place, 'mysql', { host, port, database, username: user, password }];
  },
  async sqlite() {
    const folder = join(dataFolderOf(server.settings, api.slug), 'databases');
    mkdirSync(folder, { recursive: true });
    const file = new Database(join(folder, 'shop.db'));
    file.exec(rows);
    file.close();
    return [{ type: 'sqlite', database: 'shop.db' }, 'file', { path: 'databases' }];
  },
  async s3() {
    const bucket = await bucketWithOrders();
    const config = { bucket, endpoint, region, access_key_id: accessKeyId, secret_access_key: secretAccessKey };
    return [{ type: 's3', location: `s3://${bucket}/orders.csv`, format: 'csv' }, 's3', config];
  },
  async gcs() {
    const place = { type: 'gcs', location: `gs://${await bucketWithOrders()}/orders.csv`, format: 'csv' };
    return [place, 'gcs', { endpoint_url: endpoint, key_id: accessKeyId, secret: secretAccessKey }];
  },
  async azure() {
    const { host, port, account, accountKey } = servers.azurite;
    const connection_string = `DefaultEndpointsProtocol=http;AccountName=${account};AccountKey=${accountKey};BlobEndpoint=http://${host}:${port}/${account}`;
    const container = BlobServiceClient.fromConnectionString(connection_string).getContainerClient(
      uniqueName('monitored'),
    );
    await container.create();
    await container.uploadBlockBlob('orders.csv', csv, csv.length);
    onTestFinished(async () => void (await container.delete()));
    return [
      { type: 'azure', location: `az://${container.containerName}/orders.csv`, format: 'csv' },
      'azure',
      { connection_string },
    ];
  },
  async http() {
    const answer = async ({ headers }: Request) =>
      new Response(csv, { status: headers.get('authorization') === 'Bearer test-token' ? 200 : 401 });
    const { url, close } = await listen(answer, '127.0.0.1', 0);
    onTestFinished(close);
    return [{ type: 'api', location: `${url}/orders.csv` }, 'http', { base_url: url, token: 'test-token' }];
  },
};

test.each(Object.keys(sources))("a tenant's monitor finds the bad row through a connection to %s", async (name) => {
  const [place, type, config] = await sources[name]();
  const replies = [
    await api.publish(odcs(name, '1.0.0', { servers: [{ server: 'prod', ...place }], schema })),
    await api.send('POST', '/api/v1/connections', { name, type, config }),
    await api.send('POST', '/api/monitors', { contract: name, connection: name, schedule: '0 0 1 1 *' }),
  ];
  expect(replies.map(({ body }) => body.detail)).toEqual([undefined, undefined, undefined]);
  await api.send('POST', `/api/monitors/${replies[2].body.id}/run`);
  const lastRun = async () => (await api.get(`/api/monitors?contract=${name}`)).body[0].last_run;
  await expect.poll(lastRun, { timeout: 60_000, interval: 250 }).not.toBeNull();
  expect(await lastRun()).toMatchObject({ status: 'BREACH', headline: expect.stringContaining('below 0') });
});

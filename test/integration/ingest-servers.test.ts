import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import mysql from 'mysql2/promise';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { merge, project } from '../pipelines/support.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

beforeAll(() => startServers('postgres', 'mariadb', 'seaweedfs'));

test('a PostgreSQL table keeps its types, and a cursor takes only what is new', async () => {
  const database = await createPostgresDatabase('ingest');
  onTestFinished(() => database.drop());
  await database.query(`CREATE TABLE "Orders" (id bigint, "updatedAt" timestamptz, total numeric(30,2), free numeric,
      note text, paid boolean, day date, bytes bytea, tags int[], span interval);
    INSERT INTO "Orders" VALUES
      (9007199254740993, '2026-01-01 10:00:00.123456+02', 12345678901234567890.12, 0.1234567890123, E'a,"b"\r\n', true, '2026-01-02', '\\x00ff', '{1,2}', '1 day'),
      (2, '2026-01-01 07:00+00', NULL, 5, '', NULL, NULL, NULL, NULL, NULL)`);
  const { host, port, user, password } = servers.postgres;
  const resources = [{ name: 't', table: 'Orders', incremental: { cursor_field: 'updatedAt' } }];
  const source = { kind: 'postgres', host, port, database: database.name, username: user, password, resources };
  const { run, query, types, cwd } = project();
  await run(source);
  expect(await types()).toEqual({
    id: 'BIGINT',
    updated_at: 'TIMESTAMP WITH TIME ZONE',
    total: 'DECIMAL(30,2)',
    free: 'DECIMAL(38,13)',
    note: 'VARCHAR',
    paid: 'BOOLEAN',
    day: 'DATE',
    bytes: 'BLOB',
    tags: 'VARCHAR',
    span: 'VARCHAR',
  });
  expect(await query('SELECT id, updated_at::VARCHAR, total, note, hex(bytes) FROM bronze.t')).toEqual([
    ['9007199254740993', '2026-01-01 08:00:00.123456+00', '12345678901234567890.12', 'a,"b"\r\n', '00FF'],
    ['2', '2026-01-01 07:00:00+00', null, '', null],
  ]);
  await database.query(`INSERT INTO "Orders" (id, "updatedAt") VALUES (3, '2026-01-01 08:00:00.123456+00')`);
  expect((await run(source)).resources[0]).toMatchObject({ rows: 1 });
  expect((await run(source)).resources[0]).toMatchObject({ rows: 0 });
  const files = readdirSync(cwd, { recursive: true })
    .map((name) => join(cwd, name))
    .filter((path) => statSync(path).isFile());
  expect(files.filter((path) => readFileSync(path).includes(password))).toEqual([]);
});

test('a MySQL table merges by cursor, and a zero date is not lost', async () => {
  const { host, port, user, password } = servers.mariadb;
  const database = uniqueName('ingest');
  const client = await mysql.createConnection({ host, port, user, password, multipleStatements: true });
  onTestFinished(() => client.query(`DROP DATABASE ${database}`).finally(() => client.end()));
  await client.query(`CREATE DATABASE ${database}; USE ${database}; SET sql_mode = '';
    CREATE TABLE t (id bigint unsigned, at datetime(3), price decimal(8,2), day date);
    INSERT INTO t VALUES (18446744073709551615, '2026-01-01 09:00:00', 1.10, '2026-01-01'), (2, '2026-01-01 10:00:00.5', 2.20, NULL)`);
  const resources = [{ name: 't', incremental: { cursor_field: 'at' }, ...merge() }];
  const source = { kind: 'mysql', host, port, database, username: user, password, resources };
  const { run, query } = project();
  await run(source);
  await client.query(`UPDATE t SET price = 3.30, at = '2026-01-02', day = '0000-00-00' WHERE id = 2`);
  await run(source);
  expect(await query('SELECT id, price, day, day__v_text FROM bronze.t ORDER BY id')).toEqual([
    ['2', '3.30', null, '0000-00-00'],
    ['18446744073709551615', '1.10', '2026-01-01', null],
  ]);
});

test('S3 files load once each, and payloads kept on S3 rebuild the warehouse', async () => {
  const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
  const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
  const bucket = uniqueName('ingest');
  const put = async (key, body) =>
    expect((await s3.fetch(`${endpoint}/${bucket}${key}`, { method: 'PUT', body })).ok).toBe(true);
  await put('');
  onTestFinished(() => s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' }));
  const env = {
    DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
    DATACONTRACT_S3_REGION: region,
  };
  const { run, query, path } = project({}, { env, storage: { path: `s3://${bucket}/vault`, endpoint_url: endpoint } });
  const source = { kind: 's3', endpoint_url: endpoint, resources: [{ name: 't', path: `s3://${bucket}/in/*.csv` }] };
  await put('/in/a.csv', 'id\n1\n');
  const first = await run(source);
  await put('/in/b.csv', 'id\n2\n');
  await run(source);
  expect((await run(source)).resources[0].status).toBe('skipped');
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1'], ['2']]);
  rmSync(path);
  for (const replay of [first.loadId, 'latest']) await run(source, { replay });
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1'], ['2']]);
});

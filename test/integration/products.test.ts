import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Admin, Producer, stringSerializers } from '@platformatic/kafka';
import { AwsClient } from 'aws4fetch';
import mysql from 'mysql2/promise';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { pythonReaders } from '../../scripts/python-env.ts';
import { rollBack } from '../../src/products/table-versions.ts';
import { connector, id, Site, type Spec } from '../products/kit.ts';
import { createPostgresDatabase, queryTrino, servers, startServers, uniqueName } from '../support/servers.ts';

let python: string;
beforeAll(() => {
  python = join(pythonReaders(), 'python');
  startServers('postgres', 'mariadb', 'seaweedfs', 'kafka', 'trino');
});

const readVersions = `
import json, os, sys
from deltalake import DeltaTable
def read(version):
    table = DeltaTable(sys.argv[1], version=version).to_pyarrow_table().sort_by("id")
    return {"types": {f.name: str(f.type) for f in table.schema}, "rows": table.to_pylist()}
print(json.dumps([read(v) for v in range(DeltaTable(sys.argv[1]).version() + 1)], default=str), flush=True)
os._exit(0)  # The library's threads can abort an ordinary exit.`;

const everyType = (amount: string, more: [string, string, string][] = []): Spec => {
  const columns = [
    ['day', 'date', "'{{ partition_key }}'"],
    ['label', 'string', "'é ' || range"],
    ['ratio', 'float', 'range / 4'],
    ['amount', amount, 'range * 10 / 3'],
    ['flag', 'boolean', 'range = 1'],
    ['seen', 'timestamp', "'2026-03-01T12:00:00.123456+03:00'"],
    ['token', 'uuid', "'00000000-0000-4000-8000-00000000000A'"],
    ['extra', 'json', "{'a': 1}"],
    ['list', 'array(integer)', '[range, NULL]'],
    ['pairs', 'map(string,float)', "MAP {'k': 1.5}"],
    ...more,
  ];
  const list = columns.map(([name, , value]) => `${value} AS ${name}`).join(', ');
  return {
    schema: [id, ...columns.map(([name, type]) => ({ name, type }))],
    output: { partitioning: [{ field: 'day' }] },
    sql: `SELECT day(DATE '{{ partition_key }}') * 10 + range AS id, ${list} FROM range(day(DATE '{{ partition_key }}') % 3)`,
  };
};

test('deltalake reads every version with the same rows and types, and Trino reads the latest', async () => {
  const site = new Site({ typed: everyType('decimal(10,2)') });
  await site.deploy('typed');
  await site.runAll('typed', { from: '2026-03-01', to: '2026-03-08' });
  site.put('typed', { ...everyType('decimal(18,2)', [['note', 'string', "'n'"]]), metadata: { version: '1.1.0' } });
  await site.deploy('typed');
  await site.publish('typed', { partition: '2026-03-02' });
  await site.use((context) => rollBack(context, 'typed', '4'));
  await site.runAll('typed', { from: '2026-03-09', to: '2026-03-10' });

  const location = join(site.settings.home, 'lake/default/shop/typed/v1');
  const versions = JSON.parse(
    execFileSync(python, ['-W', 'ignore', '-c', readVersions, location], { encoding: 'utf8' }),
  );
  expect(versions).toHaveLength(12);
  for (const [version, { rows, types }] of versions.entries()) {
    const isWide = version === 8 || version > 9;
    expect(types).toEqual({
      id: 'int64',
      day: 'date32[day]',
      label: 'string',
      ratio: 'double',
      amount: `decimal128(${isWide ? 18 : 10}, 2)`,
      flag: 'bool',
      seen: 'timestamp[us, tz=UTC]',
      token: 'string',
      extra: 'string',
      list: 'list<element: int64>',
      pairs: 'map<string, double>',
      ...(isWide && { note: 'string' }),
    });
    const theirs = rows.map((row) => ({
      note: null,
      ...row,
      amount: Number(row.amount),
      seen: row.seen.replace(' ', 'T').replace('+00:00', 'Z'),
      extra: JSON.parse(row.extra),
      pairs: Object.fromEntries(row.pairs),
    }));
    expect(await site.query('FROM typed ORDER BY id', { asOf: String(version) })).toEqual(theirs);
  }

  const schema = uniqueName('products');
  await queryTrino(`CREATE SCHEMA delta.${schema}`);
  await queryTrino(`CALL delta.system.register_table('${schema}', 'typed', 'file://${location}')`);
  const columns = 'id, CAST(day AS VARCHAR), label, ratio, CAST(amount AS VARCHAR), flag, token, list, pairs, note';
  const latest = await site.values(`SELECT ${columns} FROM typed ORDER BY id`);
  expect(latest.length).toBeGreaterThan(5);
  expect(await queryTrino(`SELECT ${columns} FROM delta.${schema}.typed ORDER BY id`)).toEqual(latest);
  await queryTrino(`CALL delta.system.unregister_table('${schema}', 'typed')`);
  await queryTrino(`DROP SCHEMA delta.${schema}`);
});

const copy = (input: Record<string, unknown>): Spec => ({
  inputs: [connector('source', input)],
  schema: [id, { name: 'amount', type: 'decimal(10,2)' }],
  sql: 'SELECT id, amount FROM raw',
});
const byCursor = {
  ingestion_strategy: 'incremental',
  ingestion_config: { table: 'sales', cursor_field: 'changed', primary_key: 'id' },
};

/** Rows 1 and 2, then a change to 2 and a new 3. */
async function expectIncremental(site: Site, change: () => Promise<unknown>) {
  await site.deploy('sales');
  await site.publish('sales');
  expect(await site.values('FROM sales ORDER BY id')).toEqual([
    [1, 1.1],
    [2, 2.2],
  ]);
  await change();
  await site.publish('sales');
  expect(await site.values('FROM sales ORDER BY id')).toEqual([
    [1, 1.1],
    [2, 9.9],
    [3, 3.3],
  ]);
}

const create =
  'CREATE TABLE sales (id int, amount decimal(10,2), changed int); INSERT INTO sales VALUES (1, 1.1, 1), (2, 2.2, 2)';
const update = 'DELETE FROM sales; INSERT INTO sales VALUES (2, 9.9, 3), (3, 3.3, 3)';

test('a PostgreSQL input, with the store on PostgreSQL too', async () => {
  const database = await createPostgresDatabase('products');
  onTestFinished(() => database.drop());
  await database.query(create);
  const site = new Site({ sales: copy(byCursor) }, { TROTH_DATABASE_URL: database.url });
  const { host, port, user: username, password } = servers.postgres;
  await site.connect('source', 'postgres', { host, port, username, password, database: database.name });
  await expectIncremental(site, () => database.query(update));
});

test('a MySQL input', async () => {
  const { host, port, user: username, password } = servers.mariadb;
  const database = uniqueName('products');
  const client = await mysql.createConnection({ ...servers.mariadb, multipleStatements: true });
  onTestFinished(() => client.query(`DROP DATABASE ${database}`).then(() => client.end()));
  await client.query(`CREATE DATABASE ${database}; USE ${database}; ${create}`);
  const site = new Site({ sales: copy(byCursor) });
  await site.connect('source', 'mysql', { host, port, username, password, database });
  await expectIncremental(site, () => client.query(update));
});

test('an S3 input, with the lake on S3 too', async () => {
  const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
  const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
  const bucket = uniqueName('products');
  const put = (key: string, body?: string) => s3.fetch(`${endpoint}/${bucket}${key}`, { method: 'PUT', body });
  await put('');
  onTestFinished(() => s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' }));
  await put('/in/a.csv', 'id,amount\n1,1.1\n2,2.2\n');
  const site = new Site(
    { sales: copy({ ingestion_strategy: 'incremental', ingestion_config: { primary_key: 'id' } }) },
    {
      TROTH_LAKE: `s3://${bucket}/lake`,
      DATACONTRACT_S3_ENDPOINT_URL: endpoint,
      DATACONTRACT_S3_REGION: region,
      DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
      DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
    },
  );
  await site.connect('source', 's3', {
    endpoint,
    region,
    bucket,
    prefix: 'in/',
    access_key_id: accessKeyId,
    secret_access_key: secretAccessKey,
  });
  await expectIncremental(site, () => put('/in/b.csv', 'id,amount\n2,9.9\n3,3.3\n'));
  expect(
    (await s3.fetch(`${endpoint}/${bucket}/lake/default/shop/sales/v1/_delta_log/${'1'.padStart(20, '0')}.json`)).ok,
  ).toBe(true);
  await site.use((context) => rollBack(context, 'sales'));
  expect(await site.values('SELECT count(*) FROM sales')).toEqual([[2]]);
});

test('a Kafka input', async () => {
  const brokers = [`${servers.kafka.host}:${servers.kafka.port}`];
  const topic = uniqueName('products');
  const admin = new Admin({ clientId: 'test', bootstrapBrokers: brokers });
  const producer = new Producer({ clientId: 'test', bootstrapBrokers: brokers, serializers: stringSerializers });
  onTestFinished(async () => {
    await admin.deleteTopics({ topics: [topic] });
    await Promise.all([admin.close(), producer.close()]);
  });
  await admin.createTopics({ topics: [topic] });
  const send = (...rows: [number, number][]) =>
    producer.send({ messages: rows.map(([key, amount]) => ({ topic, value: JSON.stringify({ id: key, amount }) })) });
  await send([1, 1.1], [2, 2.2]);
  const site = new Site({
    sales: copy({ ingestion_strategy: 'incremental', ingestion_config: { topic, primary_key: 'id' } }),
  });
  await site.connect('source', 'redpanda', { brokers });
  await expectIncremental(site, () => send([2, 5], [3, 3.3], [2, 9.9]));
  expect((await site.publish('sales')).rowCount).toBe(3);
});

test('Python logic and Python checks', async () => {
  const spec: Spec = {
    ...copy({
      columns: [
        { name: 'id', type: 'integer' },
        { name: 'amount', type: 'float' },
      ],
    }),
    checks: [{ name: 'keeps_rows', type: 'custom_python', entrypoint: 'checks/keeps_rows.py' }],
    compute: { requirements: ['pandas>=1'] },
    files: {
      'logic/transform.py':
        'def transform(inputs, context):\n    return inputs["raw"].groupby("id")[["amount"]].mean()\n',
      'checks/keeps_rows.py':
        'def check(df, context):\n    return {"passed": len(df) >= (context.previous_row_count or 0), "message": f"only {len(df)} left"}\n',
    },
  };
  const broken = {
    ...copy({}),
    files: { 'logic/transform.py': 'def transform(inputs, context):\n    return inputs["nope"]\n' },
  };
  const site = new Site({ sales: spec, broken }, { TROTH_PYTHON: python });
  await site.source('source.csv', 'id,amount\n1,1\n1,1\n1,2\n9007199254740993,\n');
  await site.connect('source', 'file', { path: join(site.folder, 'data/source.csv') });
  await site.deploy('sales', 'broken');
  await site.publish('sales');
  expect(await site.queryText('FROM sales ORDER BY id', {}, 'csv')).toBe('id,amount\n1,1.33\n9007199254740993,\n');
  site.write('data/source.csv', 'id,amount\n1,1\n');
  const { status, report } = await site.run('sales');
  expect([status, report.checks.at(-1).reason]).toEqual(['failed', 'only 1 left']);
  site.write('sales/checks/keeps_rows.py', 'x = 1\ndef check(:\n');
  expect((await site.problems('sales'))[0]).toMatchObject({ code: 'logic', place: { line: 2 } });
  expect((await site.run('broken')).reason).toBe("logic/transform.py:2: KeyError: 'nope'");
});

import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { connector, id, productFiles } from '../products/kit.ts';
import { eventually, manual, mock } from '../scheduler/kit.ts';
import { folderWith, troth } from '../support/cli.ts';
import { odcs, spawnServer } from '../support/registry.ts';
import { createPostgresDatabase, queryPostgres, servers, startServers, uniqueName } from '../support/servers.ts';

const { postgres, valkey, kafka, seaweedfs, mailpit } = servers;
/** Each holds the word that is searched for, and characters that a URL must escape. */
const secret = (name: string) => `planted/${name}#"@planted`;
const inUrl = (name: string) => encodeURIComponent(secret(name));
const plain = (name: string) => `planted-${name}`;

beforeAll(() => startServers('postgres', 'valkey', 'kafka', 'seaweedfs', 'mailpit'));

function expectNone(secrets: string[], places: Record<string, string>) {
  const found = Object.entries(places).flatMap(([place, text]) =>
    secrets.flatMap((each) => {
      const at = text.indexOf(each);
      return at < 0 ? [] : [`${place}: ${text.slice(Math.max(at - 150, 0), at + 60)}`];
    }),
  );
  expect(found).toEqual([]);
}

/** It quotes the login that it refuses. */
async function refusingMailServer() {
  const server = createServer((socket) => {
    socket.on('error', () => {}).write('220 ready\r\n');
    socket.on('data', (line) =>
      socket.write(line.includes('EHLO') ? '250-hello\r\n250 AUTH PLAIN\r\n' : `535 ${line}`),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test.each(['works', 'is refused'])('no secret shows anywhere when each %s', async (outcome) => {
  const works = outcome === 'works';
  const database = await createPostgresDatabase('secrets');
  await database.query(
    `create role ${database.name} login password '${secret('store')}'; grant create on database ${database.name} to ${database.name};
     create table ids as select 1 as id; grant select on ids to ${database.name}`,
  );
  // Some services quote the request that they refuse.
  const service = await mock((request, response) => {
    const echo = JSON.stringify([request.url, request.headers]);
    response.writeHead(works ? 200 : 401, { 'content-type': 'application/json' }).end(works ? '[{"id": 1}]' : echo);
  });
  const s3 = new AwsClient({ ...seaweedfs, service: 's3' });
  const bucket = uniqueName('secrets');
  await s3.fetch(`${seaweedfs.endpoint}/${bucket}`, { method: 'PUT' });
  await s3.fetch(`${seaweedfs.endpoint}/${bucket}/ids.csv`, { method: 'PUT', body: 'id\n1\n' });

  const cwd = folderWith();
  const kafkaPassword = works ? kafka.password : secret('kafka');
  const env = {
    DATABASE_URL: `postgresql://${database.name}:${inUrl('store')}@${postgres.host}:${postgres.port}/${database.name}`,
    TROTH_SECRET_KEY: plain('key-that-seals-the-connections'),
    // Valkey's default user takes any password, and it has no other.
    TROTH_REDIS_URL: `redis://${works ? 'default' : 'nobody'}:${inUrl('redis')}@${valkey.host}:${valkey.port}`,
    TROTH_SMTP_URL: `smtp://troth:${inUrl('smtp')}@${works ? `${mailpit.host}:${mailpit.smtpPort}` : await refusingMailServer()}`,
    TROTH_WEBHOOK_URL: `${service.url}/operator/${plain('hook')}`,
    TROTH_KAFKA_BROKERS: `${kafka.host}:${kafka.saslPort}`,
    TROTH_KAFKA_SASL_USERNAME: kafka.user,
    TROTH_KAFKA_SASL_PASSWORD: kafkaPassword,
    TROTH_KAFKA_SSLMODE: 'disable',
    TROTH_OPENLINEAGE_URL: `${service.url}/lineage/${plain('lineage-path')}`,
    TROTH_OPENLINEAGE_API_KEY: secret('lineage'),
    TROTH_OIDC_ISSUER: service.url,
    TROTH_OIDC_AUDIENCE: 'troth',
    TROTH_OIDC_JWKS_URL: `${service.url}/keys?access=${plain('keys')}`,
    TROTH_WEBHOOK_SECRET: secret('signature'),
    TROTH_SLACK_WEBHOOK_URL: `${service.url}/slack/${plain('slack')}`,
    TROTH_TENANT_DEFAULT__HOOK: `${service.url}/contract/${plain('variable')}`,
    TROTH_TENANT_DEFAULT__PASS: secret('header'),
    TROTH_LAKE: `s3://${bucket}/lake`,
    DATACONTRACT_S3_ENDPOINT_URL: seaweedfs.endpoint,
    DATACONTRACT_S3_REGION: seaweedfs.region,
    DATACONTRACT_S3_ACCESS_KEY_ID: seaweedfs.accessKeyId,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: seaweedfs.secretAccessKey,
    TROTH_TRINO_STAGING: folderWith(),
    DATACONTRACT_TRINO_CLUSTER_HOST: '127.0.0.1',
    DATACONTRACT_TRINO_CLUSTER_PORT: String(service.port),
    DATACONTRACT_TRINO_CLUSTER_CATALOG: 'hive',
    DATACONTRACT_TRINO_CLUSTER_SSLMODE: 'disable',
    DATACONTRACT_TRINO_CLUSTER_PASSWORD: secret('cluster'),
    TROTH_SERVING_POLL_SECONDS: '0.2',
    TROTH_MISSED_RUN_CHECK_SECONDS: '0.2',
  };
  const granted = await troth(['tenant', 'set', 'default', '--allow', '127.0.0.1'], { cwd, env });
  const server = await spawnServer(cwd, [], env);
  onTestFinished(async () => {
    await server.stop();
    service.close();
    await s3.fetch(`${seaweedfs.endpoint}/${bucket}`, { method: 'DELETE' });
    await database.drop();
    await queryPostgres('postgres', `drop role ${database.name}`);
  });
  const admin = server.asAdmin();
  const replies: Record<string, string> = { 'tenant set': granted.stdout + granted.stderr };
  const call = async (path: string, body?: unknown, headers = {}) => {
    const reply = await admin.send(body ? 'POST' : 'GET', path, body, headers);
    replies[`${Object.keys(replies).length} ${path}`] = JSON.stringify([...reply.headers]) + reply.text;
    return reply;
  };

  const connections = {
    bearer: ['http', { base_url: service.url, auth_type: 'bearer', token: secret('bearer') }],
    query: [
      'http',
      { base_url: service.url, auth: { type: 'api_key', in: 'query', name: 'code', key: secret('key') } },
    ],
    basic: ['http', { base_url: service.url, auth: { type: 'basic', username: 'troth', password: secret('basic') } }],
    header: ['http', { base_url: service.url, headers: { 'x-pass': secret('own-header') } }],
    postgres: [
      'postgres',
      {
        ...{ host: postgres.host, port: postgres.port, database: database.name, username: database.name },
        password: secret(works ? 'store' : 'postgres'),
      },
    ],
    bucket: [
      's3',
      {
        ...{ bucket, endpoint: seaweedfs.endpoint, region: seaweedfs.region, access_key_id: seaweedfs.accessKeyId },
        secret_access_key: works ? seaweedfs.secretAccessKey : secret('s3'),
      },
    ],
    ...(!works && {
      topic: [
        'kafka',
        {
          brokers: env.TROTH_KAFKA_BROKERS,
          security_protocol: 'SASL_PLAINTEXT',
          username: kafka.user,
          password: secret('topic'),
        },
      ],
    }),
  };
  const what = { postgres: { table: 'ids' }, bucket: { path: 'ids.csv' }, topic: { topic: 'ids' } };
  const name = uniqueName('ids');
  const products = {
    [name]: { sql: 'SELECT 1 AS id', endpoints: [{ type: 'realtime', config: { ttl: '1m' } }] },
    broken: { sql: 'SELECT NULL::BIGINT AS id', schema: [id] },
    ...(!works && { far: { sql: 'SELECT 1 AS id', compute: { ...manual, engine: 'trino' } } }),
  };
  for (const [ref, [type, config]] of Object.entries(connections)) {
    const connection = { name: ref, type, config };
    expect((await call('/api/v1/connections', connection, { 'idempotency-key': ref })).body).toMatchObject({ type });
    await call('/api/v1/connections', { ...connection, name: 'misspelt', config: { ...config, pasword: secret('x') } });
    const own = ref === 'header' && { headers: { 'x-also': '${PASS}' } };
    const ingestion_config = what[ref] ?? { endpoint: 'rows', ...own };
    products[ref] = { inputs: [connector(ref, { ingestion_config })], sql: 'SELECT id::BIGINT AS id FROM raw' };
  }
  const metadata = { contacts: [{ name: 'Owner', email: 'owner@example.org' }] };
  const deployed = await call('/api/v1/deployments', {
    products: Object.entries(products).map(([folder, spec]) => ({
      folder,
      files: productFiles(folder, { compute: manual, ...spec, metadata }),
    })),
  });
  expect(deployed.status, deployed.text).toBe(201);
  for (const product of Object.keys(products)) await call(`/api/v1/products/${product}/runs`, {});
  const customProperties = [
    { property: 'expectedRunInterval', value: '1s' },
    { property: 'notifications', value: { webhook: { url: '${HOOK}' } } },
  ];
  await admin.publish(odcs('late', '1.0.0', { customProperties }));

  const { token } = (await admin.send('POST', '/api/tokens', { role: 'viewer' })).body;
  const foreign = ['{"alg":"RS256"}', `{"iss":"${service.url}"}`, 'x'].map((part) => btoa(part).replace(/=/g, ''));
  for (const tried of [token, plain('token'), foreign.join('.')]) {
    await call('/api/me', undefined, { authorization: `Bearer ${tried}` });
    await admin.get(`/sign-in?token=${tried}`);
  }

  const runs = await eventually(async () => {
    const { body } = await admin.get('/api/v1/runs');
    const states = Object.fromEntries(body.map((run) => [run.product, `${run.state} ${run.reason}`]));
    const ending = expect.stringMatching(works ? /^published/ : /^error/);
    expect(states).toMatchObject(Object.fromEntries(Object.keys(connections).map((ref) => [ref, ending])));
    expect([states[name], states.broken]).toEqual(['published null', expect.stringMatching(/^failed/)]);
    if (!works) expect(states.far).toMatch(/^error.*Trino/);
    return body;
  });
  const unsent = 'select 1 from troth.product_runs where sent_to_kafka is null or sent_to_lineage is null';
  await eventually(async () => {
    const alert = works ? 'sent an alert' : 'an alert failed';
    for (const about of ['broken.*webhook', 'broken.*Slack', 'broken.*email', 'late.*webhook']) {
      expect(server.log()).toMatch(new RegExp(`${alert}.*${about}`));
    }
    if (works) return expect([await database.query(unsent), server.log().match(/.*is behind.*/)]).toEqual([[], null]);
    for (const fault of ['Redis', 'topic', 'lineage event'])
      expect(server.log()).toMatch(new RegExp(`behind.*${fault}`));
  });

  const listed = ['connections', 'deployments', 'audit', 'dead-letters', 'products', `products/${name}/realtime/1`];
  const paths = ['/', '/health', '/metrics', '/api/tokens', '/ui/breaches', '/ui/lineage', '/ui/contracts/late'];
  for (const { id, product } of runs) {
    listed.push(`runs/${id}`, `products/${product}`, `products/${product}/table-versions`);
    paths.push(`/ui/products/${product}`, `/contracts/${product}`, `/validation-results/${id}`, `/ui/runs/${id}`);
  }
  for (const path of [...paths, ...listed.map((each) => `/api/v1/${each}`)]) {
    expect((await call(path)).status, path).toBe(200);
  }
  await server.stop();

  const stored: Record<string, string> = {};
  const tables = "select schemaname, tablename from pg_tables where schemaname like 'troth%'";
  for (const { schemaname, tablename } of await database.query(tables)) {
    stored[tablename] = JSON.stringify(await database.query(`select * from ${schemaname}."${tablename}"`));
  }
  for (const file of readdirSync(cwd, { recursive: true, encoding: 'utf8' })) {
    if (statSync(join(cwd, file)).isFile()) stored[file] = readFileSync(join(cwd, file), 'latin1');
  }
  const listing = await (await s3.fetch(`${seaweedfs.endpoint}/${bucket}?list-type=2&prefix=lake/`)).text();
  expect(listing).toContain('_delta_log');
  for (const [, key] of listing.matchAll(/<Key>(.*?)<\/Key>/g)) {
    stored[key] = await (await s3.fetch(`${seaweedfs.endpoint}/${bucket}/${key}`)).text();
  }
  const shown = { ...replies, log: server.log(), posted: service.requests.map(({ body }) => body).join('\n') };
  const logins = [`troth:${secret('basic')}`, `troth:${secret('cluster')}`, `\0troth\0${secret('smtp')}`].map(btoa);
  expectNone(['planted', kafkaPassword, seaweedfs.secretAccessKey, ...logins, token], { ...shown, ...stored });
  const [{ value: signingKey }] = await database.query("select value from troth.server_keys where name = 'tokens'");
  expectNone([signingKey, admin.token], shown);
});

test('no secret shows when a setting stops the server from starting', async () => {
  const store = `${postgres.host}:${postgres.port}/postgres`;
  for (const env of [
    { DATABASE_URL: `postgresql://nobody:${inUrl('store')}@${store}` },
    { DATABASE_URL: `postgresql://nobody:${secret('store')}@${store}`.replace('@planted', ' planted') },
    { DATABASE_URL: `postgresql://${store}?user=nobody&password=${plain('a')}@${plain('b')}` },
    { DATABASE_URL: `mysql://nobody:${secret('store')}@${store}` },
    { TROTH_OPENLINEAGE_URL: `http://nobody:${secret('lineage')}@${postgres.host}` },
  ]) {
    const { code, stdout, stderr } = await troth(['serve', '--port', '0', '--json'], { env });
    expect(code, stderr).toBe(2);
    expectNone(['planted'], { stdout, stderr });
  }
});

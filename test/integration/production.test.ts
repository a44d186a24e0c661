import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { Admin } from '@platformatic/kafka';
import { AwsClient } from 'aws4fetch';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ProductClient } from '../../src/serving/product-client.ts';
import { connector, id, upstream } from '../products/kit.ts';
import { cron, daily, eventually, manual, production, testClock } from '../scheduler/kit.ts';
import { folderWith, projectRoot, troth } from '../support/cli.ts';
import { spawnServer } from '../support/registry.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

const broker = `${servers.kafka.host}:${servers.kafka.port}`;
const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;

async function realStack() {
  startServers('postgres', 'valkey', 'seaweedfs', 'kafka');
  const database = await createPostgresDatabase('production');
  const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
  const bucket = uniqueName('production');
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
  const env = {
    DATABASE_URL: database.url,
    TROTH_LAKE: `s3://${bucket}/lake`,
    DATACONTRACT_S3_ENDPOINT_URL: endpoint,
    DATACONTRACT_S3_REGION: region,
    DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
    DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
    TROTH_REDIS_URL: servers.valkey.url,
    TROTH_KAFKA_BROKERS: broker,
  };
  return {
    env,
    bucket,
    drop: () => Promise.all([database.drop(), s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' })]),
  };
}

describe.each(['PostgreSQL, Valkey, SeaweedFS and Kafka', 'the default set-up'])('two tenants on %s', (title) => {
  const isReal = title.includes('Kafka');
  // Whatever is the first tenant's alone has this word in it.
  const mark = 'hush';
  let stack: Awaited<ReturnType<typeof realStack>> | undefined;
  let server: Awaited<ReturnType<typeof production>>;
  let [first, second] = [] as Awaited<ReturnType<typeof server.tenant>>[];

  beforeAll(async () => {
    stack = isReal ? await realStack() : undefined;
    server = await production('2026-05-01T12:00:00Z', { ...stack?.env, TROTH_SCHEDULE_CHECK_SECONDS: '0.2' });
    [first, second] = [await server.tenant(uniqueName('first')), await server.tenant(uniqueName('second'))];
    for (const tenant of [first, second]) await tenant.deployFerries();
    first.write('ports.csv', readFileSync(join(first.dataFolder, 'ports.csv'), 'utf8').replace('Argyll', mark));
    first.write('ids.csv', `id,word\n1,${mark}\n`);
    await first.connect(`${mark}-source`, 'file', { path: 'ids.csv' });
    await first.deploy({
      own: {
        metadata: { description: `The ${mark} rows of one tenant.` },
        inputs: [connector(`${mark}-source`)],
        schema: [id, { name: 'word', type: 'string' }, { name: 'seen', type: 'date' }],
        sql: "SELECT id::BIGINT AS id, word, DATE '2026-05-01' AS seen FROM raw",
        endpoints: [
          { type: 'lookup', config: { history_mode: 'type_2', tracked_columns: ['word'] } },
          { type: 'analytics' },
          { type: 'timeseries', config: { time_column: 'seen' } },
          { type: 'realtime', config: { ttl: '10m' } },
        ],
        compute: cron('0 0 2 * *'),
      },
      [`${mark}-broken`]: { sql: 'SELECT 1 AS id UNION ALL SELECT 1', compute: manual },
    });
  });
  afterAll(async () => {
    await server?.close();
    await stack?.drop();
  });

  test('each has its workspace run by schedule, and is served its own rows', async () => {
    await Promise.all([first, second].map((tenant) => tenant.run('ports')));
    server.clock.set('2026-05-03T01:30:00Z');
    for (const [tenant, portRegion] of [
      [first, mark],
      [second, 'Argyll'],
    ] as const) {
      await tenant.expectRuns('sailings', ['2026-05-01 cron published', '2026-05-02 cron published']);
      // The day before the first sailing was called for by the ports, and its sailings never came.
      await eventually(async () => {
        const states = (await tenant.runs('port-traffic')).map(
          ({ partition, trigger, state }) => `${partition} ${trigger} ${state}`,
        );
        expect(states.filter((state) => state.startsWith('2026-05')).sort()).toEqual([
          '2026-05-01 event published',
          '2026-05-02 event published',
        ]);
      });
      const client = new ProductClient(server.url, { token: tenant.token });
      await eventually(async () =>
        expect(await client.product('port-traffic').lookup({ port_code: 'OBAN' })).toMatchObject([
          { day: '2026-05-01', region: portRegion, passengers: 282 },
          { day: '2026-05-02', region: portRegion, passengers: 354 },
        ]),
      );
      const { body } = await tenant.get('/api/v1/products/port-traffic/realtime/port:OBAN:2026-05-02');
      expect(body.data).toEqual({ region: portRegion, passengers: 354 });
      expect(await client.query('SELECT count(*) AS n FROM sailings')).toEqual([{ n: 24 }]);
    }
    await first.expectRuns('own', ['- cron published']);
    await eventually(async () =>
      expect((await first.get('/api/v1/products/own/realtime/1')).body.data.word).toBe(mark),
    );
  });

  test("no route gives one tenant anything of another's, or changes it", async () => {
    await first.run(`${mark}-broken`);
    const [letter] = await first.runs(`${mark}-broken`);
    const { body: token } = await first.send('POST', '/api/tokens', { role: 'viewer', name: mark });
    const [result] = (await first.get('/validation-results?contract_name=own')).body;
    const [incident] = (await first.get('/api/incidents')).body;
    const bodies = {
      query: { sql: 'FROM own' },
      assign: { assignee: 'platform' },
      mute: { until: '2026-06-01T00:00:00Z' },
      resolve: { note: 'Expected' },
      deliveries: { claimId: 'none', deliveries: [] },
      erase: { where: 'id = 1' },
    };
    const fill = (path: string) =>
      path
        .replace('incidents/{id}', `incidents/${incident.id}`)
        .replace('{name}/rejected-rows', `${mark}-broken/rejected-rows`)
        .replace('connections/{name}', `connections/${mark}-source`)
        .replace(/(runs|dead-letters)\/\{id\}/, (all, list) =>
          path.startsWith('/api/v1') ? `${list}/${letter.id}` : all,
        )
        .replace('tokens/{id}', `tokens/${token.id}`)
        .replace(/\{(\w+)\}/g, (_, name) => ({ name: 'own', version: '1.0.0', key: '1', id: result.id })[name] ?? 'own')
        .replace(/\/history$/, path.startsWith('/api/v1') ? '$&?id=1' : '$&?check=row_count')
        .replace(/search$/, `$&?q=${mark}`);
    const { paths } = (await second.get('/openapi.json')).body;
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => [method.toUpperCase(), path]),
    );
    expect(routes.length).toBeGreaterThan(35);
    const readAll = () =>
      Promise.all(
        [
          'v1/connections',
          'v1/deployments',
          'v1/runs',
          'v1/dead-letters',
          'v1/products/own/table-versions',
          `incidents/${incident.id}`,
        ].map(async (list) => (await first.get(`/api/${list}`)).body),
      );
    const before = await readAll();
    for (const [method, path] of routes) {
      const body = method === 'GET' ? undefined : (bodies[path.split('/').at(-1)] ?? {});
      const reply = await second.send(method, fill(path), body);
      const what = `${method} ${fill(path)}: ${reply.text.slice(0, 300)}`;
      const echoed = new RegExp(path.includes('rejected-rows') ? `${mark}-broken` : `${mark}-source`, 'g');
      expect.soft(reply.text.replace(echoed, ''), what).not.toMatch(new RegExp(`${mark}|${first.slug}`));
      if (!/\{(name|id)\}|query/.test(path)) continue;
      expect.soft(reply.status === 404 || reply.text === '[]', what).toBe(true);
      if (method === 'GET') expect.soft((await first.get(fill(path))).status, `${fill(path)}, by its owner`).toBe(200);
    }
    for (const page of ['/', '/ui/products', '/ui/lineage', '/ui/products/own']) {
      expect.soft((await first.get(page)).text, page).toContain(mark);
      expect.soft((await second.get(page)).text, page).not.toContain(mark);
    }
    expect(await readAll()).toEqual(before);
    expect((await first.get('/api/tokens')).body.find((each) => each.id === token.id).revoked_at).toBeNull();

    for (const spec of [{ inputs: [upstream('own')] }, { inputs: [connector(`${mark}-source`)] }]) {
      expect((await second.tryDeploy({ copy: spec })).body.code).toBe('deploy-invalid');
    }
    expect((await second.connect('theirs', 'file', { path: join(first.dataFolder, 'ids.csv') })).status).toBe(403);
    for (const sql of [
      `FROM '${join(first.dataFolder, 'ids.csv')}'`,
      `FROM glob('${first.dataFolder}/*')`,
      `FROM "${first.slug}".own`,
    ]) {
      const reply = await second.send('POST', '/api/v1/query', { sql });
      expect([404, 422], reply.text).toContain(reply.status);
    }
  });

  if (!isReal) return;

  test("keys and topics carry the tenant, and the server's own stores are closed to a connection", async () => {
    const redis = new Redis(servers.valkey.url);
    const admin = new Admin({ clientId: 'test', bootstrapBrokers: [broker] });
    onTestFinished(async () => void (await Promise.all([redis.quit(), admin.close()])));
    await eventually(async () => expect(await redis.get(`${first.slug}:shop:own:1`)).toContain(mark));
    const regions = async () =>
      (await redis.mget([first, second].map(({ slug }) => `${slug}:ferries:port-traffic:port:OBAN:2026-05-02`))).map(
        (row) => JSON.parse(row)?.region,
      );
    await eventually(async () => expect(await regions()).toEqual([mark, 'Argyll']));
    expect(await redis.keys(`${second.slug}:shop:*`)).toEqual([]);
    const topics = [first, second].map(({ slug }) => `${slug}.ferries.port-traffic.events`);
    await eventually(async () => expect(await admin.listTopics()).toEqual(expect.arrayContaining(topics)));

    const { host, port, user: username, password } = servers.postgres;
    const keys = { access_key_id: accessKeyId, secret_access_key: secretAccessKey };
    for (const [type, config] of [
      ['kafka', { brokers: broker }],
      ['postgres', { host, port, username, password, database: 'postgres' }],
      ['s3', { endpoint, bucket: stack.bucket, ...keys }],
    ] as const) {
      expect((await second.connect('inner', type, config)).body.code, type).toBe('address-not-allowed');
    }
    // An allowed broker is read, except for the topics that carry another tenant's events.
    await second.grant({ allow: [broker, `localhost:${servers.kafka.port}`] });
    await second.connect('events', 'kafka', { brokers: broker });
    const reader = (topic: string) => ({
      inputs: [connector('events', { ingestion_config: { topic } })],
      sql: 'SELECT count(*) AS id FROM raw',
      compute: manual,
    });
    await second.deploy({ 'their-events': reader(topics[0]), 'own-events': reader(topics[1]) });
    expect(await second.run('their-events')).toMatchObject({ status: 'error', code: 'topic-not-allowed' });
    expect(await second.run('own-events')).toMatchObject({ status: 'published' });
  });
});

test('both majors run through the window, and the old one stops when it retires', async () => {
  const server = await production('2026-05-01T12:00:00Z');
  onTestFinished(() => server.close());
  const acme = await server.tenant('acme');
  const version = (number: string) => ({
    days: {
      ...daily,
      metadata: { version: number },
      product: { versioning: { deprecation_window: '1d' } },
      compute: cron('0 6 * * *'),
    },
  });
  await acme.deploy(version('1.0.0'));
  await acme.deploy(version('2.0.0'));
  const published = ['2026-05-01 cron published', '2026-05-01 cron published'];
  server.clock.set('2026-05-02T06:00:00Z');
  await acme.expectRuns('days', published);
  server.clock.set('2026-05-03T06:00:00Z');
  expect((await acme.expectRuns('days', [...published, '2026-05-02 cron published'])).at(-1).major).toBe(2);
  expect((await acme.send('POST', '/api/v1/products/days@1/runs', {})).status).toBe(410);
});

test('the commands do on a server what they do locally', async () => {
  const server = await production('2026-05-04T12:00:00Z');
  onTestFinished(() => server.close());
  const acme = await server.tenant('acme');
  cpSync('examples/ferries/data', acme.dataFolder, { recursive: true });
  const cwd = folderWith();
  cpSync('examples/ferries', cwd, { recursive: true });
  const run = async (code: number, ...args: string[]) => {
    const result = await troth(args, { cwd, env: { TROTH_REGISTRY_URL: server.url, TROTH_TOKEN: acme.token } });
    expect(result.code, result.stdout + result.stderr).toBe(code);
    return result.stdout;
  };
  const connect = (name: string, path: string) =>
    run(0, 'connection', 'create', '--name', name, '--connector-type', 'file', '--config', JSON.stringify({ path }));
  await connect('port-list', 'ports.csv');
  expect(await run(1, 'deploy', '.')).toMatch(/sailing-log.*inputs\.yaml:\d+[\s\S]*Nothing was deployed/);
  await connect('sailing-log', 'sailings.csv');
  expect(await run(0, 'connection', 'list')).toContain('{"path":"ports.csv"}');
  expect(await run(0, 'deploy', '.')).toContain('port-traffic 1.0.0: deployed');
  expect(await run(0, 'run', 'port-traffic', '--upstream', '--from', '2026-05-01', '--to', '2026-05-02')).toContain(
    'port-traffic 1.0.0, partition 2026-05-02: published 4 rows',
  );
  acme.write(
    'sailings.csv',
    `${readFileSync(join(cwd, 'data/sailings.csv'))}S-999,2026-05-03T09:00:00Z,oban,on_time,4000,10.00\n`,
  );
  expect(await run(1, 'run', 'port-traffic', '--upstream')).toContain(
    'skipped, since sailings is held back by a failed gate',
  );
  expect(await run(0, 'query', 'SELECT sailing_id FROM sailings WHERE passengers > 950', '--rejected')).toContain(
    'S-999',
  );
  expect(await run(0, 'runs', 'list', 'sailings', '--dead-letters')).toMatch(
    /sailings@1 +2026-05-03 +manual +dead letter/,
  );
  expect(await run(0, 'rollback', 'sailings')).toContain('table version 0 are current again');
  expect(await run(0, 'rollback', 'sailings', '--list')).toContain('restored version 0');
  await eventually(async () =>
    expect(await run(0, 'query', 'SELECT count(*) AS n FROM sailings', '--output', 'csv')).toBe('n\n12\n'),
  );
  await run(2, 'connection', 'delete', 'port-list');
});

test('the REST scaffold runs on its schedule, and TypeScript reads it through the client', async () => {
  const cwd = folderWith({ 'package.json': '{"type": "module"}' });
  await troth(['init', 'daily-orders', '--from', 'rest'], { cwd });
  const api = spawn(process.execPath, ['daily-orders/sample-api.mjs', '0'], { cwd });
  onTestFinished(() => void api.kill());
  const [line] = await once(createInterface(api.stdout), 'line');
  const env = { ORDERS_API_URL: /http:[^ ]+(?=\/orders)/.exec(line)[0] };
  expect((await troth(['deploy', 'daily-orders'], { cwd, env })).code).toBe(0);
  const clock = testClock(new Date().toISOString());
  const server = await spawnServer(cwd, [], { ...env, TROTH_CLOCK_FILE: clock.file });
  onTestFinished(async () => void (await server.stop()));
  clock.set(new Date(Date.now() + 86_400_000).toISOString());
  await eventually(() => expect(server.log()).toMatch(/"a run ended".*"status":"published"/));

  const exported = await troth(['export', 'typescript', 'daily-orders', '-o', 'rows.ts'], { cwd });
  expect(exported.code, exported.stderr).toBe(0);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(projectRoot, join(cwd, 'node_modules', 'troth'));
  const program = `import { ProductClient } from 'troth';
    import type { DailyOrders } from './rows.ts';
    const product = new ProductClient('${server.url}').product<DailyOrders>('daily-orders');
    const [, day] = await product.lookup();
    const orders: number = (await product.get({ order_date: day!.order_date }))!.orders;
    // @ts-expect-error The product has no such column.
    day!.customer;
    console.log(orders);`;
  writeFileSync(join(cwd, 'read.ts'), program);
  const paths = { troth: [join(projectRoot, 'src/serving/product-client.ts')] };
  const compilerOptions = { paths, typeRoots: [join(projectRoot, 'node_modules/@types')] };
  writeFileSync(
    join(cwd, 'tsconfig.check.json'),
    JSON.stringify({ extends: join(projectRoot, 'tsconfig.json'), compilerOptions, include: ['read.ts'] }),
  );
  const tool = (name: string, ...args: string[]) =>
    promisify(execFile)(join(projectRoot, 'node_modules/.bin', name), args, { cwd }).catch((error) =>
      Promise.reject(new Error(error.stdout + error.stderr)),
    );
  await tool('tsc', '-p', 'tsconfig.check.json');
  // A whole day has 24 orders, of which every ninth is cancelled.
  expect((await tool('tsx', 'read.ts')).stdout).toMatch(/^2[12]\n$/);
});

import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { DataContractValidator } from '../../../src/sdk/validator.ts';
import { id, productFiles, upstream } from '../../products/kit.ts';
import { eventually, manual, mock, production } from '../../scheduler/kit.ts';
import { folderWith, troth } from '../../support/cli.ts';
import { startServers } from '../../support/servers.ts';
import { database } from './support.ts';

beforeAll(() => startServers('postgres'));

const contract = (more = '') => `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n${more}
schema: [{name: t, properties: [{name: id, logicalType: integer, logicalTypeOptions: {minimum: 0}}]}]`;
const pipeline = (more = '') => `source:
  {name: shop, kind: postgres, connection: db, resources: [{name: t, incremental: {mode: cdc}, contract: c.yaml}]}\n${more}`;
const reader = {
  inputs: [
    {
      id: 't',
      type: 'connector',
      connection: { type: 'pipeline', name: 'shop' },
      columns: [{ name: 'id', type: 'integer' }],
    },
  ],
  schema: [id],
  sql: 'FROM t',
  compute: manual,
};
const table = 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)';

test('a contract, a pipeline and a product share one connection on one machine', async () => {
  const db = await database(table);
  const server =
    'servers: [{server: live, type: postgres, host: unused, port: 1, database: unused, schema: public, customProperties: [{property: connection, value: db}]}]';
  const product = Object.entries(productFiles('ids', reader)).map(([path, text]) => [`ids/${path}`, text]);
  const cwd = folderWith({
    'pipeline.yml': pipeline('warehouse: {connection: db}'),
    'c.yaml': contract(server),
    ...Object.fromEntries(product),
  });
  const succeeds = async (...args) => {
    const { code, stdout, stderr } = await troth(args, { cwd });
    expect(code, stdout + stderr).toBe(0);
    return stdout.trim();
  };
  await succeeds(
    'connection',
    'create',
    '--name',
    'db',
    '--connector-type',
    'postgres',
    '--config',
    JSON.stringify(db.config),
  );
  await succeeds('test', 'c.yaml');
  const validator = new DataContractValidator({
    contractPath: `${cwd}/c.yaml`,
    settings: { TROTH_HOME: `${cwd}/.troth` },
  });
  expect(await validator.validate({ record: false })).toMatchObject({ status: 'COMPLIANT' });
  await succeeds('run');
  await succeeds('deploy', 'pipeline.yml', 'ids');
  await db.query('INSERT INTO t VALUES (2)');
  expect(await succeeds('run', '--pipeline', 'shop')).toContain('loaded 1 row');
  await succeeds('run', 'ids');
  expect(await succeeds('query', 'SELECT count(*) AS n FROM ids JOIN shop__t USING (id)', '--output', 'csv')).toBe(
    'n\n2',
  );
  await db.query('ALTER TABLE t ADD old int DEFAULT 1');
  await succeeds('run', '--pipeline', 'shop');
  await db.query('ALTER TABLE t RENAME old TO new');
  expect((await troth(['run', '--pipeline', 'shop'], { cwd })).stderr).toContain('the source no longer has old');
  expect((await troth(['query', 'SELECT old FROM shop__t'], { cwd })).stderr).toContain('"old" not found');
  expect((await troth(['undeploy', '--pipeline', 'shop'], { cwd })).stderr).toContain('is read by ids@1');
});

test("a server runs a tenant's pipeline on its schedule, with incidents, and within the tenant's reach", async () => {
  const [db, hook] = [await database(table), await mock()];
  const server = await production('2026-05-01T11:59:00Z', {
    TROTH_TENANT_ACME__TROTH_WEBHOOK_URL: hook.url,
    TROTH_ALERT_HOSTS: '127.0.0.1',
  });
  onTestFinished(() => Promise.all([server.close(), hook.close()]));
  const acme = await server.tenant('acme');
  await acme.grant({ allow: [`127.0.0.1:${db.config.port}`] });
  await acme.connect('db', 'postgres', db.config);
  const deploy = (text) =>
    acme.send('POST', '/api/v1/pipelines', { pipeline: text, contracts: { 'c.yaml': contract() } });
  for (const [text, cause] of [
    [pipeline().replace('connection: db', 'host: 127.0.0.1, database: x'), 'must name a stored connection'],
    [pipeline().replace('connection: db', 'connection: db, host: 127.0.0.1'), 'host comes from the connection'],
    [pipeline('transform: {enabled: true}'), 'runs dbt'],
    [pipeline('schedule: often'), 'schedule'],
  ]) {
    expect((await deploy(text)).body.detail).toContain(cause);
  }
  expect((await deploy(pipeline('schedule: "0 * * * *"'))).status).toBe(201);
  const hourly = { schedule: { type: 'cron', expression: '0 * * * *' } };
  await acme.deploy({
    ids: { ...reader, compute: {} },
    total: { inputs: [upstream('ids')], sql: 'SELECT count(*) AS id FROM ids', compute: hourly },
  });
  expect((await acme.get('/api/v1/pipelines')).body).toMatchObject([
    { name: 'shop', tables: ['t'], readBy: ['ids@1'] },
  ]);
  expect((await acme.send('DELETE', '/api/v1/connections/db')).status).toBe(409);

  server.clock.set('2026-05-01T12:00:05Z');
  await eventually(async () =>
    expect(await acme.runs('shop')).toMatchObject([{ kind: 'pipeline', trigger: 'cron', state: 'published' }]),
  );
  await acme.expectRuns('total', ['- cron published']);
  await acme.expectRuns('ids', ['- event published']);
  await db.query('INSERT INTO t VALUES (2), (3)');
  server.clock.set('2026-05-01T13:00:05Z');
  // On the same tick, it waits for the pipeline and for the product between them.
  await acme.expectRuns('total', ['- cron published', '- cron published']);
  const total = async () => (await acme.send('POST', '/api/v1/query', { sql: 'FROM total' })).body;
  expect(await total()).toEqual([{ id: 3 }]);
  const query = (caller) => caller.send('POST', '/api/v1/query', { sql: 'SELECT id FROM shop__t' });
  expect([(await query(acme)).status, (await query(await server.as('acme', 'viewer'))).status]).toEqual([200, 403]);

  const erased = await acme.remote.perform('erase', { product: 'ids', where: 'id = 2' });
  expect(erased.copies.filter(({ product }) => product === 'the pipeline shop').map(({ rows }) => rows)).toEqual([
    1, 0, 1,
  ]);
  expect(await acme.remote.perform('pipeline-erase', { pipeline: 'shop', where: 'id = 3' })).toMatchObject({
    downstream: ['ids@1', 'total@1'],
  });
  expect((await query(acme)).body).toEqual([{ id: 1 }]);

  await db.query('INSERT INTO t VALUES (-1)');
  expect((await acme.remote.runPipeline('shop')).status).toBe('failed');
  await eventually(() => expect(hook.requests).toHaveLength(1));
  expect((await acme.get('/metrics')).text).toMatch(/troth_replication_slot_lag_bytes\{.*"shop".*\} [1-9]/);
  await db.query('DELETE FROM t WHERE id = -1');
  expect((await acme.remote.runPipeline('shop')).status).toBe('published');
  await eventually(() => expect(hook.requests).toHaveLength(2));

  await acme.deploy({ ids: { schema: [id], sql: 'SELECT 1 AS id', compute: manual, metadata: { version: '1.0.1' } } });
  await acme.remote.undeployPipeline('shop');
  expect(await db.lines('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()')).toEqual([]);
});

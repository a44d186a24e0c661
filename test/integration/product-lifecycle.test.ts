import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connector, id, Site, type Spec, upstream } from '../products/kit.ts';
import { cron, eventually, manual, production } from '../scheduler/kit.ts';
import { cleanEnv, folderWith, troth, trothBin } from '../support/cli.ts';

const byDay = { schema: [id, { name: 'day', type: 'date' }], output: { partitioning: [{ field: 'day' }] } };
const endless = { sql: 'SELECT max(hash(range))::HUGEINT % 7 AS id FROM range(100000000000000)', compute: manual };

async function serve(start: string, env = {}) {
  const server = await production(start, env);
  onTestFinished(() => server.close());
  return { server, acme: await server.tenant('acme') };
}

test('a cron product waits for the chain above it, and takes its fallback when that fails', async () => {
  const { server, acme } = await serve('2026-05-01T12:00:00Z');
  acme.write('rows.csv', 'id,day\n1,2026-05-01\n');
  await acme.connect('rows', 'file', { path: 'rows.csv' });
  await acme.deploy({
    bronze: { schema: byDay.schema, inputs: [connector('rows')], sql: 'FROM raw', compute: cron('0 3 * * *') },
    silver: { schema: byDay.schema, inputs: [upstream('bronze')], sql: 'FROM bronze' },
    gold: {
      ...byDay,
      inputs: [upstream('silver')],
      sql: "FROM silver WHERE day = '{{ partition_key }}'",
      compute: cron('0 2 * * *'),
    },
  });
  server.clock.set('2026-05-02T02:00:00Z');
  await eventually(async () => expect(await acme.runs('gold')).toMatchObject([{ reason: 'Waiting for silver' }]));
  server.clock.set('2026-05-02T03:00:00Z');
  await acme.expectRuns('gold', ['2026-05-01 cron published']);

  acme.write('rows.csv', 'id,day\n1,2026-05-01\n1,2026-05-02\n');
  server.clock.set('2026-05-03T03:00:00Z');
  await acme.expectRuns('bronze', ['- cron published', '- cron failed']);
  server.clock.set('2026-05-03T07:00:00Z');
  const [, failed] = await acme.expectRuns('gold', ['2026-05-01 cron published', '2026-05-02 cron error']);
  expect(failed.reason).toBe('The input silver depends on bronze, which has published nothing since the period ended');
  expect((await acme.get('/api/v1/products/gold')).body).toMatchObject({ health: 'blocked', blocked_by: ['bronze@1'] });
  expect((await acme.get('/metrics')).text).toContain('troth_dead_letters{tenant="acme"} 2');

  acme.write('rows.csv', 'id,day\n1,2026-05-01\n2,2026-05-02\n');
  await acme.remote.replay((await acme.runs('bronze'))[1].id, true);
  await eventually(async () =>
    expect((await acme.get('/api/v1/products/gold')).body).toMatchObject({ health: 'healthy', row_count: 2 }),
  );
  expect((await acme.remote.getRun((await acme.runs('silver')).at(-1).id)).cause).toBe(
    'bronze published its rows as table version 1',
  );
  await eventually(async () =>
    expect((await acme.get('/metrics')).text).toContain('troth_dead_letters{tenant="acme"} 0'),
  );
});

test('a backfill of an old day and a run on cached rows are not fresh', async () => {
  const old = {
    ...byDay,
    sql: "SELECT day(DATE '{{ partition_key }}') AS id, DATE '{{ partition_key }}' AS day",
    compute: cron('0 2 * * *'),
  };
  const site = new Site({
    old,
    cached: { inputs: [connector('ids.csv', { fallback: 'use_cached' })], sql: 'FROM raw' },
  });
  site.now = new Date('2026-05-10T12:00:00Z');
  await site.source('ids.csv', 'id\n1\n');
  await site.deploy('old', 'cached');
  await site.publish('old', { partition: '2026-05-07' });
  await site.publish('cached');
  rmSync(join(site.folder, 'data/ids.csv'));
  await site.publish('cached');
  expect(await site.health()).toEqual({ 'old@1': 'stale', 'cached@1': 'stale, cached' });
  await site.publish('old');
  expect((await site.health())['old@1']).toBe('stale, 2026-05-08 missing');
});

test('lookups follow a product that is undeployed and deployed again between two sweeps', async () => {
  const { acme } = await serve('2026-05-03T12:00:00Z', { TROTH_SERVING_POLL_SECONDS: '3600' });
  const sales: Spec = { inputs: [connector('ids')], sql: 'FROM raw', endpoints: [{ type: 'lookup' }], compute: manual };
  const served = async () => (await acme.get('/api/v1/products/sales/data')).body.data;
  await acme.connect('ids', 'file', { path: 'ids.csv' });
  for (const id of [1, 2]) {
    acme.write('ids.csv', `id\n${id}\n`);
    await acme.deploy({ sales });
    await acme.run('sales');
    await eventually(async () => expect(await served()).toEqual([{ id }]), 15_000);
    await acme.remote.perform('undeploy', { product: 'sales' });
  }
});

test('a server cancels, rolls a deployment back, vacuums, resets and undeploys', async () => {
  const { acme } = await serve('2026-05-03T12:00:00Z');
  acme.write('drop/a.csv', 'id,day\n1,2026-05-01\n2,2026-05-02\n');
  await acme.connect('drop', 'file', { path: 'drop' });
  const first: Spec = {
    ...byDay,
    inputs: [connector('drop', { ingestion_strategy: 'incremental' })],
    sql: "FROM raw WHERE day = '{{ partition_key }}'",
    endpoints: [{ type: 'lookup' }],
    compute: manual,
  };
  const second = {
    ...first,
    metadata: { version: '1.1.0' },
    schema: [...byDay.schema, { name: 'note', type: 'string' }],
    sql: `SELECT id::BIGINT * 100 AS id, day, 'n' AS note ${first.sql}`,
  };
  await acme.deploy({
    sales: first,
    slow: endless,
    reader: { ...byDay, inputs: [upstream('sales')], sql: 'SELECT id, day FROM sales', compute: manual },
  });

  for (const _ of [1, 2]) await acme.send('POST', '/api/v1/products/slow/runs', {});
  for (const run of (await acme.expectRuns('slow', ['- manual running', '- manual queued'])).reverse())
    await acme.remote.cancel(run.id);
  const [cancelled] = await acme.expectRuns('slow', ['- manual cancelled', '- manual cancelled']);
  expect(cancelled).toMatchObject({ dead_letter: false, reason: expect.stringMatching(/^Cancelled by/) });
  await expect(acme.remote.cancel(cancelled.id)).rejects.toThrow('has ended already');

  const ids = async () =>
    (await acme.send('POST', '/api/v1/query', { sql: 'SELECT id FROM sales ORDER BY id' })).body.map((row) => row.id);
  await acme.deploy({ sales: second });
  await acme.run('sales', { from: '2026-05-01', to: '2026-05-02' });
  expect(await acme.remote.perform('deployment-rollback', { product: 'sales' })).toMatchObject({
    from: '1.1.0',
    to: '1.0.0',
  });
  expect(await acme.run('sales', { partition: '2026-05-01' })).toMatchObject({ status: 'published', version: '1.0.0' });
  expect(await ids()).toEqual([1, 200]);
  expect((await acme.get('/api/v1/products/sales/partitions?state=outdated')).body).toMatchObject([
    { key: '2026-05-02' },
  ]);

  expect(await acme.remote.perform('vacuum', { product: 'sales' })).toMatchObject({ deletedFiles: 0 });
  expect(await acme.remote.perform('vacuum', { product: 'sales', retain: '0s' })).toMatchObject({ deletedFiles: 1 });
  acme.write('drop/a.csv', 'id,day\n7,2026-05-02\n');
  await acme.remote.perform('reset', { product: 'sales', input: 'raw' });
  await acme.run('sales', { partition: '2026-05-02' });
  expect(await ids()).toEqual([1, 7]);

  await expect(acme.remote.perform('undeploy', { product: 'sales' })).rejects.toThrow('is read by reader@1');
  for (const product of ['reader', 'sales']) await acme.remote.perform('undeploy', { product });
  await eventually(async () => expect((await acme.get('/api/v1/products/sales/data?id=7')).status).toBe(404));
  expect((await acme.send('POST', '/api/v1/products/sales/runs', {})).status).toBe(404);
  await acme.deploy({ sales: second });
  await eventually(async () =>
    expect((await acme.get('/api/v1/products/sales/data?id=7')).text).toContain('2026-05-02'),
  );
  expect((await acme.get('/api/v1/audit')).body.map(({ action }) => action)).toEqual(
    expect.arrayContaining([
      'run.cancel',
      'product.deployment-rollback',
      'product.vacuum',
      'product.reset',
      'product.undeploy',
    ]),
  );
});

test('local runs are listed, can be cancelled, and stop showing as running when killed', async () => {
  const site = new Site({ slow: endless });
  await site.deploy('slow');
  const options = { cwd: site.folder };
  for (const [index, ending] of ['cancelled', 'error'].entries()) {
    const child = spawn(process.execPath, [trothBin, 'run', 'slow'], {
      ...options,
      env: { ...cleanEnv, HOME: site.folder },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const closed = once(child, 'close');
    await eventually(async () =>
      expect(await site.use(({ db }) => db.selectFrom('product_runs').select('id').execute())).toHaveLength(index + 1),
    );
    if (ending === 'error') child.kill('SIGKILL');
    else await troth(['runs', 'cancel', '1'], options);
    await closed;
    expect(JSON.parse((await troth(['runs', 'list', '--json'], options)).stdout)[0]).toMatchObject({
      local: true,
      state: ending,
    });
  }
  expect((await troth(['runs', 'show', '2'], options)).stdout).toMatch(
    /Cause +Run locally by .*\nReason +Its process was killed/,
  );
});

test.each(['the store', 'the lake', "the lake's data files"])(
  'repair reconciles copies when %s was copied first',
  async (early) => {
    const site = new Site({
      sales: { ...byDay, inputs: [connector('drop', { ingestion_strategy: 'incremental' })], sql: 'FROM raw' },
    });
    site.write('drop/a.csv', 'id,day\n1,2026-05-01\n');
    await site.connect('drop', 'file', { path: join(site.folder, 'drop') });
    await site.deploy('sales');
    await site.publish('sales');
    // The source no longer has the first rows, so only the kept input does.
    rmSync(join(site.folder, 'drop/a.csv'));
    const [{ home }, before, after] = [site.settings, folderWith(), folderWith()];
    cpSync(home, before, { recursive: true });
    site.write('drop/b.csv', 'id,day\n2,2026-05-02\n');
    await site.publish('sales');
    cpSync(home, after, { recursive: true });

    rmSync(home, { recursive: true });
    for (const name of readdirSync(after)) {
      const from = (name === 'lake') === (early === 'the store') ? after : before;
      if (readdirSync(from).includes(name)) cpSync(join(from, name), join(home, name), { recursive: true });
    }
    const log = 'lake/default/shop/sales/v1/_delta_log';
    if (early.includes('data')) cpSync(join(after, log), join(home, log), { recursive: true });

    expect(await site.operate('repair', {})).toMatchObject({ repaired: ['sales@1'] });
    expect(await site.operate('repair', {})).toMatchObject({ repaired: [] });
    expect((await site.health())['sales@1']).toMatch(early === 'the store' ? /^healthy$/ : /^stale/);
    await site.runAll('sales', { stale: true });
    expect(await site.values('SELECT id FROM sales ORDER BY id')).toEqual([[1], [2]]);
    await site.publish('sales');
    expect(await site.values('SELECT id FROM sales ORDER BY id')).toEqual([[1], [2]]);
    expect(await site.health()).toEqual({ 'sales@1': 'healthy' });
  },
);

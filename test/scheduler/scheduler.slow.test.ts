import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { openIncidents } from '../../src/registry/incidents/queries.ts';
import { getRun } from '../../src/scheduler/requests.ts';
import { connector, id, Site, upstream } from '../products/kit.ts';
import { cron, daily, eventually, manual, mock, production } from './kit.ts';

const open: { close(): unknown }[] = [];
const closing = async <Thing extends { close(): unknown }>(thing: Promise<Thing>) => {
  open.push(await thing);
  return thing;
};
afterEach(async () => {
  for (const thing of open.splice(0)) await thing.close();
});

test('cron runs catch up after a restart and look back, and a lost run is published once', async () => {
  const first = await production('2026-10-23T12:00:00Z');
  const before = await first.tenant('acme');
  await before.deploy({ days: { ...daily, compute: cron('30 1 * * *', { timezone: 'Europe/London', look_back: 1 }) } });
  first.clock.set('2026-10-24T00:30:00Z');
  const done = ['2026-10-22 look_back published', '2026-10-23 cron published'];
  const [, last] = await before.expectRuns('days', done);
  // As a server leaves it that dies between the lake's commit and its own record.
  const db = first.store.tenant('acme');
  const { runId } = (await before.get(`/api/v1/runs/${last.id}`)).body.result;
  await db
    .updateTable('product_runs')
    .set({ status: 'running', table_version: null })
    .where('id', '=', runId)
    .execute();
  await db
    .updateTable('run_queue')
    .set({ state: 'running', claim: runId, lease_until: 0, attempts: 0 })
    .where('id', '=', last.id)
    .execute();
  await before.expectRuns('days', done);
  // The old server may only have been asleep.
  const entry = { ...(await getRun(db, last.id)), claim: 'late' };
  const limits = { timeoutMs: 50_000, memory: 2 ** 30 };
  const woken = await first.services.workers.carryOut({ tenant: 'acme', actor: 'test' }, 'run', entry, limits);
  expect(woken).toMatchObject({ code: 'run-superseded' });
  expect(await before.remote.listVersions('days')).toHaveLength(2);
  expect(
    await db.selectFrom('product_runs').select(['status', 'table_version']).where('id', '=', runId).execute(),
  ).toEqual([{ status: 'published', table_version: 1 }]);
  await first.close();

  first.clock.set('2026-10-26T01:30:00Z');
  const second = await closing(production('', { TROTH_HOME: first.settings.home }, first.clock));
  const after = await second.tenant('acme', { exists: true });
  await after.expectRuns('days', [
    ...done,
    '2026-10-23 look_back published',
    '2026-10-24 cron published',
    '2026-10-25 cron published',
  ]);
  expect((await after.get('/api/v1/schedules')).body).toMatchObject([
    { next_at: '2026-10-27T01:30:00.000Z', stale: false },
  ]);
});

test('a run waits for its inputs, and then takes their fallbacks', async () => {
  const server = await closing(production('2026-05-01T12:00:00Z'));
  const acme = await server.tenant('acme');
  await acme.grant({ runs: 1 });
  const reader = (fallback: string, timeout = '2h') => ({
    ...daily,
    inputs: [upstream('source', { partition_mapping: 'same_day', timeout, fallback })],
    compute: cron('0 6 * * *'),
  });
  await acme.deploy({
    source: { ...daily, compute: manual },
    follower: { ...reader('fail'), compute: {} },
    patient: reader('fail', '9h'),
    cached: reader('use_cached'),
    skipper: reader('skip'),
    failer: reader('fail'),
  });
  await acme.run('source', { partition: '2026-04-29' });
  await acme.expectRuns('follower', ['2026-04-29 event published']);
  server.clock.set('2026-05-02T06:00:00Z');
  await eventually(async () =>
    expect(await acme.runs('failer')).toMatchObject([{ state: 'waiting', reason: 'Waiting for source' }]),
  );
  server.clock.set('2026-05-02T08:00:00Z');
  await acme.expectRuns('cached', ['2026-05-01 cron published']);
  await acme.expectRuns('skipper', ['2026-05-01 cron skipped']);
  await acme.expectRuns('failer', ['2026-05-01 cron error']);
  await acme.expectRuns('patient', ['2026-05-01 cron waiting']);

  // The step that was asked for stands for the event run too.
  await acme.run('follower', { partition: '2026-05-01', upstream: true });
  await acme.expectRuns('patient', ['2026-05-01 cron published']);
  await acme.expectRuns('follower', ['2026-04-29 event published', '2026-05-01 manual published']);
});

test('a failed gate is retried with backoff, alerts as a dead letter, goes stale and is replayed', async () => {
  const hook = await closing(mock());
  const server = await closing(production('2026-05-01T12:00:00Z', { TROTH_TENANT_ACME__TROTH_WEBHOOK_URL: hook.url }));
  const acme = await server.tenant('acme');
  acme.write('ids.csv', 'id\n1\n1\n');
  await acme.connect('ids', 'file', { path: 'ids.csv' });
  const compute = { ...cron('0 6 * * *'), retry: { max_attempts: 3, initial_delay: '2m' } };
  await acme.deploy({ ids: { inputs: [connector('ids')], sql: 'SELECT id::BIGINT AS id FROM raw', compute } });
  let now = '2026-05-02T06:00:00Z';
  for (const [index, least] of [120_000, 240_000].entries()) {
    server.clock.set(now);
    await eventually(async () =>
      expect(await acme.runs('ids')).toMatchObject([{ state: 'queued', attempts: index + 1 }]),
    );
    const [{ due_at }] = await acme.runs('ids');
    expect((Date.parse(due_at) - Date.parse(now)) / least).toSatisfy((ratio) => ratio >= 1 && ratio <= 1.2);
    now = due_at;
  }
  expect(hook.requests).toEqual([]);
  server.clock.set(now);
  const [letter] = await acme.expectRuns('ids', ['- cron failed']);
  expect(await acme.remote.listRuns({ deadLetters: true, limit: 9 })).toMatchObject([{ id: letter.id, attempts: 3 }]);
  const alerted = (text: string) =>
    eventually(() => expect(hook.requests.filter(({ body }) => body.includes(text))).toHaveLength(1));
  await alerted(`dead letter ${letter.id}`);
  server.clock.set('2026-05-03T06:00:00Z');
  await eventually(async () => expect((await acme.runs('ids')).at(-1)).toMatchObject({ state: 'queued', attempts: 1 }));
  server.clock.set('2026-05-03T06:01:30Z');
  const failingChecks = async () => (await openIncidents(server.services.store.tenant('acme')))[0]?.failing_checks;
  await eventually(async () => expect(await failingChecks()).toBe(2));

  acme.write('ids.csv', 'id\n1\n2\n');
  await acme.remote.replay(letter.id);
  await acme.expectRuns('ids', ['- cron failed', '- cron queued', '- replay published']);
  await expect(acme.remote.replay(letter.id)).rejects.toThrow('no dead letter');
  server.clock.set('2026-05-03T06:10:00Z');
  await alerted('DATA_CONTRACT_RECOVERED');
  expect([await failingChecks(), hook.requests.length]).toEqual([undefined, 2]);
});

test('a product with no schedule is stale once it has not published for as long as it promises', async () => {
  const hook = await closing(mock());
  const server = await closing(production('2026-05-01T12:00:00Z', { TROTH_WEBHOOK_URL: hook.url }));
  const operator = await server.tenant('default');
  const spec = { schema: [id, { name: 'seen', type: 'timestamp' }], sql: 'SELECT 1 AS id, now() AS seen' };
  const checks = [{ name: 'fresh', type: 'freshness', config: { column: 'seen', max_age: '6h' } }];
  await operator.deploy({ promising: { ...spec, checks }, silent: spec });
  const told = (...messages: RegExp[]) =>
    eventually(() =>
      expect(hook.requests.map(({ body }) => JSON.parse(body).message)).toEqual(
        messages.map((each) => expect.stringMatching(each)),
      ),
    );
  await operator.run('promising');
  server.clock.set('2026-05-01T18:00:00Z');
  await told(/^promising is stale.* 6h/);
  expect((await operator.get('/api/v1/products/promising')).body.health).toBe('stale');
  await operator.run('promising');
  server.clock.set('2026-05-01T23:59:00Z');
  await told(/stale/, /^promising is on time again/);
});

test('a product does not run on an input that has retired', async () => {
  const site = new Site({
    source: { sql: 'SELECT 1 AS id' },
    reader: { inputs: [upstream('source', { version: '^1.0.0' })], sql: 'FROM source' },
  });
  await site.deploy('source', 'reader');
  await site.put('source', { sql: 'SELECT 2 AS id', metadata: { version: '2.0.0' } }).deploy('source');
  await site.publish('reader', { upstream: true });
  site.now = new Date(Date.now() + 91 * 86_400_000);
  await expect(site.run('reader')).rejects.toThrow('The input source 1.x is retired');
});

test("one tenant's long runs leave a slot for another", async () => {
  const server = await closing(production('2026-05-01T12:00:00Z', { TROTH_RUN_SLOTS: '2' }));
  const [acme, other] = [await server.tenant('acme'), await server.tenant('other')];
  const reading = {
    inputs: [connector('api', { ingestion_config: { endpoint: 'rows' } })],
    sql: 'SELECT id::BIGINT AS id FROM raw',
    compute: manual,
  };
  const held: (() => void)[] = [];
  const api = await closing(mock((_, response) => held.push(() => response.end('[{"id": 1}]'))));
  await acme.grant({ allow: [api.host] });
  await acme.connect('api', 'http', { base_url: api.url });
  await acme.deploy({ first: reading, second: reading });
  await other.deploy({ small: { sql: 'SELECT 1 AS id', compute: manual } });
  await other.run('small');
  for (const name of ['first', 'second']) await acme.send('POST', `/api/v1/products/${name}/runs`, {});
  expect(await other.run('small')).toMatchObject({ status: 'published' });
  for (const name of ['first', 'second']) {
    await eventually(() => expect(held).toHaveLength(1));
    held.pop()();
    await acme.expectRuns(name, ['- manual published']);
  }
});

test('an alert that is slow to be taken holds up no run', async () => {
  const held: (() => void)[] = [];
  const hook = await closing(mock((_, response) => held.push(() => response.end())));
  const server = await closing(
    production('2026-05-01T12:00:00Z', { TROTH_RUN_SLOTS: '1', TROTH_WEBHOOK_URL: hook.url }),
  );
  const operator = await server.tenant('default');
  await operator.deploy({ broken: { compute: manual }, fine: { sql: 'SELECT 1 AS id', compute: manual } });
  await operator.run('broken');
  const alerts = vi.spyOn(server.services, 'log');
  expect(await operator.run('fine')).toMatchObject({ status: 'published' });
  expect(alerts.mock.calls.map(([, message]) => message)).not.toContain('an alert failed');
  await eventually(() => expect(held).not.toEqual([]));
  for (const release of held) release();
});

test('a process that does not stop at its timeout is killed, and its run is a dead letter', async () => {
  const server = await closing(production('2026-05-01T12:00:00Z'));
  const acme = await server.tenant('acme');
  await acme.grant({ trusted: true });
  const pidFile = join(server.settings.home, 'worker.pid');
  // The logic freezes the worker that started it, which then cannot keep its own deadline.
  const code = `import { writeFileSync } from 'node:fs';
    export function transform() {
      writeFileSync(${JSON.stringify(pidFile)}, String(process.ppid));
      process.kill(process.ppid, 'SIGSTOP');
      return [{ id: 1 }];
    }`;
  await acme.deploy({ frozen: { files: { 'logic/transform.ts': code }, compute: manual } });
  const timers = vi.spyOn(globalThis, 'setTimeout');
  const running = acme.run('frozen');
  const pid = await eventually(() => Number(/\d+/.exec(readFileSync(pidFile, 'utf8'))[0]));
  const [passDeadline] = timers.mock.calls.find(([, ms]) => ms === 30 * 60_000 + 10_000);
  timers.mockRestore();
  passDeadline();
  expect(await running).toMatchObject({ code: 'run-timeout', reason: 'frozen ran past its timeout of 30m' });
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(await acme.runs('frozen')).toMatchObject([{ state: 'error', dead_letter: true }]);
  expect((await acme.get('/api/v1/products/frozen')).body).toMatchObject({
    runs: [{ status: 'error' }],
    table_versions: [],
  });
});

test('a run is stopped at its deadline and at its memory limit, and a paused tenant runs nothing', async () => {
  const server = await closing(production('2026-05-01T12:00:00Z'));
  const acme = await server.tenant('acme');
  await acme.deploy({
    slow: {
      sql: 'SELECT max(hash(range))::HUGEINT % 7 AS id FROM range(100000000000000)',
      compute: { ...manual, resources: { timeout: '1s' } },
    },
    large: {
      sql: 'SELECT len(list(range)) AS id FROM range(200000000)',
      compute: { ...manual, resources: { memory: '64Mi' } },
    },
    wide: {
      sql: "SELECT length(repeat('x', 900000000 + range)) AS id FROM range(1)",
      compute: { ...manual, resources: { memory: '64Mi' } },
    },
    fine: { sql: 'SELECT 1 AS id', compute: manual },
  });
  expect(await acme.run('slow')).toMatchObject({ status: 'error', code: 'run-timeout' });
  expect(await acme.run('large')).toMatchObject({ status: 'error', code: 'memory-limit' });
  // One value is not counted by the engine, so here the server has to end the process.
  expect(await acme.run('wide')).toMatchObject({ code: 'memory-limit', seconds: 0 });
  await acme.grant({ runs: 0 });
  await acme.send('POST', '/api/v1/products/fine/runs', {});
  await new Promise((resume) => setTimeout(resume, 200));
  await acme.expectRuns('fine', ['- manual queued']);
  await acme.grant({ runs: 1 });
  await acme.expectRuns('fine', ['- manual published']);
});

test("what the operator deploys locally runs with the operator's reach, and what comes over the API does not", async () => {
  const site = new Site({
    ids: { inputs: [connector('ids.csv')], sql: 'SELECT id::BIGINT AS id FROM raw', compute: cron('0 6 * * *') },
  });
  site.now = new Date('2026-05-01T12:00:00Z');
  await site.source('ids.csv', 'id\n1\n');
  await site.deploy('ids');
  // As a local run leaves its record when it is killed, after its commit and before it.
  const { runId } = await site.publish('ids');
  await site.use(async ({ db }) => {
    const { tenant_id: _, ...row } = await db
      .updateTable('product_runs')
      .set({ status: 'running' })
      .returningAll()
      .executeTakeFirst();
    await db
      .insertInto('product_runs')
      .values({ ...row, id: 'killed-early' })
      .execute();
  });
  const server = await closing(production('2026-05-02T06:00:00Z', { TROTH_HOME: site.settings.home }));
  const operator = await server.tenant('default');
  await operator.expectRuns('ids', ['- cron published']);
  const killed = server.store.system
    .selectFrom('product_runs')
    .select('status')
    .where('id', 'in', [runId, 'killed-early']);
  expect(await killed.orderBy('status').execute()).toEqual([{ status: 'error' }, { status: 'published' }]);
  await operator.deploy({
    copy: { inputs: [connector('ids.csv')], sql: 'SELECT id::BIGINT AS id FROM raw', compute: manual },
  });
  expect(await operator.run('copy')).toMatchObject({ status: 'error', code: 'path-not-allowed' });
});

test.each(['RUN_LEASE', 'SCHEDULE_CHECK', 'SERVING_POLL', 'QUERY', 'MISSED_RUN_CHECK'])(
  'TROTH_%s_SECONDS is refused when no timer could keep it',
  async (name) => {
    const start = (value: string) => production('2026-05-01T12:00:00Z', { [`TROTH_${name}_SECONDS`]: value });
    await expect(start('99999999')).rejects.toThrow(`TROTH_${name}_SECONDS must be at most 604800`);
    await expect(start('-1')).rejects.toThrow('must be at least');
  },
);

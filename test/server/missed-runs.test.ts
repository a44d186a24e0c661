import { afterAll, beforeAll, expect, test } from 'vitest';
import { dueAlertJob } from '../../src/server/jobs/due-alerts.ts';
import { missedRunJob } from '../../src/server/jobs/missed-runs.ts';
import { listen } from '../../src/server/listen.ts';
import { odcs, runAt, testServer } from '../support/registry.ts';

const hour = 3_600_000;
const received: { path: string; event: string }[] = [];
let hook: Awaited<ReturnType<typeof listen>>;
let server: Awaited<ReturnType<typeof testServer>>;
const logged: string[] = [];

beforeAll(async () => {
  const receive = async (request: Request) => {
    const path = new URL(request.url).pathname;
    received.push({ path, event: (await request.json()).event });
    return new Response(null, { status: path === '/refusing' ? 400 : 204 });
  };
  hook = await listen(receive, '127.0.0.1', 0);
  server = await testServer({
    TROTH_MISSED_RUN_CHECK_SECONDS: '3600',
    SERVER_VALUE: 'private',
    TROTH_TENANT_DEFAULT__HOOK: `${hook.url}/variable`,
  });
});
afterAll(() => Promise.all([server.close(), hook.close()]));

const hourly = (name: string, url: string) =>
  odcs(name, '1.0.0', {
    customProperties: [
      { property: 'expectedRunInterval', value: '1h' },
      { property: 'notifications', value: { webhook: { url } } },
    ],
  });
const eventsAt = (path: string) => received.filter((own) => own.path === path).map((own) => own.event);

/** The job as two servers would run it, at the same moment. */
async function check(at: number, settings = server.settings) {
  const services = {
    ...server.services,
    settings,
    log: (_level, _message, fields) => logged.push(JSON.stringify(fields)),
  };
  for (const job of [missedRunJob, dueAlertJob]) {
    await Promise.all([1, 2].map(() => job(services, () => at).run(new AbortController().signal)));
  }
}

test('one alert when a run is late, and one when a good run has come', async () => {
  const api = await server.as();
  const start = Date.now();
  await api.publish(hourly('orders', '${HOOK}'));
  await check(start + 0.9 * hour);
  expect(eventsAt('/variable')).toEqual([]);
  await check(start + 1.1 * hour);
  await api.record(runAt('orders', start + 1.2 * hour, 'failed'));
  await check(start + 1.3 * hour);
  expect(eventsAt('/variable')).toEqual(['DATA_CONTRACT_MISSED_RUN', 'DATA_CONTRACT_BREACH']);
  await api.record(runAt('orders', start + 1.4 * hour));
  await check(start + 1.5 * hour);
  await check(start + 1.6 * hour);
  expect(eventsAt('/variable')).toEqual([
    'DATA_CONTRACT_MISSED_RUN',
    'DATA_CONTRACT_BREACH',
    'DATA_CONTRACT_RECOVERED',
  ]);
});

test('an alert that reached nobody is sent again', async () => {
  await (await server.as()).publish(hourly('refused', `${hook.url}/refusing`));
  await check(Date.now() + 2 * hour);
  const first = eventsAt('/refusing').length;
  await check(Date.now() + 3 * hour);
  expect(eventsAt('/refusing').length).toBeGreaterThan(first);
});

test("a contract cannot read the server's environment", async () => {
  await (await server.as()).publish(hourly('curious', `${hook.url}/\${SERVER_VALUE}`));
  await check(Date.now() + 2 * hour);
  expect(eventsAt('/private')).toEqual([]);
  expect(logged.join()).toContain('TROTH_TENANT_DEFAULT__SERVER_VALUE is not set');
});

test("other tenants' alerts go only to hosts that the operator lists", async () => {
  await (await server.newTenant()).publish(hourly('orders', `${hook.url}/tenant`));
  await check(Date.now() + 2 * hour);
  expect(eventsAt('/tenant')).toEqual([]);
  await check(Date.now() + 3 * hour, server.settings.with({ TROTH_ALERT_HOSTS: '127.0.0.1' }));
  expect(eventsAt('/tenant')).toEqual(['DATA_CONTRACT_MISSED_RUN']);
});

test.each([
  ['production stops while staging goes on', { live: 'prod', test: 'dev' }, { live: 3, test: 0 }, 'overdue live'],
  ['production has never run', { prod: undefined, test: undefined }, { test: 0 }, 'published'],
  ['staging stops', { live: 'Production', test: 'dev' }, { live: 0, test: 3 }, 'compliant live'],
  ['one of two equals stops', { eu: undefined, us: undefined }, { eu: 0, us: 3 }, 'overdue us'],
  ['one of two equals is not used', { eu: undefined, us: undefined }, { eu: 0 }, 'compliant eu'],
  ['runs name no server', { live: 'prod', test: 'dev' }, { '': 3 }, 'overdue null'],
])('when %s', async (_, environments, hoursAgo, expected) => {
  const api = await server.newTenant();
  const servers = Object.entries(environments).map(([name, environment]) => ({
    ...{ server: name, environment },
    ...{ type: 'local', path: 'rows.csv', format: 'csv' },
  }));
  const { body: published } = await api.publish({ ...hourly('orders', hook.url), servers });
  for (const [name, hours] of Object.entries(hoursAgo)) {
    await api.record(runAt('orders', Date.now() - hours * hour, 'passed', {}, { server: name || null }));
  }
  const { state, due_on, due_at } = (await api.get('/api/contracts/orders/health')).body;
  const isFromPublishing = !due_on && Date.parse(due_at) === Date.parse(published.published_at) + hour;
  expect(isFromPublishing ? 'published' : `${state} ${due_on}`).toBe(expected);
});

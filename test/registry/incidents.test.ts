import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import { defaultPolicy } from '../../src/notify/policy.ts';
import { actOnIncident } from '../../src/registry/incidents/actions.ts';
import { mostScopes } from '../../src/registry/incidents/apply-observation.ts';
import { storeLedger } from '../../src/registry/incidents/ledger.ts';
import { failingPartitions, getIncident, openIncidents } from '../../src/registry/incidents/queries.ts';
import { recordRun, recordRuns, runRow } from '../../src/registry/record-runs.ts';
import { deleteOldRuns } from '../../src/registry/retention.ts';
import { sendDueAlerts } from '../../src/sdk/due-alerts.ts';
import { RegistryLink } from '../../src/sdk/registry-link.ts';
import { testAndReport } from '../../src/sdk/test-and-report.ts';
import { dueAlertJob } from '../../src/server/jobs/due-alerts.ts';
import { folderWith } from '../support/cli.ts';
import { odcs, runAt, testServer } from '../support/registry.ts';
import { receiver } from '../support/shop.ts';
import { expectIncidentsToMatchModel } from './incident-model.ts';

const [minute, hour] = [60_000, 3_600_000];
let server: Awaited<ReturnType<typeof testServer>>;
beforeAll(async () => {
  server = await testServer({ TROTH_MISSED_RUN_CHECK_SECONDS: '3600', TROTH_ALERT_HOSTS: '127.0.0.1' });
});
afterAll(() => server.close());

test('state and alerts follow a simple model, whatever the order of arrival', async () => {
  const db = server.store.tenant((await server.newTenant()).slug);
  await expectIncidentsToMatchModel([db, db], 8);
});

describe('real runs', () => {
  const atMost = (maximum) => ({ name: 'v', logicalType: 'integer', logicalTypeOptions: { maximum } });

  /** A published contract whose file breaks it. */
  async function breached({ recorded = true, values = {} } = {}) {
    const api = await server.newTenant();
    const folder = folderWith({ 'prod.csv': 'day,v\n1,1\n2,9\n', 'other.csv': 'day,v\n1,1\n' });
    const servers = [{ server: 'prod', type: 'local', path: join(folder, 'prod.csv'), format: 'csv' }];
    const document = (version = '1.0.0', fields = {}) =>
      odcs('c', version, { servers, properties: [atMost(5)], ...fields });
    await api.publish(document());
    const alerts = [];
    const settings = new Settings({ TROTH_HOME: join(folder, 'home'), TROTH_TOKEN: api.token, ...values });
    const run = ({ content = document(), customSchema = undefined, ...options } = {}) =>
      testAndReport(contractFromDocument(content, { location: join(folder, 'c.yaml'), customSchema }), {
        settings,
        registry: new RegistryLink({ settings, url: recorded ? server.url : undefined }),
        notify: [{ notify: (alert) => void alerts.push(alert) }],
        ...options,
      });
    const first = await run();
    return {
      ...{ api, folder, document, run, first, alerts },
      kinds: () => alerts.map(({ kind }) => kind),
      health: async () => (await api.get('/api/contracts/c/health')).body,
      repair: () => writeFileSync(join(folder, 'prod.csv'), 'day,v\n1,1\n'),
    };
  }
  const logOf = (run) => run.logs.map(({ message }) => message).join('\n');

  test('other rows, another file, fewer checks and other rules clear nothing', async () => {
    const { api, folder, document, run, health, kinds, alerts, repair } = await breached();
    const since = (await health()).failing_since;
    await run({ filter: 'day = 1' });
    expect(logOf(await run({ data: join(folder, 'other.csv') }))).toContain('earlier failures still stand');
    expect(await health()).toMatchObject({ state: 'breach', newest_run_holds: true });
    await run({ data: [{ v: 1 }] });
    await run({ metadataOnly: true });
    await run({ selection: { dimensions: ['completeness'] } });
    for (const version of ['1.0.0', '1.0.1']) {
      const draft = await run({ content: document(version, { properties: [atMost(50)] }) });
      expect([draft.result, draft.draft]).toEqual(['passed', true]);
    }
    expect((await api.get('/validation-results?limit=1')).body[0].draft).toBe(true);
    expect(await health()).toMatchObject({ state: 'breach', server: 'prod', failing_since: since });

    repair();
    // Its wording is not its rules.
    expect(
      (await run({ content: document('1.0.0', { description: { purpose: 'New words' } }) })).draft,
    ).toBeUndefined();
    expect(await health()).toMatchObject({ state: 'compliant', incident_id: null, failing_since: null });
    expect(kinds()).toEqual(['breach', 'error', 'recovery']);
    expect(alerts[0].url).toBe(`${server.url}/ui/incidents/${alerts[0].incident.id}`);
  });

  test('a file that cannot be read is cleared only by reading that file', async () => {
    const { folder, run, health, repair } = await breached();
    await run({ data: join(folder, 'late.csv') });
    repair();
    await run();
    expect((await health()).state).toBe('error');
    writeFileSync(join(folder, 'late.csv'), 'v\n1\n');
    await run({ data: join(folder, 'late.csv') });
    expect((await health()).state).toBe('compliant');
  });

  test('a copy with no version clears nothing', async () => {
    const { api, document, run, health } = await breached();
    const { version: _, ...content } = document('1.0.0', { properties: [{ name: 'v', logicalType: 'integer' }] });
    // The built-in schema refuses it, and a user's own need not.
    const copy = await run({ content, customSchema: () => [] });
    expect([copy.result, copy.draft]).toEqual(['passed', true]);
    const { runId: _id, contractDigests: _digests, ...posted } = copy;
    await api.record({ ...posted, dataContractVersion: null });
    expect((await api.get('/validation-results?limit=9')).body).toHaveLength(3);
    expect((await health()).state).toBe('breach');
  });

  test('an earlier version whose rule has the same name clears nothing', async () => {
    const { api, document, run, health } = await breached();
    const over = (version, most) => {
      const query = `select count(*) from {model} where v > ${most}`;
      const quality = [{ type: 'sql', description: 'Small', query, mustBe: 0 }];
      return document(version, { properties: [{ name: 'v', logicalType: 'integer', quality }] });
    };
    for (const content of [over('2.0.0', 50), over('3.0.0', 5)]) await api.publish(content);
    expect((await run({ content: over('3.0.0', 5) })).result).toBe('failed');
    const earlier = await run({ content: over('2.0.0', 50) });
    expect([earlier.result, earlier.draft, (await health()).state]).toEqual(['passed', undefined, 'breach']);
  });

  test.each(['path', 'rule'])('another value of a variable in the %s clears nothing', async (where) => {
    const { api, folder, document, run, health, repair } = await breached();
    repair();
    await run();
    const query = "select count(*) from {model} where v > 5 and day = '${DAY}'";
    const path = join(folder, where === 'path' ? '${DAY}.csv' : 'prod.csv');
    const content = document('2.0.0', {
      apiVersion: 'v3.2.0',
      servers: [{ server: 'prod', type: 'local', path, format: 'csv' }],
      properties: [
        { name: 'day' },
        { name: 'v', logicalType: 'integer', quality: [{ type: 'sql', query, mustBe: 0 }] },
      ],
    });
    await api.publish(content);
    const write = (name, v) => writeFileSync(join(folder, `${name}.csv`), `day,v\nmonday,${v}\ntuesday,1\n`);
    const on = (DAY) => run({ content, settings: new Settings({ TROTH_HOME: join(folder, 'home'), DAY }) });
    write('prod', 9);
    write('tuesday', 1);
    const failing = where === 'path' ? 'error' : 'breach';
    await on(undefined);
    await on('monday');
    const tuesday = await on('tuesday');
    expect([tuesday.result, (await health()).state]).toEqual(['passed', failing]);
    if (where === 'rule') expect(JSON.stringify(tuesday)).not.toContain('tuesday');
    const stored = await api.get(`/validation-results/${/\d+$/.exec(tuesday.resultsUrl)[0]}`);
    for (const report of [tuesday, stored.body])
      expect(new Set(JSON.stringify(report).match(/"DAY":"[^"]*"/g))).toEqual(new Set(['"DAY":"withheld"']));
    write('prod', 1);
    write('monday', 1);
    await on('monday');
    expect((await health()).state).toBe('compliant');
  });

  test('a pass over a pattern clears the files in it', async () => {
    const { folder, run, health, repair } = await breached();
    repair();
    await run({ data: join(folder, 'o*.csv') });
    expect((await health()).state).toBe('breach');
    await run({ data: join(folder, '*.csv') });
    expect((await health()).state).toBe('compliant');
  });

  test('a published version clears a check that it drops, and not one that it loosens', async () => {
    const { api, document, run, health } = await breached();
    await api.publish(document('2.0.0', { properties: [atMost(8)] }));
    const { state, incident_id } = await health();
    expect(state).toBe('breach');
    await api.publish(document('3.0.0', { properties: [{ name: 'v', logicalType: 'integer' }] }));
    expect((await api.get(`/api/incidents/${incident_id}`)).body).toMatchObject({
      status: 'resolved',
      resolution: 'published',
    });

    const stricter = document('4.0.0', { properties: [atMost(2)] });
    await api.publish(stricter);
    await run({ content: stricter });
    expect(
      (await run({ content: document('3.0.0', { properties: [{ name: 'v', logicalType: 'integer' }] }) })).result,
    ).toBe('passed');
    expect((await health()).state).toBe('breach');
  });

  test.each([true, false])('one lasting breach is one alert and one recovery (recorded: %s)', async (recorded) => {
    const { run, kinds, repair } = await breached({ recorded });
    expect(logOf(await run())).toMatch(/No alert was sent: INC-\d+ was announced at/);
    await run({ filter: 'day = 2' });
    repair();
    await run();
    await run();
    expect(kinds()).toEqual(['breach', 'recovery']);
  });

  test('unrecorded runs side by side share the local store, and one of them alerts', async () => {
    const { run, kinds, folder } = await breached({ recorded: false });
    const settings = new Settings({ TROTH_HOME: join(folder, 'new') });
    await Promise.all([1, 2, 3].map(() => run({ settings })));
    expect(kinds()).toEqual(['breach', 'breach']);
  });

  test('the settings alert on every run, after several, and on warnings', async () => {
    const every = await breached({ values: { TROTH_ALERT_EVERY_RUN: 'true' } });
    await every.run();
    expect(every.kinds()).toEqual(['breach', 'breach']);

    const third = await breached({ values: { TROTH_ALERT_AFTER_FAILURES: '3' } });
    await third.run();
    expect([third.kinds(), logOf(third.first)]).toEqual([[], expect.stringContaining('alerts after 3 failures')]);
    await third.run();
    expect(third.kinds()).toEqual(['breach']);

    const { api, document, run, kinds, health } = await breached();
    const warning = document('2.0.0', {
      properties: [{ name: 'v', quality: [{ metric: 'nullValues', mustBeGreaterThan: 0, severity: 'warning' }] }],
      customProperties: [{ property: 'notifications', value: { policy: { onWarnings: true } } }],
    });
    await api.publish(warning);
    await run({ content: warning });
    await run({ content: warning });
    expect([kinds(), (await health()).state]).toEqual([['breach', 'recovery', 'warning'], 'compliant']);
  });

  test('a breach that alerts nobody says so, and one that no registry takes still alerts', async () => {
    const { document, run, kinds } = await breached();
    expect(logOf(await run({ notify: true }))).toContain('neither the contract nor the settings name a channel');
    expect(logOf(await run({ content: document('1.0.1') }))).toContain(
      'No alert was sent, since the contract is a draft',
    );
    await run({ registry: new RegistryLink({ settings: new Settings({ TROTH_TOKEN: 'revoked' }), url: server.url }) });
    expect(kinds()).toEqual(['breach', 'breach']);
  });
});

describe('over time', () => {
  const start = Date.parse('2026-01-01');
  const contract = contractFromDocument(odcs('c'), { location: '<test>' });

  async function onCall() {
    const api = await server.newTenant();
    const db = server.store.tenant(api.slug);
    const sent = [];
    const alert = (at, { name = 'c', major = null, error = undefined } = {}) =>
      sendDueAlerts(storeLedger(db, { now: () => start + at }), {
        ...{ subject: { contract: name, server: '', major }, contract, policy: defaultPolicy },
        async send({ kind, isReminder }) {
          if (!error) sent.push(isReminder ? 'reminder' : kind);
          return [{ channel: 'test', error }];
        },
      });
    const record = (at, result, check = {}, fields = {}) =>
      recordRun(db, runAt('c', start + at, result, check, fields), start + at);
    const act = async (at, action) =>
      actOnIncident(db, (await openIncidents(db))[0].id, action, { actor: 'test' }, start + at);
    return { api, db, sent, alert, record, act };
  }

  test('a week of one fault is one alert and a daily reminder, until it is acknowledged', async () => {
    const { sent, alert, record, act } = await onCall();
    for (let at = 0; at < 7 * 24 * hour; at += 8 * hour) {
      await record(at, 'failed');
      await alert(at);
      if (at === 56 * hour) await act(at, { action: 'acknowledge' });
    }
    expect(sent).toEqual(['breach', 'reminder', 'reminder']);
  });

  test('an acknowledged file that is left standing does not silence the next bad one', async () => {
    const { sent, alert, record, act } = await onCall();
    for (const [day, result] of ['failed', 'failed', 'passed', 'passed', 'failed'].entries()) {
      await record(day * 25 * hour, result, {}, { filters: { rows: `day = ${day}` } });
      await alert(day * 25 * hour);
      if (day === 0) await act(0, { action: 'acknowledge' });
      expect(sent).toEqual(day < 4 ? ['breach'] : ['breach', 'reminder']);
    }
  });

  test('an acknowledged error that turns into a breach alerts, once', async () => {
    const { db, sent, alert, record, act } = await onCall();
    for (const [turn, result] of ['error', 'failed', 'error', 'failed'].entries()) {
      await record(turn * hour, result);
      await alert(turn * hour);
      if (turn === 0) await act(0, { action: 'acknowledge' });
    }
    expect(sent).toEqual(['error', 'breach']);
    expect((await openIncidents(db))[0].status).toBe('open');
  });

  test.each([
    ['failed', undefined, ['breach']],
    ['error', 'rule-invalid', ['error']],
    ['error', 'input-unavailable', []],
  ])('a product that has %s (%s) below an acknowledged incident sends %j', async (result, code, expected) => {
    const { sent, alert, record, act } = await onCall();
    await record(0, 'failed', {}, { product: { major: 1, partition: null } });
    await alert(0, { major: 1 });
    await act(0, { action: 'acknowledge' });
    const product = { major: 1, partition: null, upstream: [{ product: 'c', major: 1 }] };
    await record(hour, result, { diagnostics: { code } }, { dataContractId: 'd', product });
    await alert(hour, { name: 'd', major: 1 });
    expect(sent.slice(1)).toEqual(expected);
  });

  test('flapping is five alerts, and a recovery once it has settled', async () => {
    const { db, sent, alert, record } = await onCall();
    for (let turn = 0; turn < 40; turn++) {
      await record(turn * 10 * minute, turn % 2 ? 'passed' : 'failed');
      await alert(turn * 10 * minute);
    }
    expect(sent).toEqual(['breach', 'recovery', 'breach', 'recovery', 'breach']);
    await alert(13 * hour);
    expect(sent.slice(5)).toEqual(['recovery']);
    expect(await db.selectFrom('incidents').select('reopenings').execute()).toEqual([{ reopenings: 19 }]);
  });

  test('an alert that was muted, refused or lost with its sender is sent later', async () => {
    const { db, sent, alert, record, act } = await onCall();
    await record(0, 'failed');
    await act(0, { action: 'mute', until: new Date(start + hour).toISOString() });
    expect(await alert(minute)).toMatch(/is muted until/);
    await alert(2 * hour, { error: 'It answered 500' });
    const request = { contract: 'c', server: '', major: null, claimId: 'dies', afterFailures: 1, repeats: false };
    const { incident } = await storeLedger(db, { now: () => start + 3 * hour }).claimAlert(request);
    expect(incident.last_alert_at).toBeNull();
    await alert(3 * hour + minute);
    expect(sent).toEqual([]);
    await alert(4 * hour);
    expect(sent).toEqual(['breach']);
    expect((await getIncident(db, incident.id)).timeline.map(({ kind }) => kind)).toEqual([
      'alerted',
      'not_alerted',
      'muted',
      'opened',
    ]);
  });

  test('a product fails by major and partition, and one below it names the cause and pages nobody', async () => {
    const { db, sent, alert, record } = await onCall();
    const product = (major, partition, upstream = undefined) => ({ product: { major, partition, upstream } });
    await record(0, 'failed', {}, product(1, 'may-2'));
    await record(1, 'passed', {}, product(1, 'may-3'));
    await record(2, 'passed', {}, product(2, 'may-2'));
    await alert(3, { major: 1 });
    expect([...(await failingPartitions(db, 'c', 1)).keys()]).toEqual(['may-2']);

    const below = (partition) => ({ dataContractId: 'd', ...product(1, partition, [{ product: 'c', major: 1 }]) });
    await record(4, 'error', {}, below('may-2'));
    expect(await alert(5, { name: 'd', major: 1 })).toMatch(/follows from INC-\d+ upstream, in c/);
    expect(sent).toEqual(['breach']);
    await record(6, 'error', {}, below('may-3'));
    await alert(7, { name: 'd', major: 1 });
    expect(sent).toEqual(['breach', 'error']);
  });

  test('an incident outlives its runs, and scopes past the limit are not forgotten', async () => {
    const { api, db } = await onCall();
    const days = (result, from) =>
      Array.from({ length: mostScopes + 1 }, (_, day) =>
        runRow(runAt('c', start + from + day, result, {}, { filters: { rows: `day = ${day}` } })),
      );
    const rows = days('failed', 0);
    for (let first = 0; first < rows.length; first += 500) await recordRuns(db, rows.slice(first, first + 500));
    await deleteOldRuns(db, Date.now());
    const health = (await api.get('/api/contracts/c/health')).body;
    expect(health).toMatchObject({ state: 'breach', failing_since: '2026-01-01T00:00:00.000Z' });
    expect((await getIncident(db, health.incident_id)).checks[0].scope_count).toBe(mostScopes + 1);
  });
});

test('people acknowledge, assign, mute and resolve, each in the audit log, and the server sends the recovery', async () => {
  const { url, bodies } = await receiver();
  const api = await server.newTenant();
  await api.publish(
    odcs('c', '1.0.0', { customProperties: [{ property: 'notifications', value: { webhook: { url } } }] }),
  );
  await api.record(runAt('c', Date.now(), 'failed'));
  const [{ key, id, last_alert_at }] = (await api.get('/api/incidents')).body;
  expect(last_alert_at).toBeNull();
  await api.send('POST', '/api/alert-claims', { claimId: 'a', contract: 'c' });
  await api.send('POST', `/api/incidents/${id}/deliveries`, { claimId: 'a', deliveries: [{ channel: 'webhook' }] });
  const tick = (at) => dueAlertJob(server.services, () => at).run(new AbortController().signal);
  await tick(Date.now() + 25 * hour);

  const act = (action, body, caller = api) => caller.send('POST', `/api/incidents/${key}/${action}`, body);
  expect((await act('acknowledge', {}, await server.as(api.slug, 'viewer'))).status).toBe(403);
  expect((await act('acknowledge', {}, await server.newTenant())).status).toBe(404);
  expect((await act('mute', { until: '2020-01-01' })).status).toBe(422);
  expect((await act('resolve', { note: ' ' })).status).toBe(422);
  await act('acknowledge', {});
  await act('assign', { assignee: 'platform' });
  const muted = await act('mute', { until: new Date(Date.now() + hour).toISOString() });
  expect(muted.body).toMatchObject({ status: 'acknowledged', assignee: 'platform', muted_until: expect.any(String) });
  await act('resolve', { note: 'The file was withdrawn' });
  expect((await act('acknowledge', {})).body.code).toBe('incident-resolved');
  const audit = (await api.get('/api/v1/audit')).body
    .map(({ action }) => action)
    .filter((action) => action.startsWith('incident.'));
  expect(audit).toEqual(['incident.resolve', 'incident.mute', 'incident.assign', 'incident.acknowledge']);
  expect((await api.get('/api/contracts/c/health')).body.state).toBe('compliant');

  await tick(Date.now());
  expect(bodies()).toMatchObject([
    { event: 'DATA_CONTRACT_BREACH', reminder: true, incident: { key, checks: [{ key: 'rows' }] } },
    { event: 'DATA_CONTRACT_RECOVERED', message: expect.stringContaining('The file was withdrawn') },
  ]);
});

import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { newCheck, newRun } from '../../src/checks/outcome.ts';
import { Settings } from '../../src/config/settings.ts';
import { parseContract } from '../../src/contract/read-contract.ts';
import { sendAlert } from '../../src/notify/notify.ts';
import { receiver, tripsContract } from '../support/shop.ts';

const failed = (index = 0) =>
  newCheck({
    key: `k${index}`,
    type: 'field_enum',
    name: 'n',
    result: 'failed',
    field: 'state',
    reason: '<!channel> '.repeat(40),
  });

function send(yaml, { values = {}, fetched = false, checks = [failed()], kind = 'breach' } = {}) {
  const contract = parseContract(tripsContract(yaml), { location: 'trips.yaml', fetched });
  const run = kind === 'missed' ? undefined : newRun(checks);
  return sendAlert({ kind, contract, run }, { settings: new Settings(values) });
}

test("a webhook gets Akad's payload, signed, and the same id again after a 503", async () => {
  const { url, requests, bodies } = await receiver([503]);
  const yaml = 'notifications: {webhook: {url: "${HOOK}/in", secret: "${KEY}", headers: {X-Team: "${TEAM}"}}}';
  expect(await send(yaml, { values: { HOOK: url, KEY: 'sesame', TEAM: 'ops' } })).toEqual([{ channel: 'webhook' }]);
  expect(bodies()[1]).toMatchObject({
    event: 'DATA_CONTRACT_BREACH',
    contract_name: 'trips',
    contract_version: '2.1.0',
    on_breach: 'warn',
    failed_clauses: [{ clause_type: 'schema.allowed_values', clause_target: 'state' }],
  });
  const [first, { headers, body }] = requests;
  const signed = `${first.headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
  expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'sesame').update(signed).digest('base64')}`);
  expect(headers['x-team']).toBe('ops');
});

test('a refusal or a redirect is final, and is reported without the secret path', async () => {
  for (const status of [403, 307]) {
    const { url, requests } = await receiver([status], { location: '/elsewhere' });
    const deliveries = await send(`notifications: {webhook: {url: "${url}/T0KEN"}}`);
    expect(deliveries[0].error).toContain(`answered ${status}`);
    expect(deliveries[0].error).not.toContain('T0KEN');
    expect(requests).toHaveLength(1);
  }
});

test("an unset variable fails only its own channel, and Slack's blocks stay plain and within its limits", async () => {
  const { url, bodies } = await receiver();
  const yaml = `notifications: {webhook: {url: "\${UNSET}"}, slack: {webhook_url: "${url}"}}
consumers: [{team: a, email: a@example.org, slack_webhook: "\${SAME}"}]`;
  const checks = Array.from({ length: 50 }, (_, index) => failed(index));
  const deliveries = await send(yaml, { values: { SAME: url }, checks });
  expect(deliveries.filter(({ error }) => error)).toEqual([{ channel: 'webhook', error: 'UNSET is not set' }]);
  const [message, ...repeats] = bodies();
  expect(repeats).toEqual([]);
  expect(message.text).toBe('[Troth BREACH] trips v2.1.0');
  for (const { text } of message.blocks) expect([text.type, text.text.length <= 3000]).toEqual(['plain_text', true]);
});

test('a fetched contract reads no variable; the settings stand in for its channel', async () => {
  const { url, requests } = await receiver();
  const yaml = `notifications:
  webhook: {url: "${url}/theirs", headers: {X-Key: "\${PRIVATE}"}}
  email: {smtp_host: 127.0.0.1, smtp_user: u, smtp_password_env: PRIVATE}`;
  const refused = await send(yaml, { values: { PRIVATE: 'p' }, fetched: true });
  expect(refused.map(({ error }) => error)).toEqual(
    Array(2).fill(expect.stringContaining('may not read the variable PRIVATE')),
  );
  await send(yaml, { values: { PRIVATE: 'p', TROTH_WEBHOOK_URL: `${url}/ours` }, fetched: true, kind: 'missed' });
  expect(requests.map(({ path, body }) => [path, JSON.parse(body).event])).toEqual([
    ['/ours', 'DATA_CONTRACT_MISSED_RUN'],
  ]);
});

test('Teams gets an Adaptive Card of plain text, within its size limit', async () => {
  const { url, requests, bodies } = await receiver([202]);
  const checks = Array.from({ length: 50 }, (_, index) => ({
    ...failed(index),
    reason: `[a](http://b) ${'漢'.repeat(500)}`,
  }));
  expect(await send(`notifications: {teams: {webhook_url: "${url}"}}`, { checks })).toEqual([{ channel: 'Teams' }]);
  const [{ type, attachments }] = bodies();
  expect([type, attachments[0].contentType]).toEqual(['message', 'application/vnd.microsoft.card.adaptive']);
  const runs = attachments[0].content.body.flatMap(({ inlines }) => inlines);
  expect(new Set(runs.map((run) => run.type))).toEqual(new Set(['TextRun']));
  expect([runs[0].text, runs.at(-1).text]).toEqual(['[Troth BREACH] trips v2.1.0', 'and more']);
  expect(Buffer.byteLength(requests[0].body)).toBeLessThan(28_000);
});

test('PagerDuty is triggered and resolved under one key', async () => {
  const { url, bodies } = await receiver([429, 202, 202]);
  const values = { TROTH_PAGERDUTY_ROUTING_KEY: 'k'.repeat(32), TROTH_PAGERDUTY_URL: url };
  await send('', { values });
  await send('', { values, kind: 'recovery' });
  const [, trigger, resolve] = bodies();
  expect(trigger).toMatchObject({ event_action: 'trigger', payload: { source: 'trips', severity: 'critical' } });
  expect(trigger.payload.summary.length).toBeLessThanOrEqual(1024);
  expect(resolve).toEqual({ routing_key: 'k'.repeat(32), dedup_key: trigger.dedup_key, event_action: 'resolve' });
});

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { misspeltContracts } from '../contract/misspelt.ts';
import { folderWith } from '../support/cli.ts';
import { caller, odcs, runAt, spawnServer } from '../support/registry.ts';

let server: Awaited<ReturnType<typeof spawnServer>>;
beforeAll(async () => {
  server = await spawnServer(folderWith());
});
afterAll(() => server.stop());

/** The server's own thread has used this much CPU, in ms. Unlike a wait, it does not depend on the machine's load. */
const threadCpuMs = () =>
  Number(readFileSync(`/proc/${server.pid}/task/${server.pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;

/** Fails if the server's thread works for long between two answers from /health. */
async function withoutStalling<Reply>(request: Promise<Reply>): Promise<Reply> {
  let [isDone, longest] = [false, 0];
  const reply = request.finally(() => {
    isDone = true;
  });
  for (let before = threadCpuMs(); !isDone; await sleep(20)) {
    expect((await fetch(`${server.url}/health`)).status).toBe(200);
    const now = threadCpuMs();
    [longest, before] = [Math.max(longest, now - before), now];
  }
  expect(longest).toBeLessThan(300);
  return reply;
}

test('a wide contract is published, compared and shown while others are answered', async () => {
  const api = server.asAdmin();
  const wide = misspeltContracts.columns(10_000);
  expect((await withoutStalling(api.publish(wide))).body.outcome).toBe('published');
  const narrowed = await withoutStalling(api.publish(odcs('wide', '1.1.0')));
  expect([narrowed.status, narrowed.body.code]).toEqual([409, 'breaking-change']);
  expect((await api.publish(odcs('wide', '2.0.0'))).status).toBe(201);
  expect((await withoutStalling(api.get('/contracts/wide/versions/1.0.0'))).body.content).toEqual(wide);
  for (const page of ['schema?version=1.0.0', 'versions']) {
    const { status, text, headers } = await withoutStalling(api.get(`/ui/contracts/wide/${page}`));
    expect([status, text.includes('column_9999'), headers.has('content-security-policy')]).toEqual([200, true, true]);
  }
  expect((await api.get('/api/v1/audit')).text).toContain('wide@1.0.0');
  expect((await caller(server.url, 'wrong').publish(wide)).status).toBe(401);
}, 180_000);

test('so is a short contract whose definitions expand, and a run of many checks', async () => {
  const api = server.asAdmin();
  const twice = (at: number) => ({ a: { $ref: `#/definitions/d${at}` }, b: { $ref: `#/definitions/d${at}` } });
  const levels = Array.from({ length: 13 }, (_, at) => [`d${at}`, { type: 'object', fields: twice(at + 1) }]);
  const content = {
    ...{ dataContractSpecification: '1.2.1', id: 'deep', info: { title: 'Deep', version: '1.0.0' } },
    definitions: { ...Object.fromEntries(levels), d13: { type: 'string' } },
    models: { rows: { fields: twice(0) } },
  };
  const published = await withoutStalling(api.send('POST', '/contracts', { name: 'deep', version: '1.0.0', content }));
  expect(published.status).toBe(201);

  const run = runAt('many', Date.now());
  run.checks = Array.from({ length: 15_000 }, (_, at) => ({ ...run.checks[0], key: `k${at}`, name: `Check ${at}` }));
  const { body, headers } = await withoutStalling(api.record(run));
  expect([body.checks, headers.get('location-html')]).toEqual([15_000, `${server.url}/ui/runs/${body.id}`]);
  expect((await withoutStalling(api.get(`/ui/runs/${body.id}`))).text).toContain('Check 14999');
}, 180_000);

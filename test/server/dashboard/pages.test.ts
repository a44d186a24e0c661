import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { refreshSearchTexts } from '../../../src/registry/search.ts';
import { formatTick, ticksOf } from '../../../src/server/dashboard/components/chart-axis.ts';
import { formatNumber, formatRate } from '../../../src/server/dashboard/format.ts';
import { odcs, runAt, testServer } from '../../support/registry.ts';

let server: Awaited<ReturnType<typeof testServer>>;
let api: Awaited<ReturnType<typeof server.newTenant>>;
beforeAll(async () => {
  server = await testServer({ TROTH_DASHBOARD_URL: 'https://troth.example.org/' });
  api = await server.newTenant();
  await api.publish(
    odcs('Orders', '1.0.0', {
      team: { name: 'Checkout', members: [{ username: 'dsteward', name: 'Data Steward', role: 'owner' }] },
      support: [
        { channel: '#checkout', url: 'https://chat.example.org/c' },
        { channel: 'odd', url: 'javascript:alert(1)' },
      ],
      schema: [
        { name: 'orders', physicalName: 'fct_sales', properties: [{ name: 'total', physicalName: 'amt' }] },
        { name: 'buyers', properties: [{ name: 'email' }] },
      ],
    }),
  );
});
afterAll(() => server.close());

const textOf = async (path: string) =>
  (await api.get(path)).text
    .replace(/^[\s\S]*<main|<script[\s\S]*/g, '')
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ');

test('an axis holds its values, and its ticks differ and are whole for counts', () => {
  const around = fc.tuple(
    fc.integer({ min: -1e12, max: 1e12 }),
    fc.array(fc.nat(30_000), { minLength: 1 }),
    fc.boolean(),
  );
  fc.assert(
    fc.property(around, ([base, offsets, isWhole]) => {
      const values = offsets.map((offset) => (base + offset) / (isWhole ? 1 : 1e12));
      const format = isWhole ? formatTick : formatRate;
      const ticks = ticksOf(values, isWhole, format);
      expect(ticks[0] <= Math.min(...values) && ticks[2] >= Math.max(...values)).toBe(true);
      expect(new Set(ticks.map(format)).size).toBe(3);
      if (isWhole) expect(ticks.every(Number.isInteger)).toBe(true);
    }),
    { seed: 1, examples: [[[0, [0], true]], [[0, [0, 1], true]], [[0, [3], true]]] },
  );
  expect([1234567.89, 0.1 + 0.2, 1 / 3].map(formatNumber)).toEqual(['1,234,567.89', '0.3', '0.333333']);
});

test("search finds people, physical names and a table's columns, also in what an earlier release stored", async () => {
  const found = async (q: string) =>
    (await api.get(`/api/search?q=${q}`)).body.flatMap(({ matches }) => matches.map(({ text }) => text));
  const db = server.store.tenant(api.slug);
  await db.updateTable('contracts').set({ search_text: 'NAME\tOrders\torders' }).execute();
  await refreshSearchTexts(db, new AbortController().signal);
  expect(
    await Promise.all(
      ['data+steward', 'DSTEWARD', 'fct_sales', 'Orders.Total', 'fct_sales.amt', 'orders.email', 'second'].map(found),
    ),
  ).toEqual([['Data Steward', 'dsteward'], ['dsteward'], ['fct_sales'], ['orders.total'], ['fct_sales.amt'], [], []]);
});

test('a contract names its contacts and support, and its badge is at the public address', async () => {
  const { text } = await api.get('/ui/contracts/Orders');
  expect(text).toMatch(/Data Steward, owner[\s\S]*href="https:\/\/chat\.example\.org\/c"/);
  expect(text).not.toContain('href="javascript');
  expect(text).toContain('https://troth.example.org/api/contracts/Orders/badge.svg');
  expect(await textOf('/')).toContain('Untested 1');
});

test('versions are compared by number, and an old one says that it is old', async () => {
  for (const version of ['1.1.0', '2.0.0', '1.1.1', '2.1.0']) await api.publish(odcs('lines', version));
  for (const version of ['2.0.0', '1.0.0']) await api.publish(odcs('late', version));
  expect(await textOf('/ui/contracts/lines/versions')).toContain('Changes from v2.0.0 to v2.1.0');
  expect(await textOf('/ui/contracts/late/versions')).toContain('Changes from v1.0.0 to v2.0.0');
  expect(await textOf('/ui/contracts/lines/schema?version=1.1.1')).toContain('v1.1.1 is an old version');
  expect(await textOf('/ui/contracts/lines/schema')).not.toContain('old version');
});

test('breaches are found by any part of a name, and a bad address gets a page that says why', async () => {
  const { id } = (await api.record(runAt('Orders', Date.now(), 'failed'))).body;
  for (const name of ['orders', 'RDER'])
    expect(await textOf(`/ui/breaches?contract=${name}`)).toContain('It did not hold');
  expect(await textOf('/ui/breaches?contract=%25')).toContain('No runs match');
  expect(await textOf('/ui/breaches?from=2026-02-30')).toContain('“2026-02-30” is not a date');
  expect(await textOf('/ui/nowhere')).toContain('There is no page at /ui/nowhere');
  expect(await textOf(`/ui/runs/${id}`)).toContain('--include-failed-samples');
});

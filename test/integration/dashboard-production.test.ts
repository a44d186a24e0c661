import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { startDashboard } from '../../src/server/start-server.ts';
import { id, upstream } from '../products/kit.ts';
import { eventually, manual, production } from '../scheduler/kit.ts';
import { browseSignedIn, follow, mainText, shoot } from '../support/browser.ts';
import { createPostgresDatabase, servers, startServers, type TestDatabase, uniqueName } from '../support/servers.ts';
import { runSnippets } from '../support/snippets.ts';

// The product pages, served by a dashboard that runs alone, over PostgreSQL, a lake on S3 and Valkey.

const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
const bucket = uniqueName('dashboard');
let database: TestDatabase;
let server: Awaited<ReturnType<typeof production>>;
let acme: Awaited<ReturnType<typeof server.tenant>>;
let dashboard: Awaited<ReturnType<typeof startDashboard>>;
let browser: Browser;

beforeAll(async () => {
  startServers('postgres', 'valkey', 'seaweedfs');
  database = await createPostgresDatabase('dashboard');
  await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
  server = await production(
    '2026-05-04T12:00:00Z',
    {
      DATABASE_URL: database.url,
      TROTH_LAKE: `s3://${bucket}/lake`,
      DATACONTRACT_S3_ENDPOINT_URL: endpoint,
      DATACONTRACT_S3_REGION: region,
      DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
      DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
      TROTH_REDIS_URL: servers.valkey.url,
      TROTH_SCHEDULE_CHECK_SECONDS: '0.5',
    },
    undefined,
    { sqlPort: 0 },
  );
  acme = await server.tenant(uniqueName('acme'));
  await acme.deployFerries();
  appendFileSync(join(acme.dataFolder, 'sailings.csv'), 'S-999,2026-05-02T09:00:00Z,oban,on_time,4000,10.00\n');
  await acme.run('ports');
  for (const partition of ['2026-05-01', '2026-05-02', '2026-05-03']) await acme.run('sailings', { partition });
  await eventually(async () => expect((await acme.get('/api/v1/products/port-traffic')).body.partition_count).toBe(2));
  dashboard = await startDashboard(server.url, { settings: new Settings({ TROTH_LOG_LEVEL: 'silent' }), port: 0 });
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
}, 240_000);
afterAll(async () => {
  await Promise.all([browser?.close(), dashboard?.close()]);
  await server?.close();
  await Promise.all([database.drop(), s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' })]);
});

const browse = (token: string, visit: (page: Page) => Promise<void>) =>
  browseSignedIn(browser, token, visit, { url: dashboard.url });
const rowsOf = async (page: Page) =>
  (await page.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' '));

test(
  'one failed day of a backfill fails the product, holds up its consumer and leads to the bad row',
  () =>
    browse(acme.token, async (page) => {
      await page.goto('/ui/products');
      expect((await rowsOf(page)).map((row) => /^(\S+).* (Failing|Blocked|Healthy)/.exec(row).slice(1).join())).toEqual(
        ['sailings,Failing', 'port-traffic,Blocked', 'ports,Healthy'],
      );
      await follow(page, 'port-traffic');
      const chart = page.locator('.chart', { hasText: 'Passengers' });
      expect([await chart.locator('.line').count(), await chart.locator('.point').count()]).toEqual([2, 2]);
      expect(await chart.locator('.gaps').innerText()).toBe('2026-05-02 failed upstream');
      await shoot(page, 'gap');

      await page.goto('/ui/products/sailings/data');
      expect((await rowsOf(page)).map((row) => row.split(' ', 2).join(' '))).toEqual([
        '2026-05-03 Published',
        '2026-05-02 Failed',
        '2026-05-01 Published',
      ]);
      await shoot(page, 'failed-partition');
      await follow(page, /See the run/);
      expect(await mainText(page)).toMatch(/Expected\s+no offending rows\s+Observed\s+1 row/);
      await follow(page, /See the rejected rows/);
      expect(await page.locator('caption').innerText()).toBe("1 of the run's 13 rows broke a rule.");
      expect(await rowsOf(page)).toEqual([expect.stringMatching(/950.* S-999 .* 4000 /)]);
      await shoot(page, 'rejected');

      await page.goto('/ui/contracts/sailings');
      expect(await page.locator('.facts').innerText()).toMatch(/Product\s+sailings[\s\S]*Consumers\s+port-traffic/);
      const [badge] = /http:[^>]+/.exec(await page.locator('details pre').textContent());
      expect([badge.startsWith(dashboard.url), await (await fetch(badge)).text()]).toEqual([
        true,
        expect.stringContaining('breach'),
      ]);
    }),
  120_000,
);

test('a viewer is told why the rejected rows are not shown', async () => {
  const viewer = await server.as(acme.slug, 'viewer');
  expect((await viewer.get('/api/v1/products/sailings/rejected-rows')).status).toBe(403);
  const { status, text } = await viewer.get('/ui/products/sailings/rejected');
  expect([status, text.includes('need the developer role'), text.includes('S-999')]).toEqual([200, true, false]);
});

test(
  'each example on the Endpoints tab runs as it is shown',
  () =>
    browse(acme.token, async (page) => {
      await page.goto('/ui/products/port-traffic/endpoints');
      await shoot(page, 'endpoints');
      const printed = await runSnippets(page, acme.token);
      expect(Object.keys(printed)).toHaveLength(10);
      for (const [example, text] of Object.entries(printed)) expect(text, example).toMatch(/passengers[\s\S]*\d{3}/);
    }),
  180_000,
);

test('lineage and the pages follow majors', async () => {
  const base = (version: string, sql: string) => ({
    metadata: { version },
    sql,
    endpoints: [{ type: 'lookup' }],
    compute: manual,
  });
  const reader = { inputs: [upstream('base', { version: '^1.0.0' })], schema: [id], sql: 'FROM base', compute: manual };
  await acme.deploy({ base: base('1.0.0', 'SELECT 7 AS id'), reader });
  await acme.run('reader', { upstream: true });
  await acme.deploy({ base: base('2.0.0', 'SELECT NULL AS id') });
  await acme.run('base@2');
  await browse(acme.token, async (page) => {
    await page.goto('/ui/lineage?product=base@2');
    for (const name of ['base@2, failing', 'base@1, healthy', 'reader, healthy'])
      expect(await page.getByRole('link', { name }).count(), name).toBe(1);
    expect(await mainText(page)).toMatch(/base@2 is failing and holds up no other product[\s\S]*base@2: \w/);
    await page.goto('/ui/products/base/endpoints');
    expect(await mainText(page)).toMatch(/v2\.0\.0 is deployed and has not published yet[\s\S]*base@1\/data\?id=7/);
    await follow(page, /See v2/);
    expect(await page.locator('h1').innerText()).toMatch(/v2\.0\.0\s+Failing/);
  });
}, 120_000);

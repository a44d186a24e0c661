import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { fillDemo } from '../../scripts/demo/fill.ts';
import { RegistryClient } from '../../src/registry/remote/client.ts';
import { startDashboard } from '../../src/server/start-server.ts';
import { browseSignedIn, follow, mainText } from '../support/browser.ts';
import { caller, odcs, runAt, testServer } from '../support/registry.ts';

let server: Awaited<ReturnType<typeof testServer>>;
let browser: Browser;
let demoToken: string;

beforeAll(async () => {
  server = await testServer();
  demoToken = (await server.as()).token;
  await fillDemo(new RegistryClient(server.url, { token: demoToken }), 10);
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
});
afterAll(() => Promise.all([browser?.close(), server.close()]));

const browse = (token: string | undefined, visit: (page: Page) => Promise<void>, options = {}) =>
  browseSignedIn(browser, token, visit, { url: server.url, ...options });

test('signing in leads to the page that was asked for, and signing out ends it', () =>
  browse(undefined, async (page) => {
    expect((await page.goto('/ui/contracts/orders')).status()).toBe(401);
    await page.getByLabel('Access token').fill('wrong');
    await follow(page, 'Sign in', 'button');
    expect(await page.getByRole('alert').innerText()).toContain('not valid');
    await page.getByLabel('Access token').fill(demoToken);
    await follow(page, 'Sign in', 'button');
    expect(await page.locator('h1').innerText()).toContain('Web shop orders');
    expect((await page.goto('/contracts')).status()).toBe(401);
    await page.goto(`${server.signInLink}&next=//127.0.0.1:1/`);
    expect(page.url()).toBe(`${server.url}/`);
    await follow(page, 'Sign out', 'button');
    expect((await page.goto('/')).status()).toBe(401);
  }));

test('from the overview to a contract, its run, schema and versions', () =>
  browse(demoToken, async (page) => {
    expect(await page.locator('.tile strong').allInnerTexts()).toEqual(['3', '1', '1', '1', '0']);
    await follow(page, 'orders');
    expect(await mainText(page)).toMatch(
      /Failing since[\s\S]*Row count[\s\S]*Null rate of orders\.coupon[\s\S]*Duration[\s\S]*finance@example\.org/,
    );
    expect(await page.locator('.chart .band').count()).toBeGreaterThan(0);
    await follow(page, /See the failing run/);
    expect(await page.locator('.samples').allInnerTexts()).toContainEqual(expect.stringContaining('refunded'));
    const { checks } = (await caller(server.url, demoToken).get(`/validation-results/${page.url().split('/').at(-1)}`))
      .body.run;
    const shown = await mainText(page);
    for (const check of checks) expect(shown).toContain(check.name);
    await follow(page, 'orders');
    await follow(page, 'Schema and rules');
    expect(await mainText(page)).toMatch(/order_id[\s\S]*primary key[\s\S]*"placed", "paid", "shipped"/);
    await follow(page, 'Versions');
    expect(await page.locator('.diff .bad').allInnerTexts()).toContainEqual(expect.stringContaining('total_cents'));
    await page.getByLabel(/^From/).selectOption('1.0.0');
    await page.getByLabel(/^To/).selectOption('1.1.0');
    await follow(page, 'Compare', 'button');
    expect(await mainText(page)).toMatch(/v1\.0\.0 to v1\.1\.0\s+0 breaking[\s\S]*coupon/);
  }));

test('breach history filters, and search works from the keyboard alone', () =>
  browse(demoToken, async (page) => {
    await follow(page, 'Breaches');
    await page.getByRole('checkbox', { name: 'Breach' }).uncheck();
    await follow(page, 'Filter', 'button');
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['stock_levels']);
    await page.getByLabel('To', { exact: true }).fill('2020-01-01');
    await follow(page, 'Filter', 'button');
    expect(await mainText(page)).toContain('No runs match');

    await page.goto('/');
    for (const key of ['Tab', 'Enter', 'Tab']) await page.keyboard.press(key);
    await page.keyboard.type('Customer_ID');
    await Promise.all([page.waitForURL(/search/), page.keyboard.press('Enter')]);
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['customers', 'orders']);
  }));

test('markup in names stays text on every page, and no page is wider than a phone', async () => {
  const api = await server.newTenant();
  const markup = `"><img src=x onerror=alert(1)></title><b>${'long'.repeat(20)}`;
  const properties = [{ name: markup, logicalType: 'string', description: markup, tags: [markup] }];
  const about = { name: markup, tags: [markup], team: { name: markup }, description: { purpose: markup }, properties };
  for (const version of ['1.0.0', markup]) await api.publish(odcs(markup, version, about));
  const check = {
    name: markup,
    reason: markup,
    field: markup,
    implementation: markup,
    failedSamples: [{ [markup]: markup }],
  };
  const band = { category: 'quality', diagnostics: { value: 5, expected_band: { low: 1, high: 2 } } };
  const { id } = (await api.record(runAt(markup, Date.now(), 'failed', { ...check, ...band }, { server: markup })))
    .body;
  const contract = `/ui/contracts/${encodeURIComponent(markup)}`;
  const paths = [
    '/',
    contract,
    `${contract}/schema`,
    `${contract}/versions`,
    `${contract}x`,
    `/ui/runs/${id}`,
    '/ui/breaches',
    `/ui/search?q=${encodeURIComponent(markup)}`,
  ];
  const visit = async (page: Page) => {
    for (const path of paths) {
      expect((await page.goto(path)).status(), path).toBe(path === `${contract}x` ? 404 : 200);
      expect(await mainText(page), path).toContain(markup);
      expect(await page.locator('img, b').count(), path).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(375);
    }
  };
  await browse(api.token, visit, { viewport: { width: 375, height: 700 } });
});

test("a new tenant sees what to do next, in the dark if it likes, and none of another's data", async () => {
  const visit = async (page: Page) => {
    expect(await mainText(page)).toMatch(/No contracts yet[\s\S]*troth publish/);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(13, 15, 20)');
    for (const path of ['/ui/contracts/orders', '/ui/runs/1']) expect((await page.goto(path)).status()).toBe(404);
  };
  await browse((await server.newTenant()).token, visit, { colorScheme: 'dark' });
});

test('the API page sends requests', () =>
  browse(undefined, async (page) => {
    await page.goto('/docs');
    await page.getByLabel('Access token').fill(demoToken);
    const operation = page.locator('.operation', { hasText: 'Fetch the current version' });
    await operation.locator('summary').first().click();
    await operation.getByLabel('name').fill('orders');
    await operation.getByRole('button').click();
    await expect
      .poll(() => operation.locator('.reply').innerText(), { timeout: 10_000 })
      .toMatch(/^200 [\s\S]*"version": "2\.0\.0"/);
  }));

test('the dashboard and the API run apart', async () => {
  const registry = await testServer({}, { dashboard: false });
  const dashboard = await startDashboard(registry.url, { settings: registry.settings, port: 0 });
  const api = await registry.as();
  await api.publish(odcs('apart'));
  expect((await api.get('/')).status).toBe(404);
  const visit = async (page: Page) => {
    expect(await mainText(page)).toContain('apart');
    await registry.close();
    expect((await page.reload()).status()).toBe(502);
  };
  await browse(api.token, visit, { url: dashboard.url }).finally(dashboard.close);
});

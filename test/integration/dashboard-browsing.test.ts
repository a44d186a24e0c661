import { exec } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { browseSignedIn, follow, mainText } from '../support/browser.ts';
import { cleanEnv, folderWith, trothBin } from '../support/cli.ts';
import { odcs, runAt, testServer } from '../support/registry.ts';

let server: Awaited<ReturnType<typeof testServer>>;
let api: Awaited<ReturnType<typeof server.newTenant>>;
let browser: Browser;
const runIds: number[] = [];

beforeAll(async () => {
  server = await testServer();
  api = await server.newTenant();
  const properties = [{ name: 'placed_at', logicalType: 'timestamp', description: 'When it was placed. '.repeat(20) }];
  await api.publish(odcs('orders', '1.0.0', { properties }));
  const daysAgo = (days: number) => Date.now() - days * 86_400_000;
  for (let day = 0; day < 28; day++) {
    const datasets = [{ model: 'rows', location: 'orders.csv', rowCount: 12_000_000 + 1000 * day, notes: [] }];
    const run = runAt('orders', daysAgo(29 - day), day === 27 ? 'failed' : 'passed', {}, { server: 'prod', datasets });
    runIds.push((await api.record(run)).body.id);
  }
  await api.record(runAt('orders', daysAgo(1), 'passed', {}, { server: 'staging' }));
  // People's browsers keep pages for the Back button.
  browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    ignoreDefaultArgs: ['--disable-back-forward-cache'],
  });
});
afterAll(() => Promise.all([browser?.close(), server.close()]));

const browse = (visit: (page: Page) => Promise<void>, options = {}) =>
  browseSignedIn(browser, api.token, visit, { url: server.url, ...options });
const phone = { viewport: { width: 375, height: 900 }, hasTouch: true, isMobile: true };

test("the failing server is charted, and a tap or the keyboard opens the point's own run", () =>
  browse(async (page) => {
    const chart = page.locator('.chart', { hasText: 'Row count' });
    for (const day of [12, 13, 14]) {
      await page.goto('/ui/contracts/orders');
      await chart.scrollIntoViewIfNeeded();
      const { x, y, width, height } = await chart.locator(`[href="/ui/runs/${runIds[day]}"] circle`).boundingBox();
      await Promise.all([page.waitForURL(/runs/), page.touchscreen.tap(x + width / 2, y + height / 2)]);
      expect(page.url()).toBe(`${server.url}/ui/runs/${runIds[day]}`);
    }
    await page.goto('/ui/contracts/orders');
    expect(await mainText(page)).toContain('Charts of prod');
    expect(await chart.locator('.y-axis span').allInnerTexts()).toEqual(['12.03M', '12.015M', '12M']);
    await chart.getByText('Skip the points').focus();
    for (const key of ['Tab', 'Tab']) await page.keyboard.press(key);
    expect(await chart.locator('.point:focus text').textContent()).toContain('12,026,000');
    await Promise.all([page.waitForURL(/runs/), page.keyboard.press('Enter')]);
    expect(page.url()).toBe(`${server.url}/ui/runs/${runIds[26]}`);

    await page.goto('/ui/contracts/orders/schema');
    expect(await page.getByText('timestamp', { exact: true }).evaluate((word) => word.getClientRects().length)).toBe(1);
  }, phone));

test('a list of runs names their servers and dates, and pages both ways', () =>
  browse(async (page) => {
    await page.goto('/ui/contracts/orders');
    const rows = () => page.locator('tbody tr').allInnerTexts();
    expect((await rows())[1]).toMatch(/prod orders\.csv[\s\S]*\d{4}-\d\d-\d\d/);
    await follow(page, /Older runs/);
    const second = await rows();
    await follow(page, /Older runs/);
    await follow(page, /Newer runs/);
    expect(await rows()).toEqual(second);
    await follow(page, /Newer runs/);
    expect((await rows())[0]).toContain('staging');
  }));

test('after Back, a form shows what its results were asked with', () =>
  browse(async (page) => {
    await page.goto('/ui/breaches?contract=Order');
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['orders']);
    await page.getByLabel('Contract').fill('other');
    await page.getByRole('checkbox', { name: 'Error' }).uncheck();
    await follow(page, 'Filter', 'button');
    // Playwright loses track of a page that is restored.
    const session = await page.context().newCDPSession(page);
    const read = async (expression: string) => (await session.send('Runtime.evaluate', { expression })).result.value;
    await read('history.back()');
    const state = "location.search + ' ' + new URLSearchParams(new FormData(document.querySelector('.filters')))";
    await expect
      .poll(() => read(state).catch(() => {}), { timeout: 20_000 })
      .toBe('?contract=Order contract=Order&from=&to=&status=BREACH&status=ERROR');
  }));

test("an empty server's hints work in a new shell", () =>
  browseSignedIn(
    browser,
    undefined,
    async (page) => {
      await page.goto(server.signInLink);
      const hints = await page.locator('.empty pre').first().innerText();
      const cwd = folderWith({
        troth: `#!/bin/sh\nexec "${process.execPath}" "${trothBin}" "$@"\n`,
        'CONTRACT.yaml': JSON.stringify(
          odcs('first', '1.0.0', { servers: [{ server: 'own', type: 'local', format: 'csv', path: 'a.csv' }] }),
        ),
        'a.csv': 'id,email\n1,a@example.org\n',
      });
      chmodSync(join(cwd, 'troth'), 0o755);
      await promisify(exec)(`set -e\n${hints}`, {
        cwd,
        env: { ...cleanEnv, HOME: cwd, PATH: `${cwd}:${process.env.PATH}` },
      });
      await page.reload();
      expect(await page.locator('tbody tr').first().innerText()).toMatch(/first[\s\S]*Compliant/);
      expect((await api.get('/ui/contracts/orders')).text).not.toContain(server.settings.home);
    },
    { url: server.url },
  ));

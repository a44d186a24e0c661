import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { fillWithProducts } from '../../scripts/demo/products.ts';
import { ProductClient } from '../../src/index.ts';
import { id, upstream } from '../products/kit.ts';
import { Shop, text } from '../serving/kit.ts';
import { browseSignedIn, follow, mainText, shoot } from '../support/browser.ts';
import { testServer } from '../support/registry.ts';
import { runSnippets } from '../support/snippets.ts';

let shop: Shop;
let browser: Browser;
let token: string;

beforeAll(async () => {
  shop = await Shop.open(await testServer(), 'corner-shop');
  await shop.use(fillWithProducts);
  token = (await shop.as('viewer')).token;
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
}, 120_000);
afterAll(() => Promise.all([browser?.close(), shop.server.close()]));

const browse = (as: string, visit: (page: Page) => Promise<void>, options = {}) =>
  browseSignedIn(browser, as, visit, { url: shop.server.url, ...options });

test("from the catalog to a product's charts, schema, endpoints, partitions and versions", () =>
  browse(token, async (page) => {
    await follow(page, 'Products');
    expect(await page.locator('.tile strong').allInnerTexts()).toEqual(['4', '1', '0', '2', '0']);
    expect(await page.locator('tbody .name').first().innerText()).toBe('members');
    await shoot(page, 'catalog');
    const listed = await new ProductClient(shop.server.url, { token }).products();
    expect(listed.find(({ name }) => name === 'member-value')).toMatchObject({
      health: 'blocked',
      upstream: ['members', 'sales'],
    });
    expect((await shop.get('stores/types')).text).toMatch(/export interface Stores \{\s+store: string;/);
    await page.goto('/ui/products?q=MORNING+finance');
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['daily-revenue']);
    await page.goto('/ui/products?health=healthy');
    await page.getByRole('searchbox').fill('member_id');
    await Promise.all([page.waitForURL(/q=/), page.keyboard.press('Enter')]);
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['sales']);
    await page.goto('/ui/products?q=daily_revenue.baskets');
    await follow(page, 'daily-revenue');
    expect(await mainText(page)).toMatch(/100%[\s\S]*84\s+in 42 partitions[\s\S]*Revenue overview[\s\S]*Published/);
    const [{ total }] = await shop.query('SELECT count(*) AS total FROM sales');
    const baskets = page.locator('.chart', { hasText: 'Baskets' });
    expect([await baskets.locator('strong').innerText(), await baskets.locator('circle').count()]).toEqual([
      total.toLocaleString('en'),
      42,
    ]);
    expect(await page.locator('meta[http-equiv=refresh]').getAttribute('content')).toBe('900');
    await shoot(page, 'product');
    await follow(page, 'Average');
    const [{ last }] = await shop.query('SELECT count(*) AS last FROM sales WHERE day = (SELECT max(day) FROM sales)');
    expect(await baskets.locator('.headline').innerText()).toMatch(new RegExp(`^${last / 2} on \\d+ \\w+$`));
    await follow(page, 'Endpoints');
    expect(await mainText(page)).toMatch(/daily-revenue@1\/data\?day=\d{4}-\d\d-\d\d&region=\w+/);
    const printed = await runSnippets(page, token, 'Timeseries');
    expect(Object.values(printed).map((text) => /_bucket/.test(text))).toEqual([true, true, true]);
    await follow(page, 'Partitions');
    expect(await page.locator('tbody tr').count()).toBe(42);
    await shoot(page, 'partitions');

    await page.goto('/ui/products/members/schema');
    expect(await page.locator('tr', { hasText: 'masked for you' }).innerText()).toMatch(/^email/);
    await shoot(page, 'schema');
    await page.goto('/ui/products/stores/versions');
    expect(await mainText(page)).toMatch(/2\.0\.0\s+Deployed[\s\S]*1\.0\.0\s+Deprecated until/);
    await shoot(page, 'versions');
    await follow(page, '1.0.0');
    expect(await page.locator('.notice').innerText()).toContain('This version retires on');
  }));

test('the lineage shows what a failure holds up', () =>
  browse(token, async (page) => {
    await follow(page, 'Lineage');
    const labels = (nodes: string) => page.locator(`${nodes} .title`).allTextContents();
    expect([await labels('.node.bad'), await labels('.node.warn')]).toEqual([
      ['members'],
      ['campaign-audience', 'member-value'],
    ]);
    expect(await page.locator('.edge').count()).toBe(10);
    expect(await mainText(page)).toContain('members is failing and holds up 2 products of 1 team');
    const passesBehindANode = (path) =>
      Array.from({ length: 50 }, (_, step) =>
        path.getPointAtLength(2 + ((path.getTotalLength() - 20) * step) / 50),
      ).some((point) => {
        const { x, y } = point.matrixTransform(path.getScreenCTM());
        return document.elementFromPoint(x, y)?.closest('.node');
      });
    for (const edge of await page.locator('.edge').all()) expect(await edge.evaluate(passesBehindANode)).toBe(false);
    await shoot(page, 'lineage');
    await follow(page, 'sales, healthy');
    expect(await labels('.node:not(.faded)')).toEqual(['campaign-audience', 'daily-revenue', 'member-value', 'sales']);
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'impact');
    await page.goto('/ui/products/members');
    await shoot(page, 'failing');
    await follow(page, /See the run/);
    expect(await mainText(page)).toContain('known_tier');
    expect(await mainText(page)).not.toMatch(/platinum|example\.org/);
    const rejected = async (as) => (await as.get('/ui/products/members/rejected')).text;
    const developer = await shop.as('developer');
    expect(await rejected(developer)).toMatch(/You may not read rejected rows[\s\S]*clear/);
    await shop.admin.send('PUT', '/api/v1/readers/developer', { products: ['members'] });
    expect(await rejected(developer)).toMatch(/example\.org[\s\S]*platinum/);
  }));

test('in a large lineage no name is cut, and the chosen product stays in sight', async () => {
  const other = await Shop.open(shop.server);
  const names = Array.from({ length: 22 }, (_, at) => `customer-lifetime-value-by-region-${at}`);
  for (const [at, name] of names.entries())
    other.put(name, { inputs: at > 0 ? [upstream(names[at < 16 ? 0 : at - 1])] : [] });
  await other.deploy(...names);
  await browse((await other.as('viewer')).token, async (page) => {
    await page.goto('/ui/lineage');
    expect((await page.locator('.node .title').allTextContents()).sort()).toEqual(names.toSorted());
    for (const name of [names[21], names[3], names[9]]) {
      await follow(page, `${name}, unpublished`);
      const chosen = page.locator('.node[aria-current]');
      const isOnTop = (node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      };
      await expect.poll(() => chosen.evaluate(isOnTop)).toBe(true);
    }
    await shoot(page, 'large-lineage');
  });
}, 120_000);

test('the pages fit a phone', () =>
  browse(
    token,
    async (page) => {
      const tabs = ['', '/schema', '/endpoints', '/data', '/rejected', '/versions'].map(
        (tab) => `products/daily-revenue${tab}`,
      );
      for (const path of [...tabs, 'lineage', 'products']) {
        await page.goto(`/ui/${path}`);
        expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(375);
      }
      await shoot(page, 'phone');
    },
    { viewport: { width: 375, height: 700 } },
  ));

test("another tenant sees none of it, a manifest's text stays text, and a masked measure has no chart", async () => {
  const other = await Shop.open(shop.server);
  await browse((await other.as('viewer')).token, async (page) => {
    await follow(page, 'Lineage');
    expect(await mainText(page)).toContain('No products yet');
    expect((await page.goto('/ui/products/members')).status()).toBe(404);

    const markup = '<img src=x onerror=alert(1)>';
    const open = { classification: 'internal' };
    const serving = {
      apiVersion: 'akili/v1',
      kind: 'Serving',
      visualization: { enabled: true, dashboard_template: markup },
    };
    await other.offer('pay', {
      metadata: { owner: markup, description: markup, classification: 'confidential' },
      schema: [
        { ...id, ...open },
        text('day', { type: 'date', ...open }),
        text('salary', { type: 'integer', role: 'measure', classification: 'pii' }),
      ],
      files: { 'serving.yaml': JSON.stringify(serving) },
    });
    await other.stock('pay', 'id,day,salary\n1,2026-05-01,77777\n');
    await page.goto('/ui/products/pay');
    expect(await page.locator('h2.large').innerText()).toBe(markup);
    expect(await mainText(page)).toContain('masked for you: salary');
    expect(await page.content()).not.toMatch(/77,?777|<img/);
  });
});

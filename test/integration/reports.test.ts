import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, troth } from '../support/cli.ts';
import { odcs } from '../support/registry.ts';
import { shopContract } from '../support/shop.ts';

test('Chromium shows markup in the HTML report as text, and parses the JUnit report', async () => {
  const name = '<b>note</b>';
  const value = '</td><script>alert(1)</script>';
  const contract = shopContract
    .replace('id: shop', 'id: </title><i>shop')
    .replace('name: note', `name: "${name}"\n        logicalTypeOptions: {maxLength: 5}`);
  const cwd = folderWith({
    'shop.yaml': contract,
    'orders.csv': `id,total,${name}\n1,5,${value}\n2,-7.25,\n2,-1,ok\n`,
  });
  await Promise.all(['report.html', 'junit.xml'].map((file) => troth(['test', 'shop.yaml', '-o', file], { cwd })));

  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 } });
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  const url = pathToFileURL(join(cwd, 'report.html')).href;
  await page.goto(url);
  expect(await page.title()).toBe('</title><i>shop 1.2.0: failed');
  expect(await page.getByRole('cell', { name: value }).first().textContent()).toBe(value);
  expect(await page.getByRole('rowheader', { name }).count()).toBe(1);
  expect([await page.locator('script').count(), requests]).toEqual([0, [url]]);
  const shots = process.env.TROTH_SCREENSHOTS ?? cwd;
  await page.screenshot({ path: join(shots, 'report.png'), fullPage: true });
  await page.setViewportSize({ width: 380, height: 800 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);

  const failures = await page.evaluate(
    (xml) =>
      [...new DOMParser().parseFromString(xml, 'text/xml').querySelectorAll('testcase:has(failure)')].map((element) =>
        element.getAttribute('classname'),
      ),
    readFileSync(join(cwd, 'junit.xml'), 'utf8'),
  );
  expect(failures).toEqual(['id', 'total', name].map((column) => `</title><i>shop.orders.${column}`));
});

test('the HTML report and export lose nothing on a phone or in print', async () => {
  const columns = Array.from({ length: 12 }, (_, at) => `a_rather_long_column_name_${at}`);
  const contract = {
    ...odcs('wide', '1.0.0', {
      properties: columns.map((name, at) => ({
        ...{ name, logicalType: 'string', primaryKey: at > 0, examples: [`example-${at}`] },
        ...{ logicalTypeOptions: { maxLength: at > 0 ? 9 : 3 }, description: `https://example.org/${'x'.repeat(150)}` },
      })),
    }),
    description: { usage: 'For finance', limitations: 'No refunds' },
    support: [{ channel: '#wide' }],
    servers: [{ server: 'own', type: 'local', format: 'csv', path: 'rows.csv' }],
  };
  const rows = [1, 2, 3, 4, 5, 6].map((row) => columns.map((_, at) => (at > 0 ? row : 'a\u202efdp.exe')));
  const cwd = folderWith({ 'wide.yaml': JSON.stringify(contract), 'rows.csv': [columns, ...rows].join('\n') });
  await troth(['test', 'wide.yaml', '-o', 'report.html'], { cwd });
  writeFileSync(join(cwd, 'export.html'), (await troth(['export', 'html', 'wide.yaml'], { cwd })).stdout);

  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const expected = {
    'report.html': /Columns of rows[\s\S]*5 of 6 offending rows[\s\S]*a\\u202efdp\.exe/,
    'export.html': /For finance[\s\S]*No refunds[\s\S]*example-11[\s\S]*#wide/,
  };
  for (const [file, text] of Object.entries(expected)) {
    await page.goto(pathToFileURL(join(cwd, file)).href);
    for (const [media, width] of [
      ['screen', 375],
      ['print', 700],
    ] as const) {
      await page.emulateMedia({ media });
      await page.setViewportSize({ width, height: 800 });
      expect(await page.locator('main').innerText()).toMatch(text);
      const edges = await page
        .locator('td')
        .evaluateAll((cells) => cells.map((cell) => cell.getBoundingClientRect().right));
      expect(Math.max(...edges), `${file} on ${media}`).toBeLessThanOrEqual(width);
    }
  }
});

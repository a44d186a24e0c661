import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { samples } from '../../src/server/api-docs/samples.ts';
import { eventually } from '../scheduler/kit.ts';
import { testServer } from '../support/registry.ts';

async function open() {
  const server = await testServer();
  onTestFinished(() => server.close());
  return { server, api: await server.as() };
}

test('every sample body in the OpenAPI document succeeds as it is shown', async () => {
  const { api } = await open();
  const { paths } = (await api.get('/openapi.json')).body;
  const withBodies = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).flatMap((method) => (paths[path][method].requestBody ? [`${method} ${path}`] : [])),
  );

  for (const route of new Set([...Object.keys(samples), ...withBodies])) {
    const [method, template] = route.split(' ');
    const { parameters = [], requestBody } = paths[template][method];
    const { example } = requestBody.content['application/json'];
    expect(example, `Add ${route} to api-docs/samples.ts`).toBeDefined();
    const path = template.replace(/\{(\w+)\}/g, (_, name) => parameters.find((own) => own.name === name).example);
    if (template.endsWith('/deployment-rollback')) {
      const later = JSON.stringify(samples['post /api/v1/deployments'].body).replace('1.0.0', '1.0.1');
      await api.send('POST', '/api/v1/deployments', later);
    }
    // A rollback needs two runs.
    const runsProduct = template === '/api/v1/products/{name}/runs';
    for (let times = runsProduct ? 2 : 1; times > 0; times--) {
      const reply = await api.send(method.toUpperCase(), path, example);
      expect(String(reply.status), `${route}: ${reply.text}`).toMatch(/^20/);
      if (!runsProduct) continue;
      const states = async () =>
        (await api.get(`/api/v1/runs?request=${reply.body.request}`)).body.map((run) => run.state);
      await eventually(async () => expect(await states()).toEqual(['published']));
    }
  }
}, 180_000);

test('the API page lists optional fields, sends headers as headers, and keeps every digit', async () => {
  const { server, api } = await open();
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
  await page.goto(`${server.url}/docs`);
  await page.getByLabel('Access token').fill(api.token);
  async function send(summary: string, fields = {}) {
    const operation = page.locator('.operation', { hasText: summary });
    await operation.evaluate((details) => details.setAttribute('open', ''));
    for (const [name, value] of Object.entries(fields)) await operation.locator(`[name="${name}"]`).fill(value);
    await operation.locator('.reply').evaluate((reply) => reply.replaceChildren());
    await operation.getByRole('button').click();
    return { operation, reply: await operation.locator('.reply:not(:empty)').innerText({ timeout: 60_000 }) };
  }
  const { operation, reply } = await send('Record a run report');
  expect(reply).toMatch(/^200 [\s\S]*"overall_status": "BREACH"/);
  await operation.getByText("The body's fields").click();
  expect(await operation.innerText()).toMatch(/checks\[\]\.failedSamples optional/);
  expect((await send('One read-only query')).reply).toContain('"exact": 9007199254740993');
  await send('Store a connection', { 'idempotency-key': 'once' });
  expect((await send('Store a connection')).reply).toContain('idempotent-replayed: true');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
}, 180_000);

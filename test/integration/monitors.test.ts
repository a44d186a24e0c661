import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { browseSignedIn, follow, mainText } from '../support/browser.ts';
import { folderWith, troth } from '../support/cli.ts';
import { odcs, spawnServer } from '../support/registry.ts';
import { createPostgresDatabase, startServers } from '../support/servers.ts';
import { receiver } from '../support/shop.ts';

let browser: Browser;
beforeAll(async () => {
  startServers('postgres');
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
});
afterAll(() => browser.close());

const patiently = { timeout: 60_000, interval: 250 };

/** A table with one negative amount, its contract, and the settings of a connection to it. */
async function shop() {
  const database = await createPostgresDatabase('monitored');
  await database.query(
    'create table orders (id integer primary key, amount integer); insert into orders values (1, 5), (2, -7)',
  );
  const { hostname: host, port, username, password } = new URL(database.url);
  const contract = odcs('orders', '1.0.0', {
    servers: [
      { server: 'prod', type: 'postgres', host: 'db.example.com', port: 5432, database: 'shop', schema: 'public' },
    ],
    schema: [
      { name: 'orders', properties: [{ name: 'amount', logicalType: 'integer', logicalTypeOptions: { minimum: 0 } }] },
    ],
  });
  return { database, contract, config: { host, port, username, password, database: database.name } };
}

async function runNow(page: Page, expected: string) {
  await page.goto('/ui/monitors');
  await follow(page, 'Run now', 'button');
  await expect
    .poll(() => mainText(page).catch(() => ''), patiently)
    .toMatch(new RegExp(`^(?!.*(Queued|Running)).*${expected}`, 's'));
}

test.each(['SQLite', 'PostgreSQL'])(
  'on %s, a monitor goes from a breach through an acknowledgement to recovery',
  async (kind) => {
    const [{ database, contract, config }, hook, cwd] = [await shop(), await receiver(), folderWith()];
    const store = kind === 'PostgreSQL' ? await createPostgresDatabase('store') : undefined;
    const env = { ...(store && { TROTH_DATABASE_URL: store.url }) };
    const server = await spawnServer(cwd, [], { ...env, TROTH_WEBHOOK_URL: hook.url });
    const events = () => hook.bodies().map(({ event }) => event);
    try {
      await troth(['tenant', 'set', 'default', '--allow', `${config.host}:${config.port}`], { cwd, env });
      const admin = server.asAdmin();
      await admin.publish(contract);
      await admin.send('POST', '/api/v1/connections', { name: 'shop', type: 'postgres', config });
      const tokenOf = async (role) => (await admin.send('POST', '/api/tokens', { role, name: `a ${role}` })).body.token;

      const onCall = async (page: Page) => {
        await follow(page, 'Monitors');
        await page.getByLabel('Contract').fill('orders');
        await page.getByLabel('Schedule').fill('every hour');
        await follow(page, 'Add monitor', 'button');
        expect(await page.getByRole('alert').innerText()).toContain('not a cron expression');
        await page.getByLabel('Schedule').fill('0 0 1 1 *');
        await page.getByLabel('Connection').selectOption('shop');
        await follow(page, 'Add monitor', 'button');
        await runNow(page, 'Breach');
        await expect.poll(events, patiently).toEqual(['DATA_CONTRACT_BREACH']);

        const [{ url: link }] = hook.bodies();
        const asViewer = async (other: Page) => {
          await other.goto(link);
          expect(await mainText(other)).toMatch(/INC-1.*You are a viewer/s);
          expect(await other.locator('main button').count()).toBe(0);
          expect(await other.evaluate('document.documentElement.scrollWidth')).toBe(375);
        };
        await browseSignedIn(browser, await tokenOf('viewer'), asViewer, {
          url: server.url,
          viewport: { width: 375, height: 700 },
        });
        await page.goto(link);
        expect(await mainText(page)).toMatch(/amount is at least 0.*postgres:\/\/.*\/orders/s);
        await follow(page, 'Acknowledge', 'button');
        await page.getByLabel('Assignee').fill('<b>platform</b>');
        await follow(page, 'Assign', 'button');
        await follow(page, 'Mute', 'button');
        expect(await mainText(page)).toMatch(
          /Acknowledged.*Assigned to <b>platform<\/b>.*Muted until.*by a developer/s,
        );
        await follow(page, 'Unmute', 'button');

        await database.query('update orders set amount = 7 where amount < 0');
        await runNow(page, 'Compliant');
        await expect.poll(events, patiently).toEqual(['DATA_CONTRACT_BREACH', 'DATA_CONTRACT_RECOVERED']);
        await follow(page, 'Incidents');
        expect(await mainText(page)).toContain('No open incidents');
        await follow(page, 'Resolved');
        await follow(page, 'INC-1');
        expect(await mainText(page)).toContain('Passed: amount is at least 0');
      };
      await browseSignedIn(browser, await tokenOf('developer'), onCall, { url: server.url });
      const audit = (await admin.get('/api/v1/audit')).body.map(({ action }) => action);
      expect(audit).toEqual(
        expect.arrayContaining(['monitor.add', 'monitor.run', 'incident.acknowledge', 'incident.mute']),
      );
      expect(server.log()).not.toContain(config.password);
    } finally {
      await server.stop();
      await Promise.all([database.drop(), store?.drop()]);
    }
  },
);

test("the operator's monitor runs on its schedule, needs no grant, and follows a version published from afar", async () => {
  const { database, contract, config } = await shop();
  const cwd = folderWith({ 'orders.json': JSON.stringify(contract) });
  const clock = join(cwd, 'clock');
  const run = async (...args) => {
    const { code, stdout, stderr } = await troth(args, { cwd });
    expect([code, stderr]).toEqual([0, expect.any(String)]);
    return stdout;
  };
  await run('publish', 'orders.json');
  await run(
    'connection',
    'create',
    '--name',
    'shop',
    '--connector-type',
    'postgres',
    '--config',
    JSON.stringify(config),
  );
  await run('monitor', 'add', 'orders', '--server', 'prod', '--connection', 'shop', '--schedule', '0 * * * *');
  expect((await troth(['connection', 'delete', 'shop'], { cwd })).stderr).toContain('The monitor of orders on prod');
  const skipHours = (hours) => writeFileSync(clock, new Date(Date.now() + hours * 3_600_000).toISOString());
  skipHours(2);
  const server = await spawnServer(cwd, [], { TROTH_CLOCK_FILE: clock });
  try {
    const admin = server.asAdmin();
    const runs = async () =>
      (await admin.get('/validation-results')).body.map((each) => `${each.contract_version} ${each.overall_status}`);
    await expect.poll(runs, patiently).toEqual(['1.0.0 BREACH']);
    await admin.publish({ ...contract, version: '1.0.1' });
    await database.query('update orders set amount = 7');
    skipHours(3);
    await expect.poll(runs, patiently).toEqual(['1.0.1 COMPLIANT', '1.0.0 BREACH']);
    expect(await run('monitor', 'list')).toMatch(/orders +prod +shop +0 \* \* \* \* UTC +COMPLIANT/);
    expect(await run('incidents', 'list', '--all')).toMatch(/INC-1 +orders on prod +breach +resolved/);
    await run('monitor', 'remove', 'orders');
    expect((await admin.get('/api/monitors')).body).toEqual([]);
  } finally {
    await server.stop();
    await database.drop();
  }
});

import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair } from 'jose';
import Provider from 'oidc-provider';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { follow, mainText } from '../support/browser.ts';
import { selfSignedCertificate } from '../support/certificate.ts';
import { folderWith } from '../support/cli.ts';
import { odcs, runAt, spawnServer, testServer } from '../support/registry.ts';

const people = {
  // Long enough to need two cookies, as a token that lists many groups does.
  ann: { email: 'ann@example.org', tenant: 'default', role: ['developer', 'x'.repeat(3500)] },
  roleless: { email: 'roleless@example.org' },
};
const certificate = selfSignedCertificate(folderWith());
const [issuer, proxy] = [createTlsServer(certificate), createTlsServer(certificate)];
let [issuerUrl, publicUrl] = ['', ''];
let server: Awaited<ReturnType<typeof spawnServer>>;
let browser: Browser;

async function listening(on): Promise<number> {
  await once(on.listen(0, '127.0.0.1'), 'listening');
  return on.address().port;
}

/** A certified OpenID provider. Its sign-in page is ours, as its own loads a font from the web. */
async function startIssuer() {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const provider = new Provider(issuerUrl, {
    clients: [
      { client_id: 'dashboard', client_secret: 'a test: secret', redirect_uris: [`${publicUrl}/sign-in/callback`] },
    ],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ['test'] },
    ttl: { Interaction: 600, Grant: 600, Session: 600, AccessToken: 600, IdToken: 600 },
    claims: { email: ['email'], profile: ['tenant', 'role'] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  const answer = provider.callback();
  issuer.on('request', async (incoming, reply) => {
    if (!incoming.url.startsWith('/interaction/')) return answer(incoming, reply);
    if (incoming.method === 'GET') {
      const buttons = [...Object.keys(people), 'nobody'].map(
        (who) => `<button name="who" value="${who}">${who}</button>`,
      );
      return reply.setHeader('content-type', 'text/html').end(`<form method="post">${buttons.join('')}</form>`);
    }
    const accountId = new URLSearchParams(await text(incoming)).get('who');
    if (!people[accountId])
      return provider.interactionFinished(incoming, reply, { error: 'access_denied', error_description: 'Not staff' });
    const grant = new provider.Grant({ accountId, clientId: 'dashboard' });
    grant.addOIDCScope('openid email profile');
    await provider.interactionFinished(incoming, reply, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
}

beforeAll(async () => {
  issuerUrl = `https://localhost:${await listening(issuer)}`;
  publicUrl = `https://127.0.0.1:${await listening(proxy)}`;
  await startIssuer();
  server = await spawnServer(folderWith(), [], {
    NODE_EXTRA_CA_CERTS: certificate.path,
    TROTH_DASHBOARD_URL: publicUrl,
    TROTH_OIDC_ISSUER: issuerUrl,
    TROTH_OIDC_AUDIENCE: 'troth',
    TROTH_OIDC_CLIENT_ID: 'dashboard',
    TROTH_OIDC_CLIENT_SECRET: 'a test: secret',
  });
  // Like nginx by default, it passes on neither the host nor the scheme that the browser asked for.
  proxy.on('request', (incoming, reply) => {
    const { host: _, ...headers } = incoming.headers;
    const passed = request(server.url + incoming.url, { method: incoming.method, headers });
    incoming.pipe(passed).on('response', (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers)));
  });
  await server.asAdmin().publish(odcs('orders'));
  await server.asAdmin().record(runAt('orders', Date.now(), 'failed'));
  browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
}, 120_000);
afterAll(async () => {
  await browser?.close();
  for (const own of [issuer, proxy]) own.close().closeAllConnections();
  await server?.stop();
});

async function signIn(who: string, from = `${publicUrl}/ui/contracts/orders?server=prod`): Promise<Page> {
  const page = await (await browser.newContext({ baseURL: publicUrl, ignoreHTTPSErrors: true })).newPage();
  await page.goto(from);
  expect(new URL(page.url()).origin).toBe(issuerUrl);
  await follow(page, who, 'button');
  return page;
}

test('a visitor signs in at the issuer, comes back to the page, and signs out', async () => {
  const page = await signIn('ann');
  expect(page.url()).toBe(`${publicUrl}/ui/contracts/orders?server=prod`);
  expect(await page.locator('.account').innerText()).toMatch(/default\s+developer/);
  expect(await page.locator('details pre').textContent()).toContain(`${publicUrl}/api/contracts/orders/badge.svg`);
  const ours = async () => (await page.context().cookies()).filter(({ name }) => name.startsWith('troth_'));
  expect(await ours()).toMatchObject([0, 1].map(() => ({ secure: true, httpOnly: true, sameSite: 'Lax' })));

  // A token that lapses under an open form is renewed on the way.
  await page.goto('/ui/search');
  await page.context().addCookies((await ours()).map((cookie) => ({ ...cookie, value: 'lapsed' })));
  await page.getByRole('searchbox').fill('orders');
  await follow(page, 'Search', 'button');
  expect([page.url(), await page.locator('tbody .name').innerText()]).toEqual([
    `${publicUrl}/ui/search?q=orders`,
    'orders',
  ]);

  await follow(page, 'Sign out', 'button');
  expect([await ours(), await page.locator('h1').innerText()]).toEqual([[], 'Sign in']);
  await page.getByLabel('Access token').fill(server.asAdmin().token);
  await follow(page, 'Sign in', 'button');
  expect(await page.locator('.account').innerText()).toContain('admin');
  expect(server.log()).not.toMatch(/a test: secret|eyJ/);
});

test("a visit to the server's own address signs in at the public one", async () => {
  expect((await signIn('ann', `${server.url}/ui/breaches`)).url()).toBe(`${publicUrl}/ui/breaches`);
});

test('a refusal says why, and does not send the visitor round again', async () => {
  expect(await mainText(await signIn('nobody'))).toContain('did not sign you in: Not staff');
  expect(await mainText(await signIn('roleless'))).toContain('needs a tenant in "tenant" and a role in "role"');
});

test('an answer meant for another browser signs nobody in', async () => {
  const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();
  await page.goto(publicUrl);
  await page.context().clearCookies({ name: /^troth_/ });
  await follow(page, 'ann', 'button');
  expect(await mainText(page)).toContain('began in another browser');
});

test('when the issuer is down, a token still signs in', async () => {
  const down = createServer((_, reply) => reply.writeHead(503).end());
  const own = await testServer({
    TROTH_OIDC_ISSUER: `http://127.0.0.1:${await listening(down)}`,
    TROTH_OIDC_AUDIENCE: 'troth',
  });
  const page = await browser.newPage();
  await page.goto(own.url);
  expect(await page.getByRole('alert').innerText()).toContain('cannot be reached: its configuration answered 503');
  await page.goto(own.signInLink);
  expect(await page.locator('h1').innerText()).toBe('Overview');
  await page.close();
  down.close().closeAllConnections();
  await own.close();
});

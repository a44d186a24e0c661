import { afterAll, beforeAll, expect, test } from 'vitest';
import { Form } from '../../../src/server/dashboard/components/form.tsx';
import { pages } from '../../../src/server/dashboard/site.ts';
import { odcs, publication, testServer } from '../../support/registry.ts';

pages.push({
  path: '/ui/publish',
  section: 'Overview',
  render: async ({ caller, field }) => ({
    title: 'Publish',
    body: Form({ caller, action: 'publish', submit: 'Publish it', children: `typed: ${field('version')}` }),
  }),
  actions: {
    async publish({ api, field }) {
      await api.send('POST', '/contracts', publication(odcs(field('name'), field('version'))));
    },
  },
});

let server: Awaited<ReturnType<typeof testServer>>;
beforeAll(async () => {
  server = await testServer();
});
afterAll(() => server.close());

async function cookieOf(role: string, on = server) {
  const { token } = await on.as('default', role);
  const { headers } = await fetch(`${on.url}/sign-in?token=${token}`, { redirect: 'manual' });
  return headers.get('set-cookie').split(';')[0];
}
const post = (headers, fields = {}, path = '/ui/publish?tab=1') =>
  fetch(server.url + path, {
    method: 'POST',
    redirect: 'manual',
    headers,
    body: new URLSearchParams({ _action: 'publish', name: 'refused', version: '1.0.0', ...fields }),
  });
const isPublished = async (name: string) => (await (await server.as()).get(`/contracts/${name}`)).status === 200;

test("a developer's form takes effect and leads back to its page", async () => {
  const cookie = await cookieOf('developer');
  for (const [name, from] of Object.entries({ a: { 'sec-fetch-site': 'same-origin' }, b: { origin: server.url } })) {
    const reply = await post({ cookie, ...from }, { name });
    expect([reply.status, reply.headers.get('location')]).toEqual([303, '/ui/publish?tab=1']);
    expect(await isPublished(name)).toBe(true);
  }
});

test('a refusal shows on the page, with what was typed', async () => {
  const reply = await post({ cookie: await cookieOf('developer'), origin: server.url }, { name: ' ', version: '7' });
  expect(reply.status).toBe(422);
  expect(await reply.text()).toMatch(/role="alert">[^<]*name[\s\S]*typed: 7/);
});

test('posts from other sites, from viewers and from nobody change nothing', async () => {
  const [cookie, viewer] = [await cookieOf('admin'), await cookieOf('viewer')];
  for (const from of [
    {},
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': 'cross-site', origin: server.url },
  ]) {
    for (const path of [undefined, '/sign-in', '/sign-out'])
      expect((await post({ cookie, ...from }, {}, path)).status, JSON.stringify(from)).toBe(403);
  }
  const asViewer = await post({ cookie: viewer, origin: server.url });
  expect(asViewer.status).toBe(403);
  expect(await asViewer.text()).not.toContain('Publish it');
  expect((await post({ origin: server.url })).status).toBe(401);
  expect((await post({ cookie, origin: server.url }, { _action: 'constructor' })).status).toBe(422);
  expect(await isPublished('refused')).toBe(false);
});

test('two servers on one host keep a cookie each', async () => {
  const other = await testServer();
  const names = [await cookieOf('viewer'), await cookieOf('viewer', other)].map((cookie) => cookie.split('=')[0]);
  await other.close();
  expect(names[0]).not.toBe(names[1]);
});

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RegistryClient } from '../../src/registry/remote/client.ts';
import { deleteOldRuns } from '../../src/registry/retention.ts';
import { caller, columns, odcs, publication, runAt, testServer } from '../support/registry.ts';

const day = (index: number) => Date.UTC(2026, 0, index);
const akadResult = (fields = {}) => ({
  contract_name: 'trips',
  contract_version: '2.1.0',
  dataset_location: 'lake/trips.parquet',
  validated_at: '2026-07-01T04:00:00.123456+00:00',
  overall_status: 'BREACH',
  row_count: 40,
  clause_results: [
    {
      clause_type: 'volume.min_rows',
      clause_target: null,
      status: 'FAIL',
      expected: '>= 100',
      observed: '40',
      message: 'Too few',
    },
  ],
  ...fields,
});

/** The behaviour of the API, which is the same on every kind of store. */
export function apiSuite(environment: () => Record<string, string>) {
  let server: Awaited<ReturnType<typeof testServer>>;
  beforeAll(async () => {
    server = await testServer(environment());
  });
  afterAll(() => server.close());

  test('a wrong method, a day that does not exist and an endless interval are refused', async () => {
    const api = await server.newTenant();
    const wrong = await api.send('PUT', '/contracts', {});
    expect([wrong.status, wrong.headers.get('allow')]).toEqual([405, 'GET, POST']);
    expect((await api.record({ ...runAt('orders', 0), timestampStart: '2026-02-30T00:00:00Z' })).status).toBe(422);
    const customProperties = [{ property: 'expectedRunInterval', value: '999999999999d' }];
    expect((await api.publish(odcs('orders', '1.0.0', { customProperties }))).body.detail).toContain('at most 3650d');
  });

  describe('access', () => {
    async function operations(values: Record<string, unknown>) {
      const { paths } = (await caller(server.url).get('/openapi.json')).body;
      return Object.entries(paths).flatMap(([template, methods]) =>
        Object.entries(methods).map(([method, operation]) => ({
          template,
          method: method.toUpperCase(),
          role: operation['x-role'],
          body: operation.requestBody && {},
          path: `${template.replace(/\{(\w+)\}/g, (_, name) => values[template.includes('tokens') ? 'token' : name] ?? 'x')}?check=rows`,
        })),
      );
    }

    test('every documented route but /health refuses a missing, altered or revoked token', async () => {
      const admin = await server.newTenant();
      const revoked = (await admin.send('POST', '/api/tokens', { role: 'admin' })).body;
      expect((await caller(server.url, revoked.token).get('/api/me')).status).toBe(200);
      await admin.send('DELETE', `/api/tokens/${revoked.id}`);
      const [header, payload, signature] = admin.token.split('.');
      const claims = { ...JSON.parse(Buffer.from(payload, 'base64url')), tenant: 'default' };
      const altered = [header, Buffer.from(JSON.stringify(claims)).toString('base64url'), signature].join('.');
      const all = await operations({ id: 1 });
      expect(all.length).toBeGreaterThanOrEqual(20);
      for (const token of [undefined, altered, revoked.token]) {
        for (const { method, path, template, body } of all) {
          const { status } = await caller(server.url, token).send(method, path, body);
          expect([method, template, status]).toEqual([method, template, template === '/health' ? 200 : 401]);
        }
      }
    });

    test("on every documented route, another tenant's token sees nothing", async () => {
      const [owner, other] = [await server.newTenant(), await server.newTenant()];
      await owner.publish(odcs('hidden', '7.7.7'));
      const id = (
        await owner.record(
          runAt('hidden', day(1), 'failed', { diagnostics: { value: 424242 } }, { dataContractVersion: '7.7.7' }),
        )
      ).body.id;
      const token = (await owner.send('POST', '/api/tokens', { role: 'viewer', name: 'hidden' })).body.id;
      const ownData = new RegExp(`7\\.7\\.7|424242|"hidden"|>breach<|"${owner.slug}"`);
      const seenByOwner = [];
      for (const { method, path, template, body } of await operations({
        name: 'hidden',
        version: '7.7.7',
        id,
        token,
      })) {
        const theirs = await other.send(method, path, body);
        if (theirs.status < 400) expect(theirs.text, template).not.toMatch(ownData);
        else expect([404, 422], template).toContain(theirs.status);
        if (ownData.test((await owner.send(method, path, body)).text)) seenByOwner.push(template);
      }
      // The same requests do show the owner its data, so the walk above could have failed.
      expect(seenByOwner.length).toBeGreaterThanOrEqual(16);
      expect((await other.publish(odcs('hidden', '7.7.7', { properties: [] }))).status).toBe(201);
      expect((await owner.get('/contracts/hidden')).body.content).toEqual(odcs('hidden', '7.7.7'));
    });

    test('a role opens its own routes and no higher ones', async () => {
      const roles = ['viewer', 'developer', 'admin'];
      const { slug } = await server.newTenant();
      for (const held of roles) {
        const holder = await server.as(slug, held);
        for (const { method, path, template, body, role } of await operations({ id: 1 })) {
          if (method !== 'GET' && template.match(/^\/(contracts|validation|api\/t)/)) expect(role).not.toBe('viewer');
          const { status } = await holder.send(method, path, body);
          expect(status === 403, `${held} ${method} ${template}`).toBe(roles.indexOf(held) < roles.indexOf(role));
        }
      }
    });

    test("a badge's key opens that badge and nothing else", async () => {
      const owner = await server.newTenant();
      await Promise.all([owner.publish(odcs('a')), owner.publish(odcs('b'))]);
      const path = (await owner.get('/api/contracts/a/health')).body.badge_path;
      const anyone = caller(server.url);
      expect((await anyone.get(path)).text).toContain('>untested<');
      expect((await anyone.get(path.replace('/a/', '/b/'))).status).toBe(401);
      expect((await anyone.get(path.replace(owner.slug, 'default'))).status).toBe(401);
      expect((await anyone.get(path.replace('badge.svg', 'health'))).status).toBe(401);
    });

    test("a tenant's handle confines joins, subqueries, updates and deletes", async () => {
      const [a, b] = [await server.newTenant(), await server.newTenant()];
      for (const tenant of [a, b]) await tenant.record(runAt('shared', day(1)));
      const db = server.store.tenant(a.slug);
      const joined = db
        .selectFrom('contracts as c')
        .innerJoin('runs', 'runs.contract_name', 'c.name')
        .select('runs.tenant_id');
      expect(await joined.where((is) => is('c.name', '=', 'x').or('c.name', '=', 'shared')).execute()).toEqual([
        { tenant_id: a.slug },
      ]);
      const counted = db.selectNoFrom((inner) => inner.selectFrom('runs').select(inner.fn.countAll().as('n')).as('n'));
      expect(await counted.execute()).toEqual([{ n: 1 }]);
      expect((await db.updateTable('runs').set({ server: 'x' }).executeTakeFirst()).numUpdatedRows).toBe(1n);
      expect((await db.deleteFrom('runs').executeTakeFirst()).numDeletedRows).toBe(1n);
      expect((await b.get('/validation-results')).body).toMatchObject([{ server: null }]);
      await expect(
        db.insertInto('contracts').values({ tenant_id: b.slug, name: 'x', search_text: '' }).execute(),
      ).rejects.toThrow('names its tenant');
    });
  });

  describe('contracts', () => {
    test('a version never changes', async () => {
      const api = await server.newTenant();
      const first = await api.publish(odcs('orders'));
      expect([first.status, first.body]).toMatchObject([201, { name: 'orders', version: '1.0.0', is_current: true }]);
      const reordered = Object.fromEntries(Object.entries(odcs('orders')).reverse());
      expect(await api.publish(reordered)).toMatchObject({
        status: 200,
        body: { id: first.body.id, outcome: 'unchanged' },
      });
      expect(await api.publish(odcs('orders', '1.0.0', { tags: ['x'] }))).toMatchObject({
        status: 409,
        body: { code: 'version-exists' },
      });
    });

    test('of rival publishers of one version, one wins', async () => {
      const api = await server.newTenant();
      const replies = await Promise.all(
        [1, 2, 3, 4, 5].map((n) => api.publish(odcs('orders', '1.0.0', { tags: [`t${n}`] }))),
      );
      expect(replies.map((reply) => reply.status).sort()).toEqual([201, 409, 409, 409, 409]);
    });

    test('a breaking change needs a major version or force', async () => {
      const api = await server.newTenant();
      const narrower = (version: string) => odcs('orders', version, { properties: columns.slice(0, 1) });
      await api.publish(odcs('orders'));
      const refused = await api.publish(narrower('1.1.0'));
      expect([refused.status, refused.body.breaking_changes[0].path]).toEqual([409, 'schema.columns.email']);
      expect((await api.publish(narrower('0.9.0'))).body.is_current).toBe(false);
      expect((await api.publish(narrower('2.0.0'), { dry_run: true })).body.outcome).toBe('would-publish');
      expect((await api.get('/contracts/orders')).body.version).toBe('1.0.0');
      expect((await api.publish(narrower('2.0.0'))).body).toMatchObject({ forced: false, is_current: true });
      expect((await api.publish(narrower('1.1.0'), { force: true })).body).toMatchObject({
        forced: true,
        is_current: false,
      });
      expect((await api.get('/contracts/orders/versions')).body.map((own) => own.version)).toEqual([
        '1.1.0',
        '2.0.0',
        '0.9.0',
        '1.0.0',
      ]);
    });

    test('an invalid, mislabelled or secret-holding document is refused and leaves nothing', async () => {
      const api = await server.newTenant();
      const servers = [
        { server: 'db', type: 'postgres', host: 'db', port: 5432, database: 'x', schema: 'y', password: 'hunter22' },
      ];
      const secret = await api.publish(odcs('orders', '1.0.0', { servers }));
      expect([secret.status, secret.body.code, secret.text.includes('hunter22')]).toEqual([
        422,
        'literal-secret',
        false,
      ]);
      expect((await api.publish(odcs('orders'), { name: 'other' })).status).toBe(422);
      expect((await api.publish(odcs('orders'), { content: { any: 'thing' } })).status).toBe(422);
      expect((await api.get('/api/search')).body).toEqual([]);
    });

    test('names with slashes, spaces and percent signs come back, and search finds any letter case', async () => {
      const api = await server.newTenant();
      const name = 'urn:shop/Bestellungen 100%25 ü?#';
      await api.publish(odcs(name, '1.0.0', { tags: ['ÉTÉ'], team: { name: 'Finance' } }));
      await api.publish(odcs('plain'));
      expect((await new RegistryClient(server.url, { token: api.token }).getContract(name, '1.0.0')).id).toBe(name);
      const found = async (q: string) =>
        (await api.get(`/api/search?q=${encodeURIComponent(q)}`)).body.map((hit) => hit.name);
      expect(await Promise.all(['été FINANCE', 'EMAIL plai', '%', '_', 'column'].map(found))).toEqual([
        [name],
        ['plain'],
        [name],
        [],
        [],
      ]);
    });
  });

  describe('runs', () => {
    test("Akad's result comes back as it was posted, once, beside other tools' runs", async () => {
      const api = await server.newTenant();
      const posts = await Promise.all([1, 2, 3].map(() => api.send('POST', '/validation-results/', akadResult())));
      expect(new Set(posts.map((post) => `${post.status} ${post.body.id}`)).size).toBe(1);
      expect((await api.get(`/validation-results/${posts[0].body.id}`)).body).toMatchObject(
        akadResult({ validated_at: '2026-07-01T04:00:00.123Z' }),
      );
      const run = runAt('trips', '2026-07-02');
      const [first, again] = [await api.record(run), await api.record(run)];
      expect([first.status, again.body.id, first.headers.get('location-html')]).toEqual([
        200,
        first.body.id,
        `${server.url}/ui/runs/${first.body.id}`,
      ]);
      expect((await api.get(`/validation-results/${first.body.id}`)).body.run).toEqual(run);
      expect((await api.get('/validation-results/?contract_name=trips')).body.map((own) => own.overall_status)).toEqual(
        ['COMPLIANT', 'BREACH'],
      );
    });

    test('a run is compliant only if it says so and no check says otherwise', async () => {
      const api = await server.newTenant();
      const statusOf = async (result, checks) =>
        (await api.record({ dataContractId: 'a', timestampStart: '2026-01-01 10:00:00', result, checks })).body
          .overall_status;
      expect(await statusOf('passed', [{ type: 'x', result: 'failed' }])).toBe('BREACH');
      expect(await statusOf('unknown', [])).toBe('ERROR');
      expect(await statusOf(undefined, [{ type: 'x' }])).toBe('ERROR');
      expect(await statusOf('warning', [{ type: 'x', result: 'warning', reason: 'a\0b' }])).toBe('COMPLIANT');
      expect((await api.get('/validation-results')).body[0].validated_at).toBe('2026-01-01T10:00:00.000Z');
    });

    test("a password in another tool's message is not stored", async () => {
      const api = await server.newTenant();
      const message = 'Cannot reach postgresql://ann:hunter22@db/shop';
      const clause_results = [{ clause_type: 'x', status: 'ERROR', message }];
      const posts = [
        await api.send(
          'POST',
          '/validation-results',
          akadResult({ clause_results, error_message: message, dataset_location: message }),
        ),
        await api.record(
          runAt('a', 0, 'error', { reason: message }, { logs: [{ level: 'ERROR', message, timestamp: '' }] }),
        ),
      ];
      for (const { body } of posts)
        expect((await api.get(`/validation-results/${body.id}`)).text).toMatch(/^(?!.*hunter22).*ann:\*\*\*@db/);
    });

    test('pages hold every run once, also when times are equal', async () => {
      const api = await server.newTenant();
      const results = ['passed', 'failed', 'error'];
      const posts = await Promise.all(
        Array.from({ length: 45 }, (_, n) => api.record(runAt('a', day(n % 4), results[n % 3]))),
      );
      const wanted = posts
        .map(({ body: { incident_id: _, ...run } }) => run)
        .filter((run) => run.overall_status !== 'COMPLIANT');
      const seen = [];
      for (let query = '?status=BREACH&status=ERROR&limit=7'; query; ) {
        const page = await api.get(`/validation-results${query}`);
        seen.push(...page.body);
        query = /<(.*)>/.exec(page.headers.get('link') ?? '')?.[1];
      }
      expect(seen).toEqual(wanted.sort((a, b) => b.validated_at.localeCompare(a.validated_at) || b.id - a.id));
      expect((await api.get('/validation-results?cursor=nonsense')).status).toBe(422);
    });

    test('"failing since" and history follow the time of a run, not the order of arrival', async () => {
      const api = await server.newTenant();
      for (const [index, result] of [
        [4, 'error'],
        [1, 'passed'],
        [3, 'failed'],
        [2, 'passed'],
      ]) {
        await api.record(
          runAt('a', day(index), result, { diagnostics: { value: index } }, { server: index === 1 ? 'test' : 'live' }),
        );
      }
      await api.record(runAt('a', day(0), 'passed', { diagnostics: { value: 9 } }, { filters: { rows: 'id < 9' } }));
      expect((await api.get('/api/contracts/a/health')).body).toMatchObject({
        state: 'breach',
        failing_since: '2026-01-03T00:00:00.000Z',
      });
      const client = new RegistryClient(server.url, { token: api.token });
      expect((await client.history('a')('rows')).map((point) => point.value)).toEqual([1, 2, 3, 4]);
      expect((await client.history('a', { server: 'live' })('rows')).map((point) => point.value)).toEqual([2, 3, 4]);
      expect((await client.history('a', { filtered: true })('rows')).map((point) => point.value)).toEqual([9]);
      await api.record(runAt('a', '2999-01-01', 'passed', {}, { server: 'live' }));
      expect((await api.get('/api/contracts/a/health')).body.state).toBe('breach');
    });

    test('a pass on one server does not hide a breach on another, however long ago it was', async () => {
      const api = await server.newTenant();
      const record = (at, result, name) => api.record(runAt('a', at, result, {}, { server: name }));
      const health = async () => (await api.get('/api/contracts/a/health')).body;
      await record(day(1), 'passed', 'live');
      await record(day(2), 'failed', 'live');
      await record(day(3), 'passed', 'staging');
      await record(day(4), 'failed', 'live');
      await record(day(5), 'passed', 'staging');
      const failing = await health();
      expect(failing).toMatchObject({ state: 'breach', server: 'live', failing_since: '2026-01-02T00:00:00.000Z' });
      expect(failing.run_id).toBe(failing.recent[1].id);
      expect(await deleteOldRuns(server.store.tenant(api.slug), day(9))).toBe(3);
      expect((await api.get('/api/overview')).body.counts).toMatchObject({ breach: 1, compliant: 0 });
      await record('2026-03-02', 'passed', 'staging');
      expect((await health()).state).toBe('breach');
      await record('2026-03-02', 'passed', 'live');
      expect(await health()).toMatchObject({ state: 'compliant', failing_since: null });
    });

    test('a pass that left checks out does not end a breach', async () => {
      const api = await server.newTenant();
      const failed = runAt('a', day(1), 'failed');
      await api.record(failed);
      await api.record(runAt('a', day(2), 'passed', { key: 'other' }, { unselectedChecks: 1 }));
      await api.record(runAt('a', day(2), 'passed', {}, { metadataOnly: true }));
      const health = async () => (await api.get('/api/contracts/a/health')).body;
      expect(await health()).toMatchObject({ state: 'breach', failing_since: '2026-01-01T00:00:00.000Z' });
      await api.record(runAt('a', day(3)));
      expect((await health()).state).toBe('compliant');
    });

    test("retention deletes old runs but never a contract's last", async () => {
      const api = await server.newTenant();
      for (const [name, index] of [
        ['a', 1],
        ['a', 2],
        ['a', 9],
        ['a', 10],
        ['b', 1],
        ['b', 2],
      ])
        await api.record(runAt(name, day(index)));
      expect(await deleteOldRuns(server.store.tenant(api.slug), day(5))).toBe(3);
      expect((await api.get('/validation-results')).body.map((run) => run.contract_name)).toEqual(['a', 'a', 'b']);
    });
  });

  test('bad bodies get a 4xx that names the cause', async () => {
    const api = await server.newTenant();
    const refusal = async (body: unknown, headers = {}, path = '/validation-results') => {
      const reply = await api.send('POST', path, body, headers);
      expect(reply.headers.get('content-type')).toBe('application/problem+json');
      return `${reply.status} ${reply.body.detail}`;
    };
    expect(await refusal('['.repeat(1_000_000))).toMatch(/^400 .*100 levels/);
    expect(await refusal(`[${'0,'.repeat(2_000_000)}0]`)).toMatch(/^413 .*values/);
    expect(await refusal(akadResult({ clause_results: Array(60_000).fill({}) }))).toMatch(/^422 [^;]*50000 checks$/);
    expect(await refusal('{"a":')).toMatch(/^400 /);
    expect(await refusal(akadResult(), { 'content-type': 'text/plain' })).toMatch(/^415 /);
    expect(await refusal(akadResult({ validated_at: '2026-13-01T00:00:00Z' }))).toMatch(/^422 body.validated_at/);
    expect(await refusal(akadResult({ row_count: 1e30 }))).toMatch(/^422 body.row_count/);
    expect(await refusal(publication(odcs('x'.repeat(256))), {}, '/contracts')).toMatch(/^422 body.name/);
    expect(await refusal(`"${'x'.repeat(17 * 2 ** 20)}"`)).toMatch(/^413 /);
    expect((await api.get('/validation-results/99999999999999999999')).status).toBe(422);
  });

  return () => server;
}

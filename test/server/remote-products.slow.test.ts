import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connector } from '../products/kit.ts';
import { manual, mock, production } from '../scheduler/kit.ts';
import { folderWith } from '../support/cli.ts';

let server: Awaited<ReturnType<typeof production>>;
let acme: Awaited<ReturnType<typeof server.tenant>>;
const outside = folderWith({ 'ids.csv': 'id\n4711\n' });
const reading = (name: string, more = {}) => ({
  inputs: [connector(name, more)],
  sql: 'SELECT id::BIGINT AS id FROM raw',
  compute: manual,
});

beforeAll(async () => {
  server = await production('2026-05-01T12:00:00Z', {
    SERVER_ONLY: 'of-the-server',
    TROTH_TENANT_ACME__OWN: 'of-acme',
  });
  acme = await server.tenant('acme');
});
afterAll(() => server.close());

describe('the API', () => {
  test('keeps secrets out of replies, the store and the audit log, and repeats nothing under one key', async () => {
    const body = { name: 'shop', type: 'http', config: { base_url: 'http://127.0.0.1:1', token: 'very-secret-token' } };
    await acme.grant({ allow: ['127.0.0.1:1'] });
    const send = (sent = body) => acme.send('POST', '/api/v1/connections', sent, { 'idempotency-key': 'first' });
    const [created, repeated] = [await send(), await send()];
    expect(created).toMatchObject({ status: 201, body: { config: { token: '***' } } });
    expect([repeated.status, repeated.body, repeated.headers.get('idempotent-replayed')]).toEqual([
      201,
      created.body,
      'true',
    ]);
    expect((await send({ ...body, name: 'other' })).body.code).toBe('idempotency-key-reused');
    const again = await acme.send('POST', '/api/v1/connections', body);
    expect([again.status, again.headers.get('content-type')]).toEqual([409, 'application/problem+json']);
    for (const file of ['troth.db', 'troth.db-wal'])
      expect(readFileSync(join(server.settings.home, file), 'latin1')).not.toContain('very-secret');
    const audit = (await acme.get('/api/v1/audit')).body.filter(({ action }) => action.startsWith('connection'));
    expect(audit).toMatchObject([
      { action: 'connection.create', subject: 'shop', actor: expect.stringMatching(/^token:/) },
    ]);
  });

  test('pages its lists', async () => {
    for (const name of ['one', 'two']) {
      await acme.send('POST', '/api/tokens', { role: 'viewer', name });
      await acme.send('PUT', `/api/v1/readers/${name}`, { teams: ['team'] });
    }
    for (const list of ['/api/tokens', '/api/v1/readers']) {
      const cursor = (await acme.get(`${list}?limit=1`)).headers.get('x-next-cursor');
      expect((await acme.get(`${list}?cursor=${cursor}`)).text, list).toContain('"two"');
    }
    for (const name of ['a', 'b']) await acme.connect(name, 'file', { path: 'x.csv' });
    const first = await acme.get('/api/v1/connections?limit=1');
    const second = await acme.get(`/api/v1/connections?limit=1&cursor=${first.headers.get('x-next-cursor')}`);
    expect([...first.body, ...second.body]).toMatchObject([{ name: 'a', config: { path: 'x.csv' } }, { name: 'b' }]);
  });

  test('lets a viewer change nothing', async () => {
    const viewer = await server.as('acme', 'viewer');
    for (const path of [
      'connections',
      'deployments',
      'products/xx/runs',
      'products/xx/rollback',
      'dead-letters/1/replay',
    ]) {
      expect((await viewer.send('POST', `/api/v1/${path}`, {})).status).toBe(403);
    }
    for (const path of ['connections/a', 'dead-letters/1'])
      expect((await viewer.send('DELETE', `/api/v1/${path}`)).status).toBe(403);
    for (const path of ['connections', 'audit']) expect((await viewer.get(`/api/v1/${path}`)).status).toBe(403);
  });

  test("limits one tenant's rate and not another's", async () => {
    const busy = await server.tenant('busy');
    await busy.grant({ rateLimit: 2 });
    const replies = [
      await busy.get('/api/me'),
      await busy.get('/api/me'),
      await busy.get('/api/me'),
      await acme.get('/api/me'),
    ];
    expect(replies.map(({ status, headers }) => [status, headers.get('x-ratelimit-remaining')])).toEqual([
      [200, '1'],
      [200, '0'],
      [429, '0'],
      [200, null],
    ]);
    expect(Number(replies[2].headers.get('retry-after'))).toBeGreaterThan(0);
  });
});

describe('a tenant is kept from', () => {
  test('files outside its folder', async () => {
    mkdirSync(`${acme.dataFolder}-2`);
    writeFileSync(`${acme.dataFolder}-2/ids.csv`, 'id\n4711\n');
    for (const path of [
      join(outside, 'ids.csv'),
      '../acme-2/ids.csv',
      `file://${outside}/ids.csv`,
      's3://bucket/ids.csv',
      '~/ids.csv',
    ]) {
      expect((await acme.connect('out', 'file', { path })).body.code, path).toBe('path-not-allowed');
    }
    symlinkSync(join(outside, 'ids.csv'), join(acme.dataFolder, 'link.csv'));
    await acme.connect('link', 'file', { path: 'link.csv' });
    await acme.connect('root', 'file', { path: '.' });
    await acme.deploy({
      linked: reading('link'),
      climbing: reading('root', { ingestion_config: { path: '${UNSET:-..}/acme-2/ids.csv' } }),
      braced: reading('root', { ingestion_config: { path: '{..,x}/acme-2/ids.csv' } }),
    });
    for (const name of ['linked', 'climbing']) expect(await acme.run(name)).toMatchObject({ code: 'path-not-allowed' });
    expect(await acme.run('braced')).toMatchObject({ status: 'error' });
    const upload = await acme.send('POST', '/api/v1/deployments', {
      products: [{ folder: 'x', files: { 'logic/../../x.sql': '' } }],
    });
    expect(upload.body.code).toBe('request-invalid');
  });

  test('files, by way of SQL logic and rules', async () => {
    const file = `'${join(outside, 'ids.csv')}'`;
    const sql = `SELECT count(*) AS n FROM read_csv(${file})`;
    for (const spec of [
      { sql: `SELECT id FROM read_csv(${file})` },
      { sql: `SELECT id FROM ${file}` },
      { checks: [{ name: 'peek', type: 'custom_sql', sql, expect: 'n = 1' }] },
      {
        checks: [{ name: 'peek', type: 'custom_expression', config: { expression: `id IN (SELECT id FROM ${file})` } }],
      },
    ]) {
      const reply = await acme.tryDeploy({ peek: spec });
      expect(reply.body.code, reply.text).toBe('deploy-invalid');
      expect(reply.text).not.toContain('4711');
    }
    // With an input of unknown columns, the SQL is not bound until it runs.
    acme.write('own.csv', 'id\n1\n');
    await acme.connect('own', 'file', { path: 'own.csv' });
    const late = await acme.tryDeploy({
      late: { ...reading('own'), sql: `SELECT b.id FROM raw, read_csv(${file}) b` },
    });
    if (late.status === 201) expect(await acme.run('late')).toMatchObject({ status: 'error' });
    else expect(late.body.code).toBe('deploy-invalid');
  });

  test("private addresses that were not allowed, by a redirect too, and from the server's variables", async () => {
    const hidden = await mock((_, response) => response.end('[{"id": 4711}]'));
    const allowed = await mock((request, response) => {
      const host = /^\/away\/([^/?]+)/.exec(request.url)?.[1];
      if (host) response.writeHead(302, { location: `http://${host}:${hidden.port}/` });
      response.end('[{"id": 1}]');
    });
    await acme.grant({ allow: [allowed.host] });
    const login = { username: 'u', password: 'test-password', database: 'd' };
    for (const [type, config] of [
      ['http', { base_url: hidden.url }],
      ['http', { base_url: `http://localhost:${hidden.port}` }],
      ['s3', { bucket: 'b', endpoint: hidden.url, access_key_id: 'test-key', secret_access_key: 'test-secret' }],
      ['postgres', { host: '127.0.0.1', port: hidden.port, ...login }],
      ['postgres', { host: outside, ...login }],
      ['kafka', { brokers: [allowed.host, hidden.host] }],
    ] as const) {
      expect((await acme.connect('inner', type, config)).body.code, type).toBe('address-not-allowed');
    }
    expect((await acme.connect('inner', 's3', { bucket: 'b', endpoint: allowed.url })).body.detail).toContain(
      'needs its own access_key_id',
    );

    await acme.connect('api', 'http', { base_url: allowed.url });
    const from = (endpoint: string) => reading('api', { ingestion_config: { endpoint } });
    await acme.deploy({
      own: from('rows/${OWN}'),
      servers: from('rows/${SERVER_ONLY}'),
      'by-address': from('away/127.0.0.1'),
      'by-name': from('away/localhost'),
      inline: {
        ...reading(''),
        inputs: [{ id: 'raw', type: 'connector', connection: { type: 'http', base_url: hidden.url } }],
      },
    });
    expect(await acme.run('own')).toMatchObject({ status: 'published' });
    expect(await acme.run('servers')).toMatchObject({ reason: 'TROTH_TENANT_ACME__SERVER_ONLY is not set' });
    for (const name of ['by-address', 'by-name', 'inline'])
      expect(await acme.run(name), name).toMatchObject({ code: 'address-not-allowed' });
    expect(allowed.requests[0].url).toBe('/rows/of-acme');
    expect(hidden.requests).toEqual([]);
    for (const each of [hidden, allowed]) each.close();
  });

  test('running code unless it is trusted, and from more memory than it was granted', async () => {
    const coded = {
      coded: {
        files: { 'logic/transform.ts': 'export function transform() { return [{ id: 1 }]; }' },
        compute: manual,
      },
    };
    expect((await acme.tryDeploy(coded)).body.code).toBe('code-not-trusted');
    await acme.grant({ trusted: true });
    await acme.deploy(coded);
    expect(await acme.run('coded')).toMatchObject({ status: 'published' });
    await acme.grant({ trusted: false });
    expect(await acme.run('coded')).toMatchObject({ code: 'code-not-trusted' });
    expect((await acme.tryDeploy({ huge: { compute: { resources: { memory: '5Gi' } } } })).body.code).toBe(
      'quota-exceeded',
    );
  });
});

test("no run's record names a folder on the server", async () => {
  const zeta = await server.tenant('zeta');
  await zeta.grant({ trusted: true });
  zeta.write('in/twice.csv', 'id\n1\n1\n');
  zeta.write('in/cut.parquet', 'PAR1');
  zeta.write('in/one.csv', 'id\n1\n');
  const files = { absent: 'in/absent.csv', twice: 'in/twice.csv', cut: 'in/cut.parquet', blocked: 'in/one.csv' };
  for (const [name, path] of Object.entries(files)) await zeta.connect(name, 'file', { path });
  const code =
    "import { readFileSync } from 'node:fs';\nexport const transform = () => readFileSync(process.cwd() + '/x.txt');";
  const products = {
    thrown: { files: { 'logic/transform.ts': code }, compute: manual },
    ...Object.fromEntries(Object.keys(files).map((name) => [name, reading(name)])),
  };
  await zeta.deploy(products);
  mkdirSync(join(server.settings.home, 'lake/zeta'), { recursive: true });
  const reasons: Record<string, string> = {};
  for (const name of Object.keys(products)) {
    if (name === 'blocked') writeFileSync(join(server.settings.home, 'lake/zeta/shop'), '');
    const run = await zeta.run(name);
    reasons[name] = `${run.status}: ${run.reason}`;
    const replies = [`/api/v1/runs?product=${name}`, `/api/v1/products/${name}`].map(zeta.get);
    for (const text of [JSON.stringify(run), ...(await Promise.all(replies)).map((reply) => reply.text)])
      for (const folder of [tmpdir(), process.cwd()]) expect.soft(text).not.toContain(folder);
  }
  expect(reasons).toMatchObject({
    absent: expect.stringMatching(/^error: .* in\/absent\.csv/),
    twice: expect.stringMatching(/^failed/),
    cut: expect.stringMatching(/^error: .*not Parquet/),
    blocked: expect.stringMatching(/^error/),
    thrown: expect.stringMatching(/^error: .*…\/x\.txt/s),
  });
  const db = server.store.tenant('zeta');
  for (const table of ['product_runs', 'run_queue', 'runs'] as const)
    expect(JSON.stringify(await db.selectFrom(table).selectAll().execute()), table).not.toContain(tmpdir());
});

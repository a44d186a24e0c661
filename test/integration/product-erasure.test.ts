import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { Redis } from 'ioredis';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { pythonReaders } from '../../scripts/python-env.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { openObjectStore } from '../../src/storage/open-store.ts';
import { connector, id, Site, type Spec, upstream } from '../products/kit.ts';
import { eventually, manual, production } from '../scheduler/kit.ts';
import { cleanEnv, folderWith, projectRoot, troth, trothBin } from '../support/cli.ts';
import { createPostgresDatabase, servers, startServers, uniqueName } from '../support/servers.ts';

beforeAll(() => startServers('postgres', 'valkey', 'seaweedfs'));

const planted = 'zq-planted';
const person = (key: number, email: string, seen: number, day = '2026-05-01') => ({
  id: key,
  email,
  day,
  seen,
  tags: [{ label: `tag-of-${email}` }],
});
const lines = (...rows: object[]) => rows.map((row) => JSON.stringify(row)).join('\n');

const everyRow = `SELECT query_to_xml(format('TABLE %I.%I', schemaname, tablename), true, false, '')::text
  FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`;

const customers: Spec = {
  inputs: [
    connector('drop', {
      ingestion_strategy: 'incremental',
      ingestion_config: { primary_key: 'id', cursor_field: 'seen' },
    }),
  ],
  schema: [id, { name: 'email', type: 'string' }, { name: 'day', type: 'date' }],
  output: { partitioning: [{ field: 'day' }] },
  checks: [{ name: 'has-at', type: 'custom_expression', config: { expression: "email LIKE '%@%'" } }],
  endpoints: [
    { type: 'lookup', config: { history_mode: 'type_2', tracked_columns: ['email'], index_columns: ['email'] } },
    { type: 'realtime' },
  ],
  sql: 'SELECT id, email, day FROM raw',
  compute: manual,
};

/** The files that hold the value, raw or decoded. Another process reads them, since closing a file drops SQLite's locks. */
async function filesHolding(folder: string): Promise<string[]> {
  const found = spawnSync('grep', ['-rla', '--exclude-dir=data', planted, folder], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter(Boolean);
  const database = await DuckDb.open();
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((each) =>
    each.endsWith('.parquet'),
  )) {
    if (JSON.stringify(await database.rows(`FROM read_parquet('${join(folder, name)}')`)).includes(planted))
      found.push(name);
  }
  database.close();
  return found;
}

test.each(['SQLite and a folder', 'PostgreSQL, S3 and Valkey'])(
  'no copy holds an erased value, on %s',
  async (title) => {
    const { endpoint, region, accessKeyId, secretAccessKey } = servers.seaweedfs;
    const [database, bucket, slug] = [
      title.includes('S3') ? await createPostgresDatabase('erasure') : undefined,
      uniqueName('erasure'),
      uniqueName('t'),
    ];
    const s3 = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3' });
    if (database) await s3.fetch(`${endpoint}/${bucket}`, { method: 'PUT' });
    const server = await production('2026-05-03T12:00:00Z', {
      TROTH_SERVING_POLL_SECONDS: '0.1',
      ...(database && {
        DATABASE_URL: database.url,
        TROTH_LAKE: `s3://${bucket}/lake`,
        DATACONTRACT_S3_ENDPOINT_URL: endpoint,
        DATACONTRACT_S3_REGION: region,
        DATACONTRACT_S3_ACCESS_KEY_ID: accessKeyId,
        DATACONTRACT_S3_SECRET_ACCESS_KEY: secretAccessKey,
        TROTH_REDIS_URL: servers.valkey.url,
      }),
    });
    const redis = new Redis(servers.valkey.url);
    onTestFinished(async () => {
      redis.disconnect();
      await server.close();
      if (database) await Promise.all([database.drop(), s3.fetch(`${endpoint}/${bucket}`, { method: 'DELETE' })]);
    });
    const acme = await server.tenant(slug);
    const lookUp = async (query: string) => (await acme.get(`/api/v1/products/customers/${query}`)).text;
    async function load(name: string, status: string, ...rows: object[]) {
      acme.write(`drop/${name}.jsonl`, lines(...rows));
      expect(await acme.run('customers')).toMatchObject({ status });
      rmSync(join(acme.dataFolder, `drop/${name}.jsonl`));
    }
    acme.write('drop/.keep', '');
    await acme.connect('drop', 'file', { path: 'drop' });
    await acme.deploy({
      customers,
      totals: { inputs: [upstream('customers')], sql: 'SELECT count(*) AS id FROM customers' },
    });
    await load(
      'a',
      'published',
      person(1, `${planted}-old@example.com`, 1),
      person(2, 'bo-old@example.com', 1),
      person(3, 'cy@example.com', 1, '2026-05-02'),
    );
    await eventually(async () => expect(await lookUp('data?id=1')).toContain(planted));
    await load('b', 'published', person(1, `${planted}@example.com`, 2), person(2, 'bo@example.com', 2));
    await load('c', 'failed', person(1, `${planted}-typo`, 3));
    await eventually(async () => expect(await lookUp('history?id=2')).toContain('bo@example.com'));

    async function holders(): Promise<string[]> {
      const found = await filesHolding(server.settings.home);
      if (!database) return found;
      const [lake, copy] = [
        await openObjectStore(`s3://${bucket}/lake`, { options: {}, settings: server.settings, trusted: true }),
        folderWith(),
      ];
      const local = await openObjectStore(copy, { options: {}, settings: server.settings, trusted: true });
      for (const { key } of await lake.list()) await local.put(key, await lake.get(key));
      const cached = await Promise.all((await redis.keys(`${slug}:*`)).map((key) => redis.get(key)));
      const others = { dump: JSON.stringify(await database.query(everyRow)), cache: cached.join() };
      return [
        ...found,
        ...(await filesHolding(copy)),
        ...Object.keys(others).filter((name) => others[name].includes(planted)),
      ];
    }

    const request = { product: 'customers', where: `email = '${planted}@example.com'` };
    const plan = await acme.remote.perform('erase', { ...request, dryRun: true });
    expect(plan.copies.map(({ place, rows }) => `${place} ${rows > 0}`)).toEqual(
      [
        'the kept input raw',
        'rejected rows',
        'earlier table versions',
        'the current table',
        'the history of lookups',
      ].map((place) => `${place} true`),
    );
    await eventually(
      async () =>
        expect(await holders()).toEqual(
          expect.arrayContaining(
            database ? ['dump', 'cache'] : [expect.stringContaining('troth.db'), expect.stringContaining('v1.db')],
          ),
        ),
      170_000,
    );
    expect(
      (await (await server.as(slug, 'developer')).send('POST', '/api/v1/products/customers/erase', { where: 'true' }))
        .status,
    ).toBe(403);
    expect(await acme.remote.perform('erase', request)).toMatchObject({ downstream: ['totals@1'] });
    expect(await holders()).toEqual([]);

    await eventually(async () => expect(await lookUp('data?id=1')).not.toContain(planted));
    expect(await lookUp('history?id=2')).toContain('bo-old@example.com');
    await eventually(async () =>
      expect((await acme.send('POST', '/api/v1/query', { sql: 'FROM totals' })).body).toEqual([{ id: 2 }]),
    );
    expect((await acme.get('/api/v1/audit')).body.map(({ action }) => action)).toContain('product.erase');
    await load('d', 'published', person(4, 'di@example.com', 4));
    expect(
      (await acme.send('POST', '/api/v1/query', { sql: 'SELECT list(id ORDER BY id) AS ids FROM customers' })).body,
    ).toEqual([{ ids: [2, 3, 4] }]);
  },
);

test('an erasure asks first, refuses what is unclear, and is finished by a repeat after SIGKILL', async () => {
  const renaming = {
    ...customers,
    inputs: [connector('drop', { ingestion_strategy: 'incremental' })],
    endpoints: [],
    checks: [],
    sql: 'SELECT customer AS id, email, day FROM raw',
  };
  const site = new Site({ customers: renaming });
  site.write('drop/a.csv', `id,customer,email,day\n7,1,${planted},2026-05-01\n1,2,bo,2026-05-01\n`);
  await site.connect('drop', 'file', { path: join(site.folder, 'drop') });
  await site.deploy('customers');
  for (const _ of [1, 2]) await site.publish('customers');
  await expect(site.operate('erase', { product: 'customers', where: 'id = 1' })).rejects.toThrow(
    `the logic's "id" is not the input's`,
  );
  await expect(site.operate('erase', { product: 'customers', where: 'emial = 1' })).rejects.toThrow(
    'does not fit customers@1',
  );
  const command = ['erase', 'customers', '--where', 'id = 1', '--input', 'raw:customer = 1'];
  expect(await troth(command, { cwd: site.folder })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--yes'),
  });

  const [{ home }, saved] = [site.settings, folderWith()];
  cpSync(home, saved, { recursive: true });
  let kills = 0;
  for (let isKilled = true; isKilled; kills++) {
    rmSync(home, { recursive: true });
    cpSync(saved, home, { recursive: true });
    const preload = join(projectRoot, 'test/integration/fixtures/kill-at-step.cjs');
    const env = { ...cleanEnv, HOME: site.folder, TMPDIR: folderWith(), KILL_AT: String(8 + 3 * kills) };
    const run = spawnSync(process.execPath, ['--require', preload, trothBin, ...command, '--yes'], {
      cwd: site.folder,
      env,
    });
    isKilled = run.signal === 'SIGKILL';
    expect(isKilled || run.status === 0, String(run.stderr)).toBe(true);
    expect([[[1], [2]], [[2]]]).toContainEqual(await site.values('SELECT id FROM customers ORDER BY id'));
    if (isKilled)
      await site.operate('erase', { product: 'customers', where: 'id = 1', inputs: { raw: 'customer = 1' } });
    expect(await filesHolding(home)).toEqual([]);
  }
  expect(kills).toBeGreaterThan(4);
  // The library's threads can abort an ordinary exit.
  const script =
    'import os, sys, deltalake; print(deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table()["email"].to_pylist(), flush=True); os._exit(0)';
  expect(
    execFileSync(join(pythonReaders(), 'python'), ['-c', script, join(home, 'lake/default/shop/customers/v1')], {
      encoding: 'utf8',
    }),
  ).toBe("['bo']\n");
}, 600_000);

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { installOnce, pythonEnv, toolCache } from '../../scripts/python-env.ts';
import { server as postgres } from '../../scripts/servers/postgres.ts';
import { changeGrants } from '../../src/registry/access/grants.ts';
import { id } from '../products/kit.ts';
import { connect, stockedShop } from '../server/sql-port-kit.ts';
import { type Server, Shop } from '../serving/kit.ts';
import { selfSignedCertificate } from '../support/certificate.ts';
import { cleanEnv, folderWith } from '../support/cli.ts';
import { spawnServer, testServer } from '../support/registry.ts';

const fixtures = join(import.meta.dirname, 'fixtures/sql-port');
let server: Server;
let shop: Shop;
let token: string;

beforeAll(async () => {
  server = await testServer({}, { sqlPort: 0 });
  shop = await stockedShop(server);
  token = (await shop.as('viewer')).token;
});
afterAll(() => server.close());

async function run(command: string, args: string[], password = token) {
  const env = { ...cleanEnv, PGPASSWORD: password, PGGSSENCMODE: 'disable', LC_ALL: 'C.UTF-8' };
  return (await promisify(execFile)(command, args, { env, timeout: 170_000 })).stdout.trim();
}

const psql = (url: string, command: string, password?: string) =>
  run(join(postgres.install(), 'psql'), [url, '-XAtw', '-v', 'ON_ERROR_STOP=1', '-c', command], password);

test('psql queries, lists and describes', async () => {
  const ask = (command: string) => psql(server.sqlUrl, command);
  expect(await ask('SELECT port, sum(amount) FROM sales GROUP BY 1 ORDER BY 1; SELECT email IS NULL FROM staff')).toBe(
    'Mull|20.00\nOban|9.51\nt',
  );
  expect(await ask('\\dt')).toBe('public|sales|table|troth\npublic|staff|table|troth');
  expect(await ask('\\dt+ sal*')).toContain('One row for each sale.');
  expect(await ask('\\d sales')).toContain('amount|numeric(12,2)|||');
  expect(await ask('\\d+ public.sales')).toMatch(/^day\|date\|\|not null\|.*The till's day\.$/m);
  expect(await ask("\\copy (SELECT id, tags, '' AS note FROM sales ORDER BY id) to stdout csv header")).toBe(
    `id,tags,note\n${String.raw`1,"{""x"",""a \""b\"", c\\"",NULL}",""`}\n2,{},""\n3,,""`,
  );
  expect(await ask('COPY staff (id, email) TO STDOUT')).toBe('1\t\\N');
  expect(await ask('\\di')).toContain('sales_pkey');
  expect([await ask('\\dn'), await ask('\\l')]).toEqual(['public|troth', expect.stringMatching(/^troth\|troth\|UTF8/)]);
});

test.each(['psycopg', 'asyncpg', 'sqlalchemy'])('%s reads the port', async (client) => {
  const bin = pythonEnv('sql-clients', ['psycopg[binary]', 'psycopg2-binary', 'asyncpg', 'sqlalchemy', 'pandas']);
  expect(await run(join(bin, 'python'), [join(fixtures, 'clients.py'), client, server.sqlUrl])).toBe('ok');
});

test("the JDBC driver's metadata calls and prepared statements work", async () => {
  const folder = join(toolCache, 'pgjdbc-42.7.7');
  installOnce(
    folder,
    'mvn -q -B dependency:copy -Dartifact=org.postgresql:postgresql:42.7.7 -DoutputDirectory="$0" >&2',
  );
  const java = [
    '-XX:TieredStopAtLevel=1',
    '-Duser.timezone=America/New_York',
    '-cp',
    join(folder, '*'),
    join(fixtures, 'Metadata.java'),
  ];
  const printed = await run('java', [...java, `jdbc:${server.sqlUrl.replace('troth@', '')}`, token]);
  const rows = '1 10.01 2026-05-01 0.5; 2 20.00 2026-05-01 1.5';
  expect(printed.split('\n')).toEqual([
    'catalogs: troth',
    'schemas: information_schema; pg_catalog; public',
    'tables: sales TABLE; staff TABLE',
    'remarks: One row for each sale.',
    'columns: id int8 NO; day date NO; port text YES; amount numeric YES; weight float8 YES; paid bool YES; ' +
      'sold_at timestamptz YES; receipt uuid YES; extra json YES; tags _text YES; counts json YES',
    'decimal: 12 2',
    'key: id 1 sales_pkey',
    'indexes: sales_pkey id',
    'row identifier: id',
    ...['imported:', 'exported:', 'procedures:', 'functions:', 'own types:', 'privileges:'],
    'types: true true',
    'session: public 2 true',
    `run 1: ${rows}`,
    `run 7: ${rows}`,
  ]);
});

test('an open connection follows new majors, hides masked partitions and counts towards the rate limit', async () => {
  const own = await Shop.open(server);
  const open = { classification: 'internal' };
  const visits = (version: string, column: string) => ({
    metadata: { version, classification: 'confidential' },
    schema: [
      { ...id, ...open },
      { name: 'day', type: 'date', classification: 'pii' },
      { name: column, type: 'integer', deprecated: true, deprecated_message: 'It will go.', ...open },
    ],
    output: { partitioning: [{ field: 'day' }] },
    sql: `SELECT 1 AS id, DATE '{{ partition_key }}' AS day, 5 AS ${column}`,
    compute: { schedule: { type: 'manual' } },
  });
  await own.put('visits', visits('1.0.0', 'minutes')).deploy('visits');
  await own.publish('visits', { partition: '2021-03-04' });
  const client = await connect(server, (await own.as('viewer')).token);
  const notices = [];
  client.on('notice', ({ message }) => notices.push(message));
  const lastColumns = async () =>
    (
      await client.values(
        'SELECT table_name, column_name FROM information_schema.columns WHERE ordinal_position = 3 ORDER BY 1',
      )
    ).join(' ');

  const admin = await connect(server, own.admin.token);
  for (const [asker, hidden] of [
    [client, /2021|\.parquet/],
    [admin, /\.parquet/],
  ] as const) {
    for (const sql of ['EXPLAIN ANALYZE FROM visits', 'EXPLAIN PIVOT visits ON day USING sum(minutes)']) {
      const plan = (await asker.values(sql)).join('\n');
      expect([plan.includes('HASH_JOIN'), hidden.test(plan)], plan).toEqual([true, false]);
    }
  }

  await own.put('visits', visits('2.0.0', 'hours')).deploy('visits');
  expect(await lastColumns()).toBe('visits,minutes visits_v1,minutes visits_v2,hours');
  await own.publish('visits', { partition: '2021-03-04' });
  expect(await lastColumns()).toBe('visits,hours visits_v1,minutes visits_v2,hours');
  expect(await client.values('SELECT hours, old.id FROM visits, visits_v1 old')).toEqual([['5', '1']]);
  expect(notices.at(-1)).toMatch(/^visits@1 retires on /);

  await changeGrants(server.store, own.tenant, { rateLimit: 1 }, 'test');
  await expect
    .poll(() => client.query('SELECT 1').catch(({ code }) => code), { timeout: 60_000, interval: 500 })
    .toBe('53400');
  expect((await own.sql('SELECT 1')).status).toBe(429);
});

test('troth serve prints the address, and with a certificate takes only TLS', async () => {
  const folder = folderWith();
  const { path, keyPath, cert } = selfSignedCertificate(folder);
  const settings = {
    TROTH_SQL_TLS_CERT_FILE: path,
    TROTH_SQL_TLS_KEY_FILE: keyPath,
    TROTH_SQL_CONNECTIONS: '1',
    TROTH_QUERY_SECONDS: '5',
  };
  const own = await spawnServer(folder, ['--sql-port', '0'], settings);
  try {
    const password = own.asAdmin().token;
    expect(await psql(`${own.sqlUrl}&sslrootcert=${path}`, 'SHOW server_encoding', password)).toBe('UTF8');
    await expect(psql(own.sqlUrl.replace('verify-full', 'disable'), 'SELECT 1', password)).rejects.toThrow(
      'This port needs TLS',
    );
    const ssl = { ca: cert };
    const client = await connect(own, password, { ssl });
    await expect(connect(own, password, { ssl })).rejects.toMatchObject({ code: '53300' });
    const endless = 'SELECT sum(hash(range)) FROM range(1000000000000)';
    await expect(client.query(endless)).rejects.toThrow('past the limit of 5 s');
    await expect(client.query(`SET statement_timeout = '200ms'; ${endless}`)).rejects.toThrow('statement timeout');
  } finally {
    // An open connection does not hold the server up.
    expect(await own.stop()).toBe(0);
  }
});

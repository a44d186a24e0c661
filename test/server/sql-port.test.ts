import { once } from 'node:events';
import { connect as openSocket } from 'node:net';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { columnTypeOf } from '../../src/products/query/postgres/types.ts';
import { fromBinary, toBinary } from '../../src/server/sql-port/binary-format.ts';
import { tlsFor } from '../../src/server/sql-port/tls.ts';
import { id } from '../products/kit.ts';
import { type Server, Shop } from '../serving/kit.ts';
import { testServer } from '../support/registry.ts';
import { connect, stockedShop } from './sql-port-kit.ts';

let server: Server;
let shop: Shop;
let viewer: Awaited<ReturnType<Shop['as']>>;
let client: Awaited<ReturnType<typeof connect>>;

beforeAll(async () => {
  server = await testServer({ TROTH_QUERY_ROWS: '50000' }, { sqlPort: 0 });
  shop = await stockedShop(server);
  viewer = await shop.as('viewer');
  client = await connect(server, viewer.token);
}, 60_000);
afterAll(() => server.close());

const stateOf = (work: Promise<unknown>) =>
  work.then(
    () => 'no error',
    (error) => error.code,
  );

test('values arrive with their types, whole and in order', async () => {
  expect((await client.query('SELECT * EXCLUDE (day) FROM public.sales WHERE id = 1')).rows).toEqual([
    {
      id: '1',
      port: 'Oban',
      amount: '10.01',
      weight: 0.5,
      paid: true,
      sold_at: new Date('2026-05-01T23:30:00.250Z'),
      receipt: '6f1c2a34-0000-4000-8000-00000000000a',
      extra: { a: 1 },
      tags: ['x', 'a "b", c\\', null],
      counts: { k: 1 },
    },
  ]);
  const edges = await client.query({
    text: "SELECT count(*), count(*), '' AS Empty, NULL, 'é😀', -'inf'::float8, 0.5::decimal(1,1), 1.23456::numeric, 0.1::float + 1e-9, '\\x00'::blob",
    rowMode: 'array',
  });
  expect(edges.fields.slice(0, 3).map(({ name }) => name)).toEqual(['count', 'count', 'empty']);
  expect(edges.rows).toEqual([
    ['1', '1', '', null, 'é😀', -Infinity, '0.5', '1.2345600000', 0.100000001, Buffer.from([0])],
  ]);
  const many = await client.query({
    text: "SELECT range::int AS n, repeat('x', n % 50) FROM range(50000) ORDER BY n DESC",
    rows: 7001,
  });
  expect(many.rows.map(({ n }) => n).join()).toBe(Array.from({ length: 50_000 }, (_, n) => 49_999 - n).join());
  expect(await stateOf(client.query('FROM range(50001)'))).toBe('54000');
});

test('parameters are values, and keep their digits', async () => {
  const text = "'); SELECT 1; -- $2 \\ /*";
  expect(await client.values("SELECT $1, '$1', $$ $1 $$ /* $3 /* $4 */ */, 1-$2", [text, -1])).toEqual([
    [text, '$1', ' $1 ', 2],
  ]);
  const ids = async (where: string, ...values: unknown[]) =>
    (await client.values(`SELECT id FROM sales WHERE ${where} ORDER BY id`, values)).join();
  expect(await ids('amount > $1 AND day = $2', '10.005', '2026-05-01')).toBe('1,2');
  expect(await ids("amount > '10.005' AND id NOT IN ('0.9', 2) AND port <> '1.5'")).toBe('1');
  expect(await ids('id > $1', 1.5)).toBe('2,3');
  expect(await ids('id = ANY($1) AND port <> ALL($2)', [2, 3], ['Mull', "it's"])).toBe('3');
  const named = await shop.sql('SELECT id FROM sales WHERE amount > $least AND port = ANY($ports) AND day < $day', {
    parameters: { least: '10.005', ports: ['Oban'], day: '2026-05-02' },
  });
  expect(named.body).toEqual([{ id: 1 }]);
  expect((await shop.sql('SELECT $1 AS a, $2 AS b', { parameters: [text, null] })).body).toEqual([
    { a: text, b: null },
  ]);
  expect((await shop.sql('SELECT $2', { parameters: [1] })).body.detail).toBe('There is no value for the parameter $2');
});

test('SHOW TABLES, DESCRIBE, EXPLAIN, PIVOT and the catalogs answer on the port and over HTTP', async () => {
  for (const ask of [client.values, async (sql: string) => (await shop.sql(sql, {}, viewer)).body.map(Object.values)]) {
    expect((await ask('SHOW TABLES')).map(([name]) => name)).toEqual(['sales', 'staff']);
    expect((await ask('DESCRIBE staff')).map((row) => row.slice(0, 5))).toEqual([
      ['id', 'BIGINT', 'NO', 'PRI', false],
      ['team', 'VARCHAR', 'YES', null, false],
      ['email', 'VARCHAR', 'YES', null, true],
    ]);
    expect(await ask('DESCRIBE SELECT amount AS a FROM sales;')).toMatchObject([{ 0: 'a', 1: 'DECIMAL(12,2)' }]);
    const plan = (await ask('EXPLAIN ANALYZE SELECT port, sum(amount) FROM sales GROUP BY port')).join('\n');
    expect(plan).toMatch(/GROUP_BY.*actual rows=2/);
    expect(plan).not.toMatch(/\.parquet/);
    expect(await ask('PIVOT sales ON port USING count(*)::int GROUP BY paid ORDER BY paid')).toEqual([
      [false, 1, 0],
      [true, 0, 1],
      [null, 0, 1],
    ]);
    expect(
      await ask(
        "SELECT table_name, data_type, numeric_scale FROM information_schema.columns WHERE column_name = 'amount'",
      ),
    ).toEqual([['sales', 'numeric', 2]]);
  }
});

test('a masked column, a closed product and another tenant show nothing', async () => {
  const notices = [];
  const reader = await connect(server, viewer.token);
  reader.on('notice', ({ message }) => notices.push(message));
  const admin = await connect(server, shop.admin.token);
  for (const sql of [
    'FROM public.staff',
    'PIVOT staff ON email USING count(*)',
    'SUMMARIZE staff',
    'SELECT email::int FROM staff',
  ]) {
    const seenBy = async (asker) => JSON.stringify(await asker.query(sql).catch(({ message }) => message));
    expect(
      [await seenBy(admin), await seenBy(reader)].map((seen) => seen.includes('planted')),
      sql,
    ).toEqual([true, false]);
  }
  expect(notices).toEqual(['Masked for this token: staff.email']);
  expect(await stateOf(reader.query('DESCRIBE secrets'))).toBe('42501');
  for (const sql of [
    "PIVOT read_text('x') ON content",
    "EXPLAIN FROM read_text('x')",
    'EXPLAIN ANALYZE DELETE FROM sales',
    'PIVOT sales ON port || pg_catalog.json_serialize_plan(port)',
    'FROM system.pg_settings',
  ]) {
    await expect(reader.query(sql), sql).rejects.toThrow('The query was not run');
  }

  const other = await Shop.open(server);
  other.put('fleet', { schema: [id], compute: { schedule: { type: 'manual' } } });
  await other.deploy('fleet');
  const stranger = await connect(server, other.admin.token, { user: shop.tenant, database: shop.tenant });
  expect(await stranger.values("SELECT relname FROM pg_class WHERE relkind = 'r'")).toEqual([['fleet']]);
  expect(await stateOf(stranger.query(`FROM "${shop.tenant}".public.sales`))).toBe('42P01');
  expect(await stateOf(stranger.query(`SET ROLE "${shop.tenant}"`))).toBe('42501');

  await server.store.tenant(other.tenant).updateTable('tokens').set({ revoked_at: Date.now() }).execute();
  await expect(stranger.query('SHOW TABLES')).rejects.toMatchObject({ code: '28P01', severity: 'FATAL' });
  expect(await stateOf(connect(server, 'no token'))).toBe('28P01');
});

test('transactions, cursors and settings behave as drivers expect', async () => {
  const own = await connect(server, viewer.token, { options: '-c timezone=Asia/Tokyo' });
  const dayOfSale = "SELECT to_char(sold_at, 'YYYY-MM-DD HH24') FROM sales WHERE id = 1";
  expect(await own.values(dayOfSale)).toEqual([['2026-05-02 08']]);
  await own.query("BEGIN; SET TIME ZONE 'UTC'; DECLARE ids CURSOR FOR SELECT id FROM sales ORDER BY id; SAVEPOINT a");
  expect(await own.values('FETCH 2 FROM ids')).toEqual([['1'], ['2']]);
  expect([await stateOf(own.query('SELECT nope FROM sales')), await stateOf(own.query('SHOW timezone'))]).toEqual([
    '42703',
    '25P02',
  ]);
  await own.query('ROLLBACK TO a');
  expect([await own.values('FETCH ALL FROM ids'), await own.values('SHOW TIME ZONE')]).toEqual([[['3']], [['UTC']]]);
  await own.query('ROLLBACK');
  expect([await own.values('SHOW timezone'), await stateOf(own.query('FETCH ids'))]).toEqual([
    [['Asia/Tokyo']],
    '34000',
  ]);
  const refused = {
    'DELETE FROM sales': '25006',
    "SELECT 'a": '42601',
    "SET timezone = 'Mars'": '22023',
    'SET troth.asof = 1': '42704',
  };
  for (const [sql, state] of Object.entries(refused)) expect(await stateOf(own.query(sql)), sql).toBe(state);
  await expect(own.query('SET troth.as_of = 7; FROM sales')).rejects.toThrow(/version 7/);
});

test('what is not the protocol is refused, and a public address needs TLS', async () => {
  const socket = openSocket(Number(new URL(server.sqlUrl).port), '127.0.0.1');
  socket.write('GET / HTTP/1.1\r\n\r\n');
  expect(String(await once(socket, 'data'))).toContain('08P01');
  socket.destroy();
  await expect(tlsFor(server.settings, '0.0.0.0')).rejects.toThrow('the SQL port needs TLS');
});

test('numbers and times survive the binary format', () => {
  const decimals = fc.stringMatching(/^-?[1-9]\d{0,20}(\.\d{1,12})?$|^0(\.0{0,9}\d{1,5})?$/);
  const times = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
  const roundTrip = (text: string, type: string) => fromBinary(toBinary(text, columnTypeOf(type)), columnTypeOf(type));
  fc.assert(
    fc.property(decimals, times, (decimal, time) => {
      const text = time.toISOString().replace('T', ' ').replace('Z', '007+00');
      expect([roundTrip(decimal, 'DECIMAL'), roundTrip(text, 'TIMESTAMP WITH TIME ZONE')]).toEqual([decimal, text]);
    }),
    { seed: 1 },
  );
});

import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { ProductClient } from '../../src/index.ts';
import { connector, id } from '../products/kit.ts';
import { testServer } from '../support/registry.ts';
import { lookup, type Server, Shop, text } from './kit.ts';
import { lookupSuite, soon } from './lookup-suite.ts';

let server: Server;
beforeAll(async () => {
  server = await testServer({ TROTH_QUERY_ROWS: '50', TROTH_QUERY_MEMORY_MB: '128' });
});
afterAll(() => server.close());

describe('on SQLite', () => lookupSuite(() => server));

describe('a product with every endpoint', () => {
  let shop: Shop;
  beforeAll(async () => {
    shop = await Shop.open(server);
    await shop.offer('sales', {
      schema: [
        id,
        text('till'),
        { name: 'at_time', type: 'timestamp' },
        { name: 'amount', type: 'decimal(10,2)', role: 'measure' },
      ],
      compute: { schedule: { type: 'manual', timezone: 'Europe/Berlin' } },
      endpoints: [
        lookup({ index_columns: ['till'] }),
        { type: 'timeseries' },
        { type: 'realtime', config: { key_template: 'till:{till}', include_columns: ['id', 'amount'] } },
      ],
    });
    await shop.stock('sales', 'id,till,at_time,amount\n1,a,2026-03-28T22:30:00Z,1.00\n');
    await shop.stock(
      'sales',
      'id,till,at_time,amount\n1,a,2026-03-28T22:30:00Z,1.10\n2,a,2026-03-28T23:30:00Z,2.20\n3,b/1,2026-03-29T21:59:00Z,3.30\n4,b/1,2026-03-29T22:00:00Z,4.40\n',
    );
  });

  test('SQL gives JSON, CSV and Parquet, of any version', async () => {
    const sql = 'SELECT sum(amount) AS total FROM sales';
    expect((await shop.sql(sql)).text).toBe('[{"total":11.00}]\n');
    expect((await shop.sql(sql, { format: 'csv', as_of: 0 })).text).toBe('total\n1.00\n');
    expect((await shop.sql('FROM sales WHERE false')).body).toEqual([]);
    const reply = await fetch(`${server.url}/api/v1/query`, {
      method: 'POST',
      headers: { authorization: `Bearer ${shop.admin.token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ sql, format: 'parquet' }),
    });
    const path = join(shop.folder, 'answer.parquet');
    writeFileSync(path, Buffer.from(await reply.arrayBuffer()));
    const database = await DuckDb.open();
    expect(await database.rows(`FROM '${path}'`)).toEqual([{ total: '11.00' }]);
    database.close();
  });

  test('SQL is refused when it writes, gives too much, needs too much memory or runs too long', async () => {
    expect((await shop.sql('DROP VIEW sales')).status).toBe(422);
    expect((await shop.sql('FROM range(50)')).body).toHaveLength(50);
    expect((await shop.sql('FROM range(51)')).body.code).toBe('result-too-large');
    const missing = await shop.sql('FROM sales', { as_of: 9 });
    expect(missing.body.detail).toContain('no version 9');
    const settings = await shop.sql("SELECT current_setting('allowed_paths') FROM sales");
    expect(missing.text + settings.text).not.toContain(server.settings.home);
    expect((await shop.sql('FROM sales', { rejected: true }, await shop.as('viewer'))).status).toBe(403);
    expect((await shop.sql('SELECT len(repeat(md5(random()::VARCHAR), 100000000)) FROM range(8)')).status).toBe(422);
    const hasty = await testServer({ TROTH_QUERY_SECONDS: '0.3' });
    const endless = await (await hasty.as()).send('POST', '/api/v1/query', {
      sql: 'SELECT sum(hash(range)) FROM range(10000000000000)',
    });
    await hasty.close();
    expect(endless.body.code).toBe('query-stopped');
  });

  test('a refusal does not say where the lake is', async () => {
    const rollback = await shop.admin.send('POST', '/api/v1/products/sales/rollback', { to: '99' });
    for (const { body } of [rollback, await shop.sql('FROM sales', { as_of: 99 })]) {
      expect(body.detail).toContain('The Delta table shop/sales/v1 has no version 99');
    }
  });

  test('SQL that the engine would cut short, or that nests too deeply, is refused', async () => {
    for (const sql of ['SELECT 1\0 WHERE false', `SELECT ${'1 + '.repeat(900)}1`]) {
      expect((await shop.sql(sql)).body.code).toBe('query-refused');
    }
  });

  test("buckets follow the schedule's time zone across a change of clocks", async () => {
    expect(await shop.rows('sales/timeseries?bucket=day')).toEqual([
      { _bucket: '2026-03-27T23:00:00Z', _rows: 1, amount: 1.1 },
      { _bucket: '2026-03-28T23:00:00Z', _rows: 2, amount: 5.5 },
      { _bucket: '2026-03-29T22:00:00Z', _rows: 1, amount: 4.4 },
    ]);
    expect(await shop.rows('sales/timeseries?from=2026-03-29&to=2026-03-30')).toMatchObject([{ id: 2 }, { id: 3 }]);
    expect(await shop.rows('sales/timeseries?bucket=1y&group_by=till&aggregate=max&till=a')).toMatchObject([
      { till: 'a', amount: 2.2 },
    ]);
    expect(await shop.rows('sales/timeseries?bucket=15m&last=1')).toMatchObject([{ _bucket: '2026-03-29T22:00:00Z' }]);
    for (const query of [
      'bucket=0h',
      'bucket=day&measures=till',
      'from=2026-02-30',
      'amount=1)OR(1=1',
      'tll=a',
      'group_by=till',
    ]) {
      expect((await shop.get(`sales/timeseries?${query}`)).status, query).toBe(422);
    }
  });

  test('the client reads each endpoint', async () => {
    const client = new ProductClient(server.url, { token: shop.admin.token });
    const sales = client.product<{ id: number; till: string; amount: number }>('sales@1');
    await soon(async () => expect(await sales.get({ id: 3 })).toMatchObject({ till: 'b/1', amount: 3.3 }));
    expect(await sales.get({ id: 9 })).toBeUndefined();
    await expect(sales.get({ till: 'a' })).rejects.toThrow('More than one');
    await expect(sales.get({ id: undefined })).rejects.toThrow('has no value');
    expect(await sales.lookup({ till: ['a', 'b/1'] })).toHaveLength(4);
    expect(await sales.realtime('till:b/1')).toEqual({ id: 4, amount: 4.4 });
    expect(await sales.realtime('till:c')).toBeUndefined();
    expect(await sales.timeseries({ bucket: 'month', from: new Date('2026-03-29T22:00:00Z') })).toMatchObject([
      { amount: 4.4 },
    ]);
    expect(await client.query('SELECT 9007199254740993 AS n FROM sales', { asOf: 0 })).toEqual([
      { n: 9007199254740993n },
    ]);
    await expect(client.product('sale').lookup()).rejects.toMatchObject({ code: 'product-not-found' });
  });
});

test('classification masks columns on every route', async () => {
  const shop = await Shop.open(server);
  const open = { classification: 'internal' };
  await shop.offer('staff', {
    metadata: { classification: 'restricted' },
    product: { access: { teams: ['payroll'] } },
    schema: [
      { ...id, ...open },
      { name: 'day', type: 'date', ...open },
      text('email', { classification: 'pii' }),
      { name: 'salary', type: 'integer', role: 'measure', classification: 'sensitive' },
    ],
    endpoints: [
      lookup({ index_columns: ['email'], history_mode: 'type_2', tracked_columns: ['email'] }),
      { type: 'realtime' },
      { type: 'timeseries' },
    ],
  });
  await shop.offer('secrets', { metadata: { classification: 'confidential' }, endpoints: [lookup()] });
  await shop.stock('staff', 'id,day,email,salary\n1,2026-05-01,old@example.org,77777\n');
  await shop.stock('staff', 'id,day,email,salary\n1,2026-05-01,new@example.org,77777\n');
  await shop.stock('secrets', 'id\n1\n');
  const viewer = await shop.as('viewer', 'reports');
  const sees = async (as = viewer) => {
    const paths = ['data', 'history?id=1', 'realtime/1', 'timeseries', 'timeseries?bucket=day'];
    const replies = await Promise.all([
      ...paths.map((path) => shop.get(`staff/${path}`, as)),
      shop.sql('SELECT staff::VARCHAR FROM staff', {}, as),
      shop.sql('FROM staff_v1', { as_of: 0, format: 'csv' }, as),
    ]);
    expect(replies.map(({ status }) => status)).toEqual(Array(7).fill(200));
    return [/example\.org/, /77777/].map((value) => replies.filter(({ text }) => value.test(text)).length);
  };
  expect(await sees()).toEqual([0, 0]);
  expect((await shop.get('staff/data', viewer)).body.meta.masked).toEqual(['email', 'salary']);
  const probe = await shop.sql('SELECT count(*) AS n FROM staff WHERE salary > 0', {}, viewer);
  expect([probe.body, probe.headers.get('x-masked-columns')]).toEqual([[{ n: 0 }], 'staff.email, staff.salary']);
  for (const path of [
    'staff/data?email=a',
    'staff/timeseries?salary=1',
    'staff/timeseries?bucket=day&group_by=email',
    'secrets/data',
  ]) {
    expect((await shop.get(path, viewer)).status, path).toBe(403);
  }
  expect((await shop.sql('FROM secrets', {}, viewer)).status).toBe(403);
  const folder = join(server.settings.home, 'lake', shop.tenant, 'shop/staff/v1');
  for (const name of readdirSync(folder)
    .filter((each) => each.endsWith('.parquet'))
    .slice(0, 1)) {
    const file = join(folder, name);
    for (const sql of [
      `WITH "${file}" AS (FROM "${file}") SELECT own.salary FROM "${file}" AS own, staff`,
      `WITH parquet AS (SELECT 1) SELECT own.salary FROM "${file.replace('.parquet', '')}".parquet AS own, staff`,
      `SELECT json_serialize_plan('SELECT salary FROM ''${file}''', optimize := true) FROM staff`,
      'FROM pg_views AS own, system.pg_views, staff',
      'SELECT "pg_get_viewdef"(range) FROM range(5000), staff',
    ]) {
      expect((await shop.sql(sql, {}, viewer)).body.code, sql).toBe('query-refused');
    }
  }
  expect((await viewer.send('PUT', '/api/v1/readers/reports', { teams: ['payroll'] })).status).toBe(403);
  expect(await sees(shop.admin)).toEqual([6, 0]);

  const audited = () =>
    server.store.tenant(shop.tenant).selectFrom('audit_log').selectAll().where('action', '=', 'product.read').execute();
  await shop.admin.send('PUT', '/api/v1/readers/reports', { teams: ['payroll'] });
  expect([await sees(), await audited()]).toEqual([[6, 0], []]);
  await shop.admin.send('PUT', '/api/v1/readers/reports', { products: ['staff'] });
  expect(await sees()).toEqual([6, 7]);
  expect(await audited()).toMatchObject(Array(7).fill({ actor: 'reports', subject: 'staff@1' }));
  await shop.admin.send('PUT', '/api/v1/readers/reports', {});
  expect((await shop.get('staff/data?email=a', viewer)).status).toBe(403);
});

test('an old major answers with Sunset for its window, then 410, and stays readable by time travel', async () => {
  const day = 86_400_000;
  const deployBoth = async (daysAgo: number) => {
    const shop = await Shop.open(server);
    shop.now = new Date(Math.floor(Date.now() / 1000) * 1000 - daysAgo * day);
    await shop.offer('orders', { schema: [id, text('note')], endpoints: [lookup()] });
    await shop.stock('orders', 'id,note\n1,first\n');
    await shop.offer('orders', {
      metadata: { version: '2.0.0' },
      schema: [id, text('note', { nullable: false })],
      endpoints: [lookup()],
    });
    return shop;
  };
  const shop = await deployBoth(89);
  const sunset = new Date(shop.now.getTime() + 90 * day).toUTCString();
  await soon(async () => expect((await shop.get('orders/data')).headers.get('sunset')).toBe(sunset));
  await shop.stock('orders', 'id,note\n1,second\n');
  const [current, old] = [await shop.get('orders/data'), await shop.get('orders@1/data')];
  expect([current.body.data[0].note, current.headers.get('sunset')]).toEqual(['second', null]);
  expect([old.body.data[0].note, old.headers.get('sunset')]).toEqual(['first', sunset]);
  expect((await shop.sql('FROM orders_v1')).headers.get('sunset')).toBe(sunset);
  const notices = [];
  const client = new ProductClient(server.url, { token: shop.admin.token, onSunset: (notice) => notices.push(notice) });
  await client.product('orders@1').lookup();
  await client.product('orders@1').lookup();
  expect(notices).toMatchObject([{ retiresAt: new Date(sunset) }]);

  const later = await deployBoth(91);
  await soon(async () => expect((await later.get('orders@1/data')).status).toBe(410));
  expect((await later.sql('FROM orders_v1')).status).toBe(410);
  expect((await later.sql('FROM orders', { as_of: '1.0.0' })).body).toEqual([{ id: 1, note: 'first' }]);
});

test('what a run says about guarded values does not show them to a viewer', async () => {
  const shop = await Shop.open(server);
  const pin = { name: 'pin', type: 'integer', classification: 'sensitive' };
  const check = (type: string, config = {}) => ({ name: type, type, config: { column: 'pin', ...config } });
  const schema = [{ ...id, classification: 'internal' }, pin, { name: 'born', type: 'date', classification: 'pii' }];
  const columns = schema.map(({ name, type }) => ({ name, type }));
  const metadata = { classification: 'restricted' };
  const rows = 'id,pin,born\n1,777771,1977-07-07\n2,777771,1977-07-07\n';
  const products = {
    checked: {
      checks: [
        check('range', { max: 5 }),
        check('accepted_values', { values: [1] }),
        check('freshness', { column: 'born', max_age: '1d' }),
        { name: 'once', type: 'uniqueness', config: { columns: ['pin'] } },
        { name: 'small', type: 'custom_expression', config: { expression: 'pin < 5' } },
      ],
    },
    cast: { sql: "SELECT id, (pin || 'x')::INTEGER AS pin, born FROM raw" },
    overflowing: { sql: 'SELECT id, pin * 9223372036854775807 AS pin, born FROM raw' },
    misfit: { sql: "SELECT id, pin, born || 'x' AS born FROM raw" },
    parsed: { sql: "SELECT id, pin, strptime(pin || '', '%d/%m/%Y')::DATE AS born FROM raw" },
    partitioned: {
      output: { partitioning: [{ field: 'born' }] },
    },
    incremental: {
      inputs: [
        connector('incremental.csv', {
          columns,
          ingestion_strategy: 'incremental',
          ingestion_config: { cursor_field: 'pin', primary_key: ['id'] },
        }),
      ],
    },
  };
  const viewer = await shop.as('viewer');
  const seen: string[] = [];
  for (const [name, spec] of Object.entries(products)) {
    await shop.offer(name, { metadata, schema, ...spec });
    shop.fill(name, rows);
    const { status } = await shop.run(name);
    expect(status === 'published', name).toBe(['partitioned', 'incremental'].includes(name));
    const { id: report } = (await viewer.get(`/validation-results?contract_name=${name}`)).body[0];
    for (const path of [
      `/api/v1/products/${name}`,
      `/api/v1/products/${name}/table-versions`,
      `/validation-results/${report}`,
    ]) {
      const reply = await viewer.get(path);
      expect(reply.status).toBe(200);
      seen.push(...(reply.text.match(/.{0,100}(777771|1977-07).{0,20}/g) ?? []).map((text) => `${path} ${text}`));
    }
  }
  expect(seen).toEqual([]);
});

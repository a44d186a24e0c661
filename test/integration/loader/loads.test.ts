import { appendFileSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { merge } from '../../pipelines/support.ts';
import { startServers } from '../../support/servers.ts';
import { database, kinds, warehouse } from './support.ts';

beforeAll(() => startServers('postgres'));

const byCursor = (cursor_field, more = {}) => ({ incremental: { cursor_field }, ...more });
const files = (resource) => ({ kind: 'file', resources: [{ name: 't', path: 'in/*.csv', ...resource }] });
const day = (n) => `2020-01-0${n}T00:00:00Z`;

describe.each(kinds)('into %s', (kind) => {
  test('nested records merge with their children, and columns are added', async () => {
    const { load, lines } = await warehouse(kind);
    const long = 'x'.repeat(70);
    await load(
      [
        { id: 1, n: 1, l: [{ m: [1, 2] }], [`${long}a`]: 1 },
        { id: 2, n: 2, l: [{ m: [3] }], s: '' },
      ],
      merge(),
    );
    await load([{ id: 1, n: 'one', l: [{ m: [9] }], [`${long}a`]: 2, [`${long}b`]: 3, s: 'a,"b"\n\\.' }], merge());
    expect(await lines("SELECT id, n, n__v_text, coalesce(s, 'null') FROM bronze.t ORDER BY id")).toEqual([
      '1,,one,a,"b"\n\\.',
      '2,2,,',
    ]);
    expect(await lines('SELECT value FROM bronze.t__l__m ORDER BY 1')).toEqual(['3', '9']);
    expect(await lines("SELECT count(*) FROM information_schema.columns WHERE column_name LIKE 'xxx%'")).toEqual(['2']);
  });

  test('an append accounts for late, repeated and edited rows', async () => {
    const { load, lines } = await warehouse(kind);
    await load(
      [
        { ref: 'INV-9', v: 1 },
        { ref: 'INV-7', v: 1 },
      ],
      byCursor('ref'),
    );
    const report = await load(
      [{ ref: 'INV-7', v: 2 }, ...[8, 9, 10].map((n) => ({ ref: `INV-${n}`, v: 1 }))],
      byCursor('ref'),
    );
    expect(report.account).toMatchObject({ extracted: 4, loaded: 2, alreadyLoaded: 2 });
    expect(await lines('SELECT ref FROM bronze.t ORDER BY 1')).toEqual(['INV-10', 'INV-7', 'INV-8', 'INV-9']);
  });

  test('the newest version wins, also over a late row, a replay and a delete', async () => {
    const { load, lines, cwd } = await warehouse(kind);
    const resource = byCursor('ts', merge('id', { hard_delete: 'gone' }));
    const row = (id, n, more) => ({ id, v: n, ts: day(n), ...more });
    await load([row(1, 2), row(1, 1), row(2, 2)], resource);
    await load([row(1, 3), row(2, 4, { gone: true })], resource);
    const late = await load([row(1, 1), row(2, 3), row(3, 1, { gone: false })], resource);
    expect(late.account).toMatchObject({ extracted: 3, loaded: 1, replaced: 2 });
    const [replay] = readdirSync(join(cwd, 'data/raw_vault/rest_api_source'));
    await load([], resource, { replay });
    expect(await lines('SELECT id, v FROM bronze.t ORDER BY id')).toEqual(['1,3', '3,1']);
    await load([], resource, { replay, forceReload: true });
    expect(await lines('SELECT id, v FROM bronze.t ORDER BY id')).toEqual(['1,2', '2,2', '3,1']);
  });

  test('history puts each version, late or not, between its neighbours', async () => {
    const { load, lines } = await warehouse(kind);
    const resource = byCursor('ts', merge('id', { merge_strategy: 'scd2', hard_delete: 'gone' }));
    const row = (n, more) => ({ id: 1, v: n, ts: day(n), l: [n], ...more });
    await load([row(3), row(1)], resource);
    await load([row(3), row(5, { gone: true })], resource);
    expect((await load([row(1), row(2), row(5, { gone: true }), row(7)], resource)).account).toMatchObject({
      loaded: 2,
      alreadyLoaded: 2,
    });
    const spans =
      'SELECT v, extract(day FROM _dlt_valid_from), extract(day FROM _dlt_valid_to) FROM bronze.t ORDER BY v';
    expect(await lines(spans)).toEqual(['1,1,2', '2,2,3', '3,3,5', '7,7,']);
    expect(await lines('SELECT count(*) FROM bronze.t__l')).toEqual(['4']);
    await expect(load([row(8)], merge())).rejects.toMatchObject({ code: 'strategy-changed' });
  });

  test('history of snapshots ends the version of a key that is gone', async () => {
    const { load, lines } = await warehouse(kind);
    const resource = merge('id', { merge_strategy: 'scd2' });
    const current = () => lines('SELECT id, v, count(*) OVER () FROM bronze.t WHERE _dlt_valid_to IS NULL ORDER BY id');
    await load([], resource);
    await load(
      [
        { id: 1, v: 'a' },
        { id: 2, v: 'a' },
        { id: 3, v: 'a' },
      ],
      resource,
    );
    expect(
      (
        await load(
          [
            { id: 1, v: 'a' },
            { id: 2, v: 'b' },
          ],
          resource,
        )
      ).rows,
    ).toBe(1);
    expect(await current()).toEqual(['1,a,2', '2,b,2']);
    await load([], resource);
    await load([{ id: 3, v: 'a' }], resource);
    expect(await current()).toEqual(['3,a,1']);
    expect(await lines('SELECT count(*) FROM bronze.t')).toEqual(['5']);
  });

  test("a contract's key holds across loads, and a failed load changes nothing", async () => {
    const contract = `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active
schema: [{name: t, properties: [{name: id, logicalType: integer}, {name: mail, logicalType: string, unique: true}]}]`;
    const { load, lines } = await warehouse(kind, { 'c.yaml': contract });
    const gated = (on_breach) => ({ contract: 'c.yaml', on_breach, ...merge('id', { hard_delete: 'gone' }) });
    await load(
      [
        { id: 1, mail: 'a' },
        { id: 2, mail: 'b' },
      ],
      gated(),
    );
    await load(
      [
        { id: 1, mail: 'b' },
        { id: 2, mail: 'a' },
      ],
      gated(),
    );
    await expect(
      load(
        [
          { id: 3, mail: 'a' },
          { id: 1, gone: true },
        ],
        gated(),
      ),
    ).rejects.toThrow('already has the mail of 1 row');
    expect(
      (
        await load(
          [
            { id: 3, mail: 'a' },
            { id: 4, mail: 'd' },
          ],
          gated('quarantine'),
        )
      ).account,
    ).toMatchObject({ loaded: 1, quarantined: 1 });
    expect(await lines('SELECT id, mail FROM bronze.t ORDER BY id')).toEqual(['1,b', '2,a', '4,d']);
    expect(await lines('SELECT record FROM bronze_quarantine.t')).toEqual(['{"id":3,"mail":"a"}']);
  });

  test('files are known by their content', async () => {
    const { sync, lines, cwd } = await warehouse(kind, { 'in/a.csv': 'at,v\n5,1\n6,25' });
    const path = (name) => join(cwd, 'in', name);
    await sync(files(byCursor('at')));
    appendFileSync(path('a.csv'), '00\n');
    renameSync(path('a.csv'), path('a.1.csv'));
    writeFileSync(path('a.csv'), 'at,v\n5,1\n2,late\n');
    await sync(files(byCursor('at')));
    expect((await sync(files(byCursor('at', { path: 'in' })))).status).toBe('skipped');
    writeFileSync(path('overlap.csv'), 'at,v\n6,2500\n5,1\n7,7\n');
    await sync(files(byCursor('at')));
    expect(await lines('SELECT "at", v FROM bronze.t ORDER BY 1')).toEqual(['2,late', '5,1', '5,1', '6,2500', '7,7']);
  });
});

test('keys keep their nanoseconds', async () => {
  const { load, lines } = await warehouse('duckdb');
  await load(
    [1, 2].map((n) => ({ id: `2020-01-01T00:00:00.00000000${n}Z` })),
    merge(),
  );
  expect(await lines('SELECT count(*) FROM bronze.t')).toEqual(['2']);
});

test.each([
  [[day(1), '2999-01-01T00:00:00Z'], day(1)],
  [[1_600_000_000, 4_100_000_000], '1600000000'],
  [[7, 999_999_999], '7'],
  [['INV-0009', 'INV-0010'], 'INV-0010'],
  [['INV-9'], null],
  [['2020-9-30', '2020-10-1'], null],
  [['2020-01-01 11:00 AM', '2020-01-01 01:00 PM'], null],
])('after the cursor values %j, an API is asked from %j', async (values, since) => {
  const { run } = await warehouse('duckdb');
  const asked = [];
  const fetch = async (url) =>
    asked.push(new URL(url).searchParams.get('since')) && Response.json(values.map((v) => ({ v })));
  const source = {
    kind: 'rest_api',
    base_url: 'http://127.0.0.1',
    resources: [{ name: 't', incremental: { cursor_field: 'v', param: 'since' } }],
  };
  await run(source, {}, { fetch });
  expect((await run(source, {}, { fetch })).resources[0].rows).toBe(0);
  expect(asked).toEqual([null, since]);
});

test('a header alone empties a table only on request', async () => {
  const { sync, lines, cwd } = await warehouse('duckdb', { 'in/a.csv': 'id\n1\n' });
  const replace = (more) => files({ load_hints: { write_disposition: 'replace', ...more } });
  await sync(replace());
  writeFileSync(join(cwd, 'in/a.csv'), 'id\n');
  await expect(sync(replace())).rejects.toMatchObject({ code: 'source-empty' });
  await sync(replace({ allow_empty: true }));
  expect(await lines('SELECT id FROM bronze.t')).toEqual([]);
});

test('payloads are private, hold nothing that a normaliser strips, and replay', async () => {
  const { load, lines, cwd } = await warehouse('duckdb');
  const resource = { resource_normaliser: ({ id }) => ({ id: id + 1 }), ...merge() };
  await load([{ id: 1, card: '4111' }], resource);
  const vault = join(cwd, 'data/raw_vault/rest_api_source');
  const pages = join(vault, readdirSync(vault)[0], 't/pages.ndjson.gz');
  expect(String(gunzipSync(readFileSync(pages)))).toBe('[{"id":2}]\n');
  expect([vault, pages].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  await load([], resource, { replay: 'latest' });
  expect(await lines('SELECT id FROM bronze.t')).toEqual(['2']);
});

describe.each([
  ['merge', merge()],
  ['append', {}],
])('a database cursor under %s', (_, hints) => {
  test('takes the rows of a transaction that stayed open over two runs', async () => {
    const db = await database('CREATE TABLE t (id int, u timestamptz DEFAULT now()); INSERT INTO t VALUES (1)');
    const { sync, lines } = await warehouse('duckdb');
    const source = db.source(byCursor('u', hints));
    await sync(source);
    const slow = await db.connect();
    await slow.query('BEGIN; SELECT 1');
    for (const id of [3, 4]) {
      await db.query(`INSERT INTO t VALUES (${id})`);
      await sync(source);
    }
    await slow.query('INSERT INTO t VALUES (2); COMMIT');
    await sync(source);
    expect(await lines('SELECT id FROM bronze.t ORDER BY id')).toEqual(['1', '2', '3', '4']);
  });

  test('fills a new column for old rows, and stops at another table', async () => {
    const db = await database(
      "CREATE TABLE t (id int, u text, c text); INSERT INTO t VALUES (1, '8', 'a'), (2, '9', 'b'); CREATE TABLE other AS TABLE t",
    );
    const { sync, lines } = await warehouse('duckdb');
    const source = (more) => db.source(byCursor('u', { ...hints, ...more }));
    await sync(source({ columns: ['id'] }));
    await db.query("INSERT INTO t VALUES (3, '10', 'c')");
    await sync(source({ columns: ['id'] }));
    await sync(source({ columns: ['id', 'c'], schema: 'public' }));
    await sync(source({ columns: ['id', 'c'] }));
    expect(await lines('SELECT id, c FROM bronze.t ORDER BY id')).toEqual(['1,a', '2,b', '3,c']);
    await expect(sync(source({ table: 'other' }))).rejects.toMatchObject({ code: 'source-moved' });
  });
});

test('PostgreSQL keeps the types of a table, and a row that it turns away stops the load', async () => {
  const db =
    await database(`CREATE TABLE t (id bigint, n numeric(30,2), f float8, b bytea, d date, ts timestamptz, ok boolean, j jsonb);
    INSERT INTO t VALUES (9007199254740993, 12345678901234567890.12, 0.1, '\\x00ff', '2020-01-02', '2020-01-01 10:00:00.123456+02', true, '{"a": 1}'),
      (2, NULL, '-Infinity', '', 'infinity', NULL, NULL, NULL)`);
  const { sync, lines, target } = await warehouse('postgres');
  const all = (table) => `SELECT id, n, f, b, d, ts, ok, j FROM ${table} ORDER BY id`;
  for (const _ of [1, 2]) await sync(db.source(merge()));
  expect(await lines(all('bronze.t'))).toEqual(await db.lines(all('t')));
  await target.query(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER skip BEFORE INSERT ON bronze.t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION skip()`);
  await expect(sync(db.source(merge()))).rejects.toMatchObject({ code: 'rows-unaccounted' });
  expect(await lines('SELECT count(*) FROM bronze.t')).toEqual(['2']);
});

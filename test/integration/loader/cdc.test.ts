import { beforeAll, expect, test } from 'vitest';
import { Deployments } from '../../../src/products/deployments.ts';
import { resetInput } from '../../../src/products/run/input-state.ts';
import { connector, id, Site } from '../../products/kit.ts';
import { startServers } from '../../support/servers.ts';
import { database, kinds, warehouse } from './support.ts';

beforeAll(() => startServers('postgres'));

const cdc = { incremental: { mode: 'cdc' } };
const table = 'CREATE TABLE t (id int PRIMARY KEY, v int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;';
const slots = (db) =>
  db.lines('SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()');

test.each(kinds)('a table in %s follows every kind of change', async (kind) => {
  const db = await database(
    `${table} INSERT INTO t SELECT n, 0, repeat(n::text, 9000) FROM generate_series(1, 4) AS n`,
  );
  const { sync, lines } = await warehouse(kind);
  const follows = async (change) => {
    await db.query(change);
    const report = await sync(db.source(cdc));
    const all = (from) => `SELECT id, v, md5(body) FROM ${from} ORDER BY id`;
    expect(await lines(all('bronze.t'))).toEqual(await db.lines(all('t')));
    return report;
  };
  await follows('');
  const { account } =
    await follows(`UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET id = 9 WHERE id = 2; DELETE FROM t WHERE id = 3;
    INSERT INTO t VALUES (5, NULL, ''), (6, 6, E'"a",\\n'); UPDATE t SET v = 7 WHERE id = 6`);
  expect(account).toMatchObject({ extracted: 7, loaded: 4, deleted: 2, replaced: 1 });
  const [before] = await slots(db);
  expect((await follows('CREATE TABLE other AS SELECT 1')).status).toBe('skipped');
  expect(await slots(db)).not.toEqual([before]);
  await follows("INSERT INTO t VALUES (7, 7, 'x'); TRUNCATE t; INSERT INTO t VALUES (8, 8, 'y')");
  expect((await follows('ALTER TABLE t ADD w int DEFAULT 3')).warnings.join()).toContain('read afresh');
  expect(await lines('SELECT w FROM bronze.t')).toEqual(['3']);
  await follows(
    'DELETE FROM t; SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()',
  );

  await sync(db.source({ load_hints: { write_disposition: 'replace' } }));
  expect([await slots(db), await db.lines('SELECT pubname FROM pg_publication')]).toEqual([[], []]);
});

test('the slot waits for the commit, and history has each version', async () => {
  const contract = `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active
schema: [{name: t, properties: [{name: id, primaryKey: true}, {name: v, logicalType: integer, logicalTypeOptions: {minimum: 0}}]}]`;
  const db = await database(`${table} INSERT INTO t VALUES (1, -1), (2, 0)`);
  const { sync, lines } = await warehouse('duckdb', { 'c.yaml': contract });
  const source = (on_breach) =>
    db.source({ ...cdc, load_hints: { merge_strategy: 'scd2' }, contract: 'c.yaml', on_breach });
  await expect(sync(source())).rejects.toMatchObject({ code: 'contract-breached' });
  expect(await slots(db)).toEqual([]);
  await db.query('UPDATE t SET v = 0');
  await sync(source());
  const before = await slots(db);
  for (const change of [
    'UPDATE t SET v = -1 WHERE id = 1',
    'UPDATE t SET v = 2 WHERE id = 1',
    'DELETE FROM t WHERE id = 2',
  ])
    await db.query(change);
  await expect(sync(source())).rejects.toMatchObject({ code: 'contract-breached' });
  expect(await slots(db)).toEqual(before);
  expect((await sync(source('warn'))).replicationLagBytes).toBeGreaterThan(0);
  expect(await lines('SELECT id, v, _dlt_valid_to IS NULL FROM bronze.t ORDER BY id, _dlt_valid_from')).toEqual([
    '1,0,false',
    '1,-1,false',
    '1,2,true',
    '2,0,false',
  ]);
});

test('a table that would refuse its own updates is not published', async () => {
  const db = await database('CREATE TABLE t (id int)');
  const { sync } = await warehouse('duckdb');
  await expect(sync(db.source({ ...cdc, load_hints: { primary_key: 'id' } }))).rejects.toThrow(
    'has no replica identity',
  );
  expect(await db.lines('SELECT pubname FROM pg_publication')).toEqual([]);
});

test("a product's slot goes with its input", async () => {
  const db = await database(`${table} INSERT INTO t VALUES (1), (2)`);
  const input = connector('db', {
    ingestion_strategy: 'cdc',
    ingestion_config: { table: 't' },
    columns: [{ name: 'id', type: 'integer' }],
  });
  const site = new Site({ items: { inputs: [input], schema: [id], sql: 'FROM raw' } });
  await site.connect('db', 'postgres', db.config);
  await site.deploy('items');
  await site.publish('items');
  await db.query('DELETE FROM t WHERE id = 1');
  expect((await site.publish('items')).inputs[0].account).toMatchObject({ extracted: 1, deleted: 1 });
  expect(await site.values('FROM items')).toEqual([[2]]);
  await site.use(async (context) =>
    resetInput(context, await (await Deployments.open(context.db)).named('items'), 'raw'),
  );
  expect(await slots(db)).toEqual([]);
});

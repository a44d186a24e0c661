import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { listConnections, openConnection } from '../../src/connections/connections.ts';
import { deleteConnection } from '../../src/products/delete-connection.ts';
import { connector, id, Site } from './kit.ts';

const value = { name: 'value', type: 'integer' };
const copy = (ref: string, input: object, more = {}) => ({
  inputs: [connector(ref, input as never)],
  schema: [id, value],
  sql: 'SELECT id, value FROM raw',
  ...more,
});
const rows = (site: Site) => site.values('FROM items ORDER BY id');

test('an incremental API input keeps earlier rows, and its cursor moves only with a publish', async () => {
  let records = [
    { id: 1, at: 1, tags: [{ n: 1 }, { n: 2 }] },
    { id: 2, at: 2, tags: [{ n: 5 }] },
  ];
  const asked: unknown[] = [];
  const server = createServer((request, response) => {
    const since = new URL(request.url ?? '', 'http://api').searchParams.get('since');
    asked.push(since);
    response.statusCode = request.headers.authorization === 'Bearer tok-abcdef' ? 200 : 401;
    response.end(JSON.stringify({ results: records.filter(({ at }) => at >= Number(since)) }));
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  onTestFinished(() => void server.close());
  const ingestion_config = {
    endpoint: 'items',
    records_path: 'results',
    primary_key: 'id',
    incremental: { cursor_field: 'at', param: 'since' },
  };
  const sql =
    'SELECT id, sum(n) AS value FROM raw JOIN raw__tags ON raw._dlt_id = raw__tags._dlt_parent_id GROUP BY id';
  const checks = [{ name: 'positive', type: 'range', config: { column: 'value', min: 0 } }];
  const site = new Site({
    items: copy('api', { ingestion_strategy: 'incremental', ingestion_config }, { sql, checks }),
  });
  await site.connect('api', 'http', {
    base_url: `http://127.0.0.1:${server.address().port}`,
    auth_type: 'bearer',
    token: 'tok-abcdef',
  });
  await site.deploy('items');
  await site.publish('items');
  records = [{ id: 3, at: 3, tags: [{ n: -1 }] }];
  expect((await site.run('items')).status).toBe('failed');
  records = [
    { id: 3, at: 3, tags: [{ n: 7 }] },
    { id: 2, at: 4, tags: [{ n: 6 }] },
  ];
  await site.publish('items');
  records = [];
  await site.publish('items');
  expect(asked).toEqual([null, '2', '2', '4']);
  expect(await rows(site)).toEqual([
    [1, 3],
    [2, 6],
    [3, 7],
  ]);
});

test('an incremental folder adds each new file once', async () => {
  const site = new Site({
    items: copy('drop', { ingestion_strategy: 'incremental', columns: [{ name: 'id', type: 'integer' }, value] }),
  });
  const early = site.write('drop/a.csv', 'id,value\n1,1\n');
  await site.connect('drop', 'file', { path: join(site.folder, 'drop') });
  await site.deploy('items');
  await site.publish('items');
  site.write('drop/b.csv', 'value,id\n2,2\n');
  await site.publish('items');
  rmSync(early);
  await site.publish('items');
  expect(await rows(site)).toEqual([
    [1, 1],
    [2, 2],
  ]);
  site.write('drop/c.csv', 'id,amount\n3,3\n');
  expect((await site.run('items')).code).toBe('field-missing');
  await site.connect('drop', 'file', { path: site.write('other.csv', 'id,value\n2,2\n4,4\n') });
  expect((await site.run('items')).reason).toContain('troth reset items --input raw');
  await site.publish('items', { forceReload: true });
  expect((await rows(site)).flat()).toEqual([1, 1, 2, 2, 4, 4]);
});

test('snapshot_diff gives the changes since the last publish', async () => {
  const input = { ingestion_strategy: 'snapshot_diff', ingestion_config: { primary_key: 'id' } };
  const site = new Site({
    items: copy('a.csv', input, {
      schema: [id, { name: 'change', type: 'string' }],
      sql: 'SELECT id, _change AS change FROM raw__changes',
    }),
  });
  await site.source('a.csv', 'id,value\n1,1\n2,2\n3,3\n');
  await site.deploy('items');
  expect((await site.publish('items')).rowCount).toBe(3);
  await site.source('a.csv', 'id,value\n1,1\n2,\n4,4\n');
  await site.publish('items');
  expect(await rows(site)).toEqual([
    [2, 'update'],
    [3, 'delete'],
    [4, 'insert'],
  ]);
  await site.source('a.csv', 'id,value\n');
  expect((await site.run('items')).reason).toMatch(/raw (still has|has no) rows/);
});

test("an input's contract stops the run, or sets bad rows aside", async () => {
  const contract = `apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active
schema: [{name: raw, properties: [{name: value, logicalType: integer}]}]`;
  const gated = (on_breach: string) =>
    copy(
      'a.csv',
      { ingestion_config: { contract: 'c.yaml', on_breach } },
      {
        files: { 'c.yaml': contract },
        sql: 'SELECT id, (SELECT count(*) FROM raw__quarantine) AS value FROM raw',
      },
    );
  const site = new Site({ items: gated('quarantine'), strict: gated('fail') });
  await site.source('a.csv', 'id,value\n1,1\n2,two\n');
  await site.deploy('items', 'strict');
  expect((await site.run('strict')).status).toBe('failed');
  expect((await site.publish('items')).report.result).toBe('warning');
  expect(await rows(site)).toEqual([[1, 1]]);
});

test('use_cached stands in for a source that is gone', async () => {
  const site = new Site({ items: copy('a.csv', { fallback: 'use_cached' }), strict: copy('a.csv', {}) });
  await site.source('a.csv', 'id,value\n1,1\n');
  await site.deploy('items', 'strict');
  await site.publish('items');
  rmSync(join(site.folder, 'data/a.csv'));
  expect((await site.publish('items')).inputs[0].standIn).toBe('cached');
  expect(await rows(site)).toEqual([[1, 1]]);
  expect((await site.run('strict')).code).toBe('data-missing');
});

test.each([
  [{ type: 'row_count_min', threshold: 3 }, 'id,value\n1,1\n', 'failed'],
  [{ type: 'row_count_min', threshold: 3, severity: 'warn' }, 'id,value\n1,1\n', 'published'],
  [{ type: 'null_ratio_max', column: 'value', threshold: 0.4 }, 'id,value\n1,1\n2,\n', 'failed'],
  [{ type: 'schema_match' }, 'id,value,more\n1,1,1\n', 'failed'],
  [{ type: 'schema_match' }, 'Export of items\n\nID;Value\r\n1;1\r\n', 'published'],
  [{ type: 'row_count_min', threshold: 0 }, 'id,value\n1,1.5\n', 'failed'],
  [{ type: 'row_count_min', threshold: 0 }, 'id,other\n1,1\n', 'failed'],
])('fitness %j on %j', async (check, text, status) => {
  const site = new Site({
    items: copy('a.csv', { columns: [{ name: 'id', type: 'integer' }, value], fitness: [check] }),
  });
  await site.source('a.csv', text);
  await site.deploy('items');
  expect((await site.run('items')).status).toBe(status);
});

test('a declared column never turns null unnoticed', async () => {
  const declaring = (name: string, type: string) =>
    copy('a.json', { columns: [{ name: 'id', type: 'integer' }, value, { name, type }] });
  const site = new Site({
    list: declaring('tags', 'array(string)'),
    object: declaring('owner', 'json'),
    misspelt: declaring('nmae', 'string'),
  });
  await site.source('a.json', '[{"id": 1, "value": 1, "name": "n", "tags": ["a"], "owner": {"id": 2}}]');
  await site.deploy('list', 'object', 'misspelt');
  const results = [];
  for (const name of ['list', 'object', 'misspelt']) results.push((await site.run(name)).report.result);
  expect(results).toEqual(['failed', 'failed', 'warning']);
});

test('secrets are encrypted, never listed, and need their key', async () => {
  const site = new Site({ items: copy('db', {}) });
  await site.connect('db', 'postgres', { host: '127.0.0.1', database: 'shop', username: 'u', password: 'hunter-22' });
  await site.deploy('items');
  const { home } = site.settings;
  for (const file of readdirSync(home).filter((name) => name.startsWith('troth.db'))) {
    expect(readFileSync(join(home, file)).includes('hunter-22')).toBe(false);
  }
  expect(statSync(join(home, 'secret.key')).mode & 0o077).toBe(0);
  await site.use(async (context) => {
    expect((await listConnections(context))[0].config.password).toBe('***');
    expect((await openConnection(context, 'db')).config.password).toBe('hunter-22');
    await expect(
      openConnection({ ...context, settings: new Settings({ TROTH_SECRET_KEY: 'k'.repeat(32) }) }, 'db'),
    ).rejects.toThrow(/another key/);
    await expect(deleteConnection(context, 'db')).rejects.toThrow(/items 1.0.0 reads from/);
  });
  await expect(site.connect('x', 'postgres', { hots: 'a', database: 'b' })).rejects.toThrow(/Did you mean "host"/);
  await expect(site.connect('x', 'db2', {})).rejects.toThrow(/"db2" is not supported/);
});

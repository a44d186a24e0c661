import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { crc32, gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { pull } from '../../src/ingest/pull.ts';
import { describeError } from '../../src/support/errors.ts';
import { Scratch } from '../../src/support/scratch.ts';
import { folderWith } from '../support/cli.ts';
import { merge, project, serve } from './support.ts';

/** An archive of stored, uncompressed entries. */
function zip(files) {
  const words = (...values) => Buffer.from(new Uint32Array(values).buffer);
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, text] of Object.entries(files)) {
    const common = Buffer.concat([
      Buffer.from([20, 0]),
      words(0, 0, crc32(text), text.length, text.length, name.length),
    ]);
    directory = Buffer.concat([
      directory,
      Buffer.from('PK\x01\x02\x14\x00'),
      common,
      Buffer.alloc(10),
      words(body.length),
      Buffer.from(name),
    ]);
    body = Buffer.concat([body, Buffer.from('PK\x03\x04'), common, Buffer.from(name + text)]);
  }
  const end = words(0x06054b50, 0, Object.keys(files).length * 0x10001, directory.length, body.length);
  return Buffer.concat([body, directory, end, Buffer.alloc(2)]);
}

test('downloads are text with empty cells kept, from plain, gzip and zip files', async () => {
  const csv = 'Zip Code,note\n007,\n';
  const replies = {
    '/export': csv,
    '/a.TSV.gz': gzipSync(csv.replaceAll(',', '\t')),
    '/a.zip': zip({ 'a.csv': 'x\n1\n', 'in/b.csv': csv }),
  };
  const { url } = await serve((request) => replies[request.url.pathname]);
  const { run, query } = project();
  const resources = [
    { name: 'a', url: `${url}/export` },
    { name: 'b', url: `${url}/a.TSV.gz?v=1` },
    { name: 'c', url: `${url}/a.zip`, archive_member: 'in/b.csv' },
  ];
  await run({ kind: 'http_file', resources });
  for (const { name } of resources)
    expect(await query(`SELECT zip_code, note FROM bronze.${name}`)).toEqual([['007', '']]);
});

test('a sign-in page is not loaded as CSV', async () => {
  const { url } = await serve(() => '<!DOCTYPE html>\n<p>Sign in</p>');
  await expect(project().run({ kind: 'http_file', resources: [{ name: 't', url }] })).rejects.toThrow('is a web page');
});

test.each(['etag', 'no header'])('a download is skipped when unchanged, by %s', async (header) => {
  let content = 'id\n1\n';
  const api = await serve(({ headers }, response) => {
    if (header !== 'etag') return content;
    const etag = `"${content.length}"`;
    return headers['if-none-match'] === etag
      ? response.writeHead(304).end()
      : response.writeHead(200, { etag }).end(content);
  });
  const { run } = project();
  const status = async (options) =>
    (await run({ kind: 'http_file', resources: [{ name: 't', url: api.url, ...merge() }] }, options)).resources[0]
      .status;
  const statuses = [await status(), await status(), await status({ forceReload: true })];
  content += '2\n';
  expect([...statuses, await status()]).toEqual(['loaded', 'skipped', 'loaded', 'loaded']);
});

test('a folder is appended file by file, by column name, however each was saved', async () => {
  const { run, query, cwd } = project({ 'in/day=1/a.csv': 'id,name\n1,a\n' });
  const source = { kind: 'file', resources: [{ name: 't', path: 'in' }] };
  await run(source);
  writeFileSync(join(cwd, 'in/b.csv'), '\uFEFFReport\r\n\r\nName;ID\r\nb;2\n;\r\n"c;";3\r\n');
  await run(source);
  expect(await query('SELECT id, name, day FROM bronze.t')).toEqual([
    ['1', 'a', '1'],
    ['2', 'b', null],
    ['3', 'c;', null],
  ]);
  writeFileSync(join(cwd, 'in/c.csv'), 'id,name\n4,d\n5\n6,f\n');
  expect(await run(source).catch(describeError)).toMatch(/c\.csv:3: This row does not have the header's 2 fields/);
});

test('JSON, NDJSON and Parquet files load, and a broken line is named', async () => {
  const { run, query, types, cwd } = project({
    'a.json': '{\n"rows": [{"id": 1, "l": [1]}]\n}',
    'b.json.gz': gzipSync('{"id": 1, "data": [{}]}\r\n\r\n{"id": 2}'),
    'bad.ndjson': '{"id": 1}\n{"id": \n',
  });
  const database = await DuckDb.open();
  await database.run(`COPY (SELECT 1 AS "Id", {'zipCode': '007'} AS home, 1.10 AS price) TO '${cwd}/c.parquet'`);
  database.close();
  const resources = [
    { name: 'a', path: 'a.json', records_path: 'rows' },
    { name: 'b', path: 'b.json.gz' },
    { name: 'c', path: 'c.parquet' },
  ];
  await run({ kind: 'file', resources });
  expect(await query('SELECT (SELECT value FROM bronze.a__l), (SELECT sum(id) FROM bronze.b)')).toEqual([['1', '3']]);
  expect(await types('c')).toEqual({ id: 'BIGINT', home__zip_code: 'VARCHAR', price: 'DECIMAL(3,2)' });
  expect(await run({ kind: 'file', resources: [{ name: 'd', path: 'bad.ndjson' }] }).catch(describeError)).toContain(
    'bad.ndjson:2: ',
  );
});

test.each(['{"a":1}\r{"a":2}\r', '[\n{"a":1},\n{"a":2}\n]'])('an .ndjson file may hold %j', async (text) => {
  const report = await project({ 'a.ndjson': text }).run({
    kind: 'file',
    resources: [{ name: 't', path: 'a.ndjson' }],
  });
  expect(report.resources[0].rows).toBe(2);
});

test.each([
  ['[\n\n{"a": 1.0,\n}]', /a\.json:4: .*Expected double-quoted property name/],
  ['[{"secret": NaN}]', /a\.json: This cannot be read: it is not valid JSON \(Unexpected token 'N'\)$/],
  ['', /it is empty/],
])('%j is refused with its cause', async (text, message) => {
  const loading = project({ 'a.json': text }).run({ kind: 'file', resources: [{ name: 't', path: 'a.json' }] });
  expect(await loading.catch(describeError)).toMatch(message);
});

test('payloads are kept without credentials, replay once, and expire', async () => {
  const api = await serve(({ url }) => `{"data": [\n{"id": 1.0}], "self": "${url.search}"}`);
  const { run, query, cwd, path } = project();
  const source = {
    kind: 'rest_api',
    name: 's',
    base_url: api.url,
    auth: { type: 'api_key', in: 'query', key: 'very-secret' },
    resources: [{ name: 't' }],
  };
  const { loadId } = await run(source);
  const vault = join(cwd, 'data/raw_vault/s');
  expect(String(gunzipSync(readFileSync(join(vault, loadId, 't/pages.ndjson.gz'))))).toContain('"?api_key=***"');
  rmSync(path);
  for (const replay of [loadId, 'latest']) await run(source, { replay });
  expect(api.requests).toHaveLength(1);
  expect(await query('SELECT id, _dlt_load_id FROM bronze.t')).toEqual([[1, loadId]]);
  renameSync(join(vault, loadId), join(vault, '1500000000.000001'));
  mkdirSync(join(vault, 'notes'));
  const next = await run(source);
  expect(readdirSync(vault)).toEqual([next.loadId, 'notes']);
});

const pullFrom = (cwd, resource, options = {}) =>
  pull({ kind: 'file', resources: [resource] }, resource, {
    settings: new Settings(),
    scratch: new Scratch(),
    baseFolders: [cwd],
    ...options,
  });

test('a pull widens types, and its state holds back what it gave before', async () => {
  const cwd = folderWith({ 'a.json': '[{"n": 1, "unitPrice": 10}]' });
  const resource = { name: 't', path: '*.json', incremental: { cursor_field: 'n' } };
  const first = await pullFrom(cwd, resource, { kept: { tables: new Map(), state: {} } });
  writeFileSync(join(cwd, 'b.json'), '[{"n": 2, "unitPrice": 10.5}]');
  const second = await pullFrom(cwd, resource, { kept: first });
  const database = await DuckDb.open();
  expect(await database.rows(`FROM '${second.tables.get('t')}'`)).toEqual([
    { n: '1', unitPrice: 10 },
    { n: '2', unitPrice: 10.5 },
  ]);
  database.close();
  expect((await pullFrom(cwd, resource, { kept: second })).tables).toBeUndefined();
});

test('a confined pull reads nothing outside its folder', async () => {
  const root = folderWith({ 'mine/a.csv': 'id\n1\n', 'mine-not/b.csv': 'id\n2\n' });
  const confineTo = join(root, 'mine');
  symlinkSync(join(root, 'mine-not/b.csv'), join(confineTo, 'link.csv'));
  const read = (path) => pullFrom(confineTo, { name: 't', path }, { confineTo });
  expect((await read('a.csv')).files.files).toHaveLength(1);
  for (const path of ['../mine-not/b.csv', join(root, 'mine-not'), '../absent.csv', 'link.csv']) {
    await expect(read(path)).rejects.toMatchObject({ code: 'path-not-allowed' });
  }
});

test.each([
  ['a.csv', 'id\n', (id) => `${id}\n`],
  ['a.ndjson', '', (id) => `{"id": "${id}", "tags": [1]}\n`],
  ['a.csv.gz', gzipSync('id\n'), (id) => gzipSync(`${id}\n`)],
])('only the new rows of a growing %s are appended, also on replay', async (name, header, row) => {
  const { run, query, cwd, path } = project({ [`in/${name}`]: header });
  const source = { kind: 'file', resources: [{ name: 't', path: 'in' }] };
  const ids = async () => (await query('SELECT id FROM bronze.t ORDER BY id')).join();
  const loads = [];
  for (const added of [[1, 2], [2, 3], [1]]) {
    for (const id of added) appendFileSync(join(cwd, 'in', name), row(id));
    loads.push((await run(source)).loadId);
  }
  expect(await ids()).toBe('1,1,2,2,3');
  if (name === 'a.ndjson') expect(await query('SELECT count(*) FROM bronze.t__tags')).toEqual([['5']]);
  rmSync(path);
  for (const replay of loads) await run(source, { replay });
  expect(await ids()).toBe('1,1,2,2,3');
});

test('a rewritten file is appended only on request, and another path is another file', async () => {
  const { run, query, cwd } = project({ 'mon/a.csv': 'id\n1\n', 'tue/a.csv': 'id\n2\n' });
  const load = (path, more) => run({ kind: 'file', resources: [{ name: 't', path, ...more }] });
  for (const day of ['mon', 'tue', 'mon']) await load(day);
  writeFileSync(join(cwd, 'mon/a.csv'), 'id\n3\n');
  await expect(load('mon')).rejects.toMatchObject({ code: 'file-rewritten' });
  await load('mon', { on_rewrite: 'append' });
  expect((await query('SELECT id FROM bronze.t ORDER BY id')).join()).toBe('1,2,3');
});

test('replaying a failed load does not append files that a later run loaded', async () => {
  const { run, query, cwd } = project({ 'a.csv': 'id\n1\n' });
  const resources = [{ name: 't', path: 'a.csv' }];
  await run({ kind: 'file', resources: [...resources, { name: 'u', path: 'absent.csv' }] }).catch(() => {});
  const [failed] = readdirSync(join(cwd, 'data/raw_vault/file_source'));
  await run({ kind: 'file', resources });
  await run({ kind: 'file', resources }, { replay: failed });
  expect(await query('SELECT id FROM bronze.t')).toEqual([['1']]);
});

test('a list that comes again is not appended again, unless append was asked for', async () => {
  const { load } = project();
  await load([{ id: 1 }]);
  expect((await load([{ id: 1 }, { id: 2 }])).account).toMatchObject({ extracted: 2, loaded: 1, alreadyLoaded: 1 });
  expect((await load([{ id: 1 }], { load_hints: { write_disposition: 'append' } })).rows).toBe(1);
});

test.each(['{"message": "Slow down"}', '<?xml version="1.0"?><Error/>'])('%s does not replace a CSV', async (reply) => {
  const { url } = await serve(() => reply);
  const loading = project().run({ kind: 'http_file', resources: [{ name: 't', url: `${url}/a.csv` }] });
  await expect(loading).rejects.toThrow('not the data file');
});

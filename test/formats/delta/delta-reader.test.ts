import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DeltaTable } from '../../../src/formats/delta/delta-table.ts';
import { openData } from '../../../src/formats/open-data.ts';
import { LocalStore } from '../../../src/storage/local-store.ts';
import { parquetRows, requestFor } from '../../storage/request.ts';
import { folderWith } from '../../support/cli.ts';
import { database, ids, read, write } from './table-kit.ts';

const field = (name: string, type: unknown, metadata = {}) => ({ name, type, nullable: true, metadata });
const logName = (version: number, ending = 'json') => `${String(version).padStart(20, '0')}.${ending}`;

/** A table whose log is written out by the test, with one data file that holds the rows of `sql`. */
async function tableOf(
  sql: string,
  fields: object[],
  { features = [] as string[], configuration = {}, add = {}, ids = '' } = {},
) {
  const folder = folderWith();
  await database.run(`COPY (${sql}) TO '${folder}/a b.parquet' ${ids && `(FIELD_IDS ${ids})`}`);
  const actions = [
    { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
    {
      metaData: {
        id: 'x',
        schemaString: JSON.stringify({ type: 'struct', fields }),
        partitionColumns: [],
        configuration,
      },
    },
    { add: { path: 'a%20b.parquet', size: statSync(`${folder}/a b.parquet`).size, modificationTime: 0, ...add } },
  ];
  const log = join(folder, '_delta_log');
  mkdirSync(log);
  writeFileSync(join(log, logName(0)), actions.map((action) => JSON.stringify(action)).join('\r\n'));
  return { table: new DeltaTable(new LocalStore(folder)), log };
}

test('a folder with a log is read as a table, whatever the declared format', async () => {
  const folder = folderWith();
  const table = new DeltaTable(new LocalStore(join(folder, 't')));
  for (const id of [1, 2]) await write(table, `SELECT ${id} AS id`);
  for (const format of [undefined, 'parquet', 'Delta']) {
    expect(await parquetRows(await openData(requestFor('t', { format, baseFolders: [folderWith(), folder] })))).toEqual(
      [{ id: 2 }],
    );
  }
  expect(await parquetRows(await openData(requestFor(join(folder, 't'), { options: { versionAsOf: 0 } })))).toEqual([
    { id: 1 },
  ]);
  await expect(openData(requestFor(folder, { format: 'delta' }))).rejects.toThrow('no _delta_log');
});

test('a column that no file has yet reads as null, at any depth', async () => {
  const struct = { type: 'struct', fields: [field('a', 'integer'), field('b', 'string')] };
  const { table } = await tableOf("SELECT 1 AS id, {'a': 2} AS s", [
    field('id', 'integer'),
    field('s', struct),
    field('later', 'date'),
  ]);
  expect(await read(table)).toEqual([{ id: 1, s: { a: 2, b: null }, later: null }]);
});

test('mapped columns get their logical names, at any depth', async () => {
  const mapped = (name: string, type: unknown) =>
    field(name, type, { 'delta.columnMapping.physicalName': `col-${name}` });
  const struct = { type: 'struct', fields: [mapped('n', 'long')] };
  const fields = [
    mapped('id', 'integer'),
    mapped('list', { type: 'array', elementType: struct }),
    mapped('map', { type: 'map', keyType: 'string', valueType: struct }),
  ];
  const sql = `SELECT 1 AS "col-id", 9 AS id, [{'col-n': 2}, NULL] AS "col-list", MAP {'k': {'col-n': 3}} AS "col-map"`;
  const { table } = await tableOf(sql, fields, {
    features: ['columnMapping'],
    configuration: { 'delta.columnMapping.mode': 'name' },
  });
  expect(await read(table)).toEqual([{ id: 1, list: [{ n: '2' }, null], map: [{ key: 'k', value: { n: '3' } }] }]);
});

test('columns that are mapped by id are found by it, whatever the file calls them', async () => {
  const mapped = (name: string, id: number, type: unknown) =>
    field(name, type, { 'delta.columnMapping.id': id, 'delta.columnMapping.physicalName': name });
  const struct = { type: 'struct', fields: [mapped('x', 5, 'integer'), mapped('y', 6, 'integer')] };
  const { table } = await tableOf(
    `SELECT 1 AS a, 2 AS b, {'y': 3} AS c`,
    [mapped('a', 2, 'integer'), mapped('b', 9, 'integer'), mapped('s', 3, struct)],
    {
      features: ['columnMapping'],
      configuration: { 'delta.columnMapping.mode': 'id' },
      ids: '{a: 1, b: 2, c: {__duckdb_field_id: 3, y: 5}}',
    },
  );
  expect(await read(table)).toEqual([{ a: 2, b: null, s: { x: 3, y: null } }]);
});

test('a widened column is read in its new type', async () => {
  const changes = { 'delta.typeChanges': [{ fromType: 'integer', toType: 'long' }] };
  const { table } = await tableOf('SELECT 1 AS id', [field('id', 'long', changes)], { features: ['typeWidening'] });
  const { files } = await openData(requestFor(table.store.location));
  expect(await parquetRows({ files: files.slice(0, 1) }, 'typeof(id) AS type')).toEqual([{ type: 'BIGINT' }]);
});

test.each(['multi-part', 'V2 in JSON', 'V2 in Parquet'])('a %s checkpoint', async (kind) => {
  const { table, log } = await tableOf('SELECT 1 AS id', [field('id', 'integer')], { features: ['v2Checkpoint'] });
  const [protocol, metaData, add] = readFileSync(join(log, logName(0)), 'utf8').split('\r\n');
  const save = async (name: string, lines: string[]) => {
    writeFileSync(join(log, name), lines.join('\n'));
    if (name.endsWith('.json')) return;
    await database.run(`COPY (FROM read_ndjson('${log}/${name}')) TO '${log}/${name}' (FORMAT parquet)`);
  };
  rmSync(join(log, logName(0)));
  if (kind === 'multi-part') {
    await save(logName(4, 'checkpoint.0000000001.0000000002.parquet'), [protocol, metaData]);
    await save(logName(4, 'checkpoint.0000000002.0000000002.parquet'), [add]);
    await save(logName(5, 'checkpoint.0000000001.0000000002.parquet'), [protocol, metaData]);
  } else {
    mkdirSync(join(log, '_sidecars'));
    await save('_sidecars/s.parquet', [add]);
    const name = logName(
      4,
      `checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.${kind.endsWith('JSON') ? 'json' : 'parquet'}`,
    );
    await save(name, [protocol, metaData, '{"sidecar": {"path": "s.parquet", "sizeInBytes": 1}}']);
  }
  writeFileSync(join(log, logName(5)), '{"commitInfo": {}}');
  writeFileSync(join(log, '_last_checkpoint'), '{"version": 5}');
  expect([await ids(table), (await table.snapshot()).version]).toEqual([[1], 5]);
});

test.each([
  [{ features: ['catalogManaged'] }, 'integer', 'uses catalogManaged'],
  [
    { features: ['columnMapping'], configuration: { 'delta.columnMapping.mode': 'id' } },
    'integer',
    'has no column ids',
  ],
  [{ features: ['variantType'] }, 'variant', 'type "variant"'],
  [{ add: { path: '..%2Fother.parquet' } }, 'integer', 'outside its folder'],
  [{ add: { path: 'file:///elsewhere/a.parquet' } }, 'integer', 'outside its folder'],
  [
    { add: { deletionVector: { storageType: 'i', pathOrInlineDv: '00000', sizeInBytes: 4, cardinality: 1 } } },
    'integer',
    'deletion vector',
  ],
])('%j is refused by name', async (setup, type, message) => {
  await expect(read((await tableOf('SELECT 1 AS id', [field('id', type)], setup)).table)).rejects.toThrow(message);
});

test('a gap or a torn commit in the log is an error', async () => {
  const { table, log } = await tableOf('SELECT 1 AS id', [field('id', 'integer')]);
  writeFileSync(join(log, logName(2)), '{"commitInfo": {}}');
  await expect(read(table)).rejects.toThrow(`${logName(1)} is missing`);
  writeFileSync(join(log, logName(1)), '{"commitInfo": {}}\n{"remove": {"pa');
  await expect(read(table)).rejects.toThrow('line 2 of');
});

test("another writer's promises stop a write", async () => {
  const { table } = await tableOf('SELECT 1 AS id', [field('id', 'integer')], { features: ['deletionVectors'] });
  await expect(write(table, 'SELECT 2 AS id')).rejects.toThrow('uses deletionVectors, which Troth cannot write');
});

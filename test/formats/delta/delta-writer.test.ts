import { readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DeltaTable, parseAsOf } from '../../../src/formats/delta/delta-table.ts';
import { stageRows } from '../../../src/formats/delta/stage-rows.ts';
import { LocalStore } from '../../../src/storage/local-store.ts';
import { folderWith } from '../../support/cli.ts';
import { database, ids, read, write } from './table-kit.ts';

const newTable = () => new DeltaTable(new LocalStore(join(folderWith(), 'o[1] é')));
const dataFiles = async ({ store }: DeltaTable) => (await store.list()).filter(({ key }) => key.includes('part-'));
const day = (id: number, date: string) => `SELECT ${id} AS id, DATE '${date}' AS day`;

test('a commit replaces its partitions and leaves the rest', async () => {
  const table = newTable();
  await write(table, `${day(1, '2026-01-01')} UNION ALL ${day(2, '2026-01-02')}`, 'table', ['day']);
  await write(table, day(3, '2026-01-02'), [{ day: '2026-01-02' }], ['day']);
  await write(table, `${day(4, '2026-01-01')} WHERE false`, [{ day: '2026-01-01' }], ['day']);
  expect([await ids(table, 0), await ids(table, 1), await read(table)]).toEqual([
    [1, 2],
    [1, 3],
    [{ id: 3, day: '2026-01-02' }],
  ]);
  await expect(write(table, day(5, '2026-01-05'), [{ day: '2026-01-01' }], ['day'])).rejects.toThrow('outside');
  await expect(write(table, day(5, '2026-01-05'), 'nothing')).rejects.toThrow('partitioned by [day]');
});

test('awkward partition values come back as written', async () => {
  const table = newTable();
  const values = ['NULL', '__HIVE_DEFAULT_PARTITION__', 'a/b=c %41+', "é'*", '..', null];
  const rows = values.map((value, id) => `(${id}, ${value === null ? 'NULL' : `$$${value}$$`})`);
  await write(table, `FROM (VALUES ${rows}) t(id, p)`, 'table', ['p']);
  expect((await read(table)).map(({ p }) => p)).toEqual(values);
  await expect(write(table, "SELECT 1 AS id, '' AS p", 'table', ['p'])).rejects.toThrow('empty text');
});

test('a time names its partition in any UTC spelling', async () => {
  const table = newTable();
  const hour = (id: number) => `SELECT ${id} AS id, TIMESTAMPTZ '2026-01-01 10:00+01' AS hour`;
  await write(table, hour(1), 'table', ['hour']);
  await write(table, hour(2), [{ hour: '2026-01-01T09:00Z' }], ['hour']);
  expect(await read(table, undefined, 'id, hour::VARCHAR AS hour')).toEqual([
    { id: 2, hour: '2026-01-01 09:00:00+00' },
  ]);
});

test('of several writers that read one version, one wins and the others leave nothing', async () => {
  const table = newTable();
  const base = await write(table, 'SELECT 0 AS id');
  const staged = await Promise.all([1, 2, 3, 4].map((id) => stageRows(database, `SELECT ${id} AS id`)));
  const outcomes = await Promise.allSettled(staged.map((rows) => table.commit({ base, rows, replace: 'table' })));
  const codes = outcomes.map((outcome) => (outcome.status === 'fulfilled' ? 'won' : outcome.reason.code));
  expect(codes.toSorted()).toEqual(['delta-conflict', 'delta-conflict', 'delta-conflict', 'won']);
  expect(await ids(table)).toEqual([codes.indexOf('won') + 1]);
  expect(await dataFiles(table)).toHaveLength(2);
});

test('columns can be added and widened, but kept rows never lose data', async () => {
  const table = newTable();
  await write(table, "SELECT 1 AS id, 1.25::DECIMAL(4,2) AS amount, 'a' AS p", 'table', ['p']);
  const wider = "SELECT 2::BIGINT AS id, 100.125::DECIMAL(9,3) AS amount, 'b' AS p, true AS added";
  await write(table, wider, [{ p: 'b' }], ['p']);
  expect(await read(table)).toEqual([
    { id: '1', amount: '1.250', p: 'a', added: null },
    { id: '2', amount: '100.125', p: 'b', added: true },
  ]);
  const next = (sql: string) => write(table, sql, [{ p: 'b' }], ['p']);
  await expect(next(wider.replace('DECIMAL(9,3)', 'INTEGER'))).rejects.toThrow(
    'amount changes from DECIMAL(9,3) to INTEGER',
  );
  await expect(next(wider.replace(', true AS added', ''))).rejects.toThrow('added is gone');
  expect(await read(table, 0)).toEqual([{ id: 1, amount: '1.25', p: 'a' }]);
});

test('history, time travel and restore', async () => {
  const table = newTable();
  const rows = await stageRows(database, 'SELECT 1 AS id');
  const first = await table.commit({ base: undefined, rows, replace: 'table', metadata: { run: 'a' } });
  const second = await write(table, "SELECT 2 AS id, 'x' AS note");
  await table.restore(0, { reason: 'bad run' });
  expect(await read(table)).toEqual([{ id: 1 }]);
  expect(await table.history()).toMatchObject([
    { version: 2, operation: 'RESTORE', parameters: { version: '0' }, metadata: { reason: 'bad run' } },
    { version: 1, committedAt: second.committedAt },
    { version: 0, operation: 'WRITE', metadata: { run: 'a' } },
  ]);
  expect(await ids(table, second.committedAt)).toEqual([2]);
  expect(await ids(table, new Date(+second.committedAt - 1))).toEqual([1]);
  await expect(table.snapshot(new Date(+first.committedAt - 1))).rejects.toThrow('no version as old as');
  await expect(table.snapshot(3)).rejects.toThrow('has no version 3');
});

test('a checkpoint stands in for the commits before it', async () => {
  const table = newTable();
  for (let id = 0; id < 12; id++)
    await write(table, `SELECT ${id} AS id, nullif(${id % 3}, 0) AS p`, [{ p: id % 3 ? `${id % 3}` : null }], ['p']);
  const log = join(table.store.location, '_delta_log');
  for (const name of readdirSync(log).filter((each) => /^0{19}\d\.json/.test(each))) rmSync(join(log, name));
  expect([await ids(table), await ids(table, 10)]).toEqual([
    [9, 10, 11],
    [8, 9, 10],
  ]);
  await expect(table.snapshot(9)).rejects.toMatchObject({ hint: 'It has versions 10 to 11.' });
});

test('clean-up keeps the checkpoint that the oldest retained version starts from', async () => {
  const table = newTable();
  await write(table, 'SELECT 1 AS id, NULL::DATE AS "a ""day" ');
  for (let version = 1; version <= 31; version++) await table.restore(0);
  await table.cleanUp({ retainMs: 0, retainVersions: 5 });
  const checkpoints = readdirSync(join(table.store.location, '_delta_log')).filter((name) => name.endsWith('.parquet'));
  expect(checkpoints.map((name) => Number.parseInt(name, 10))).toEqual([20, 30]);
  expect(await ids(table, 27)).toEqual([1]);
  const { files } = await table.snapshot();
  expect(JSON.parse(files[0].add.stats)).toEqual({ numRecords: 1, nullCount: { id: 0, 'a "day': 1 } });
});

test('clean-up deletes what no retained version needs, and spares a write in progress', async () => {
  const table = newTable();
  for (const id of [0, 1, 2]) await write(table, `SELECT ${id} AS id`);
  const [abandoned, inProgress] = ['part-old.parquet', 'part-new.parquet'].map((name) =>
    join(table.store.location, name),
  );
  for (const path of [abandoned, inProgress]) writeFileSync(path, '');
  utimesSync(abandoned, 0, 0);
  expect(await table.cleanUp({ retainMs: 3600_000 })).toEqual({ oldestRetained: 0, deletedFiles: 1 });
  expect(await table.cleanUp({ retainMs: 0, retainVersions: 2 })).toEqual({ oldestRetained: 1, deletedFiles: 1 });
  expect([await ids(table, 1), (await dataFiles(table)).length]).toEqual([[1], 3]);
  await expect(ids(table, 0)).rejects.toThrow('which version 0 of the table needs');
  await expect(table.restore(0)).rejects.toThrow('a clean-up has removed it');
});

test('a clean-up in the middle of a restore leaves the restored files alone', async () => {
  const table = newTable();
  for (const id of [0, 1]) await write(table, `SELECT ${id} AS id`);
  class Interrupted extends LocalStore {
    override async putIfAbsent(key: string, content: string) {
      await table.cleanUp({ retainMs: 0 });
      return super.putIfAbsent(key, content);
    }
  }
  await new DeltaTable(new Interrupted(table.store.location)).restore(0);
  expect(await ids(table)).toEqual([0]);
});

test('any run of writes, restores and clean-ups agrees with a list of versions', async () => {
  const step = fc.record({ kind: fc.constantFrom('write', 'write', 'restore', 'clean'), pick: fc.nat(2) });
  const property = fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 16 }), async (steps) => {
    const table = newTable();
    const versions: Record<string, number>[] = [];
    let oldest = 0;
    for (const { kind, pick } of steps) {
      if (kind === 'write' || versions.length === 0) {
        await write(table, `SELECT ${versions.length} AS id, ${pick} AS p`, [{ p: `${pick}` }], ['p']);
        versions.push({ ...versions.at(-1), [pick]: versions.length });
      } else if (kind === 'restore') {
        const target = Math.max(oldest, versions.length - 2 - pick);
        await table.restore(target);
        versions.push(versions[target]);
      } else {
        await table.cleanUp({ retainMs: 0, retainVersions: 2 + pick });
        oldest = Math.max(oldest, versions.length - 2 - pick);
      }
    }
    for (let version = oldest; version < versions.length; version++) {
      expect(await ids(table, version)).toEqual(Object.values(versions[version]).sort((a, b) => a - b));
    }
  });
  await fc.assert(property, { numRuns: 3, seed: 7 });
});

test('versions and times as people type them', () => {
  expect(['7', '2026-01-31', '2026-01-31 09:00', '2026-01-31T09:00:00+01:00'].map(parseAsOf)).toEqual([
    7,
    ...['00', '09', '08'].map((hour) => new Date(`2026-01-31T${hour}:00:00Z`)),
  ]);
  for (const text of ['yesterday', '01/02/2026', '2026-02-30', '-1']) expect(() => parseAsOf(text)).toThrow('neither');
});

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DeltaTable } from '../../../src/formats/delta/delta-table.ts';
import { checkPath, column, parquetOf, problems, reasons } from '../../run/harness.ts';
import { requestFor } from '../../storage/request.ts';
import { folderWith } from '../../support/cli.ts';
import { ids, write } from './table-kit.ts';

const firstCommit = '_delta_log/00000000000000000000.json';
const asDelta = { keys: { format: 'delta' } };

async function tableOf(select: string, types: Record<string, string>) {
  const folder = folderWith({ [firstCommit]: '' });
  const { size } = statSync(await parquetOf(select, join(folder, 'a.parquet')));
  const fields = Object.entries(types).map(([name, type]) => ({ name, type, nullable: true, metadata: {} }));
  const actions = [
    { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
    { metaData: { id: 'x', schemaString: JSON.stringify({ type: 'struct', fields }), partitionColumns: [] } },
    { add: { path: 'a.parquet', partitionValues: {}, size, modificationTime: 0, dataChange: true } },
  ];
  writeFileSync(join(folder, firstCommit), actions.map((action) => JSON.stringify(action)).join('\n'));
  return folder;
}

test("a table's columns and types are its log's", async () => {
  const folder = await tableOf("SELECT 7 AS _row_id, 1 AS id, TIMESTAMP '2026-01-01' AS seen", {
    id: 'long',
    seen: 'timestamp',
  });
  const properties = [column('id', 'integer'), column('seen', 'timestamp', { logicalTypeOptions: { timezone: true } })];
  const table = { customProperties: [{ property: 'noExtraColumns', value: true }] };
  expect(reasons(await checkPath(folder, properties, { ...asDelta, table }))).toBe('');
});

test('a column of a type that cannot be read is an error only where it is declared', async () => {
  const folder = await tableOf("SELECT -1 AS id, {value: 'x'::BLOB} AS extra", { id: 'long', extra: 'variant' });
  const id = column('id', 'integer', { unique: true, logicalTypeOptions: { minimum: 0 } });
  expect(problems(await checkPath(folder, [id], asDelta))).toEqual({ id__field_minimum: 1 });
  expect(reasons(await checkPath(folder, [id, column('extra', 'object')], asDelta))).toContain('the type variant');
});

test('a timestamp partition is logged in UTC, and is the same partition as one logged with no zone', async () => {
  const folder = folderWith();
  const table = await DeltaTable.open(folder, requestFor(folder));
  const rows = (id: number) => `SELECT ${id} AS id, TIMESTAMPTZ '2026-01-01 10:00:00+01' AS hour`;
  await write(table, rows(1), 'table', ['hour']);
  const log = readFileSync(join(folder, firstCommit), 'utf8');
  expect(log).toContain('"hour":"2026-01-01T09:00:00.000000Z"');

  writeFileSync(join(folder, firstCommit), log.replace('T09:00:00.000000Z', ' 09:00:00.000000'));
  const older = await DeltaTable.open(folder, requestFor(folder));
  await write(older, rows(2), 'nothing', ['hour']);
  expect(new Set((await older.snapshot()).files.map(({ partition }) => partition.hour)).size).toBe(1);
  await write(older, rows(3), [{ hour: '2026-01-01T09:00:00Z' }], ['hour']);
  expect(await ids(older)).toEqual([3]);
});

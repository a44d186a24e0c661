import { afterAll } from 'vitest';
import { DuckDb } from '../../../src/duckdb/duckdb.ts';
import type { Commit } from '../../../src/formats/delta/commit.ts';
import type { AsOf, DeltaTable } from '../../../src/formats/delta/delta-table.ts';
import { tableQuery } from '../../../src/formats/delta/snapshot-files.ts';
import { stageRows } from '../../../src/formats/delta/stage-rows.ts';
import { scratch } from '../../storage/request.ts';

export const database = await DuckDb.open();
afterAll(() => database.close());

export async function write(
  table: DeltaTable,
  sql: string,
  replace: Commit['replace'] = 'table',
  partitionBy: string[] = [],
) {
  return table.commit({ base: await table.latest(), rows: await stageRows(database, sql, partitionBy), replace });
}

export async function read(table: DeltaTable, asOf?: AsOf, columns = '*') {
  const snapshot = await table.snapshot(asOf);
  return database.rows(
    `SELECT ${columns} FROM (${tableQuery(snapshot, await table.files(snapshot, scratch))}) ORDER BY 1`,
  );
}

export const ids = async (table: DeltaTable, asOf?: AsOf) => (await read(table, asOf)).map(({ id }) => Number(id));

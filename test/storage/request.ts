import { afterAll } from 'vitest';
import { Settings } from '../../src/config/settings.ts';
import { parseContract } from '../../src/contract/read-contract.ts';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import type { FileRequest, FileSet } from '../../src/storage/data-file.ts';
import { Scratch } from '../../src/support/scratch.ts';
import { quoteLiteralPath } from '../../src/support/sql-text.ts';

export const scratch = new Scratch();
afterAll(() => scratch.remove());

export function requestFor(location: string, more: Partial<FileRequest> = {}): FileRequest {
  const settings = new Settings({ AWS_EC2_METADATA_DISABLED: 'true' });
  return { location, baseFolders: [], options: {}, expectedColumns: [], settings, trusted: true, scratch, ...more };
}

/** A contract that asks for an integer key `id`. */
export function contractFor(server: Record<string, unknown>, table = 'orders') {
  const schema = [{ name: table, properties: [{ name: 'id', logicalType: 'integer', primaryKey: true }] }];
  const document = { apiVersion: 'v3.1.0', kind: 'DataContract', id: 'orders', version: '1.0.0', status: 'active' };
  const text = JSON.stringify({ ...document, servers: [{ server: 'test', ...server }], schema });
  return parseContract(text, { location: 'orders.yaml', fetched: false });
}

export async function query(sql: string) {
  const database = await DuckDb.open();
  return database.rows(sql).finally(() => database.close());
}

/** The rows of a set of Parquet files, without partition values. */
export function parquetRows({ files }: Pick<FileSet, 'files'>, columns = '*') {
  const paths = files.map(({ path }) => quoteLiteralPath(path));
  return query(
    `SELECT ${columns} FROM read_parquet([${paths}], union_by_name = true, hive_partitioning = false) ORDER BY 1`,
  );
}

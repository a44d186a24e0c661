// Runs a query on a server.

import { DuckDb } from '../../duckdb/duckdb.ts';
import { parquetRelation } from '../../products/logic/sandbox.ts';
import type { QueryRequest } from '../../products/query.ts';
import { type QueryResult, resultOf } from '../../products/query-result.ts';
import { Scratch } from '../../support/scratch.ts';
import type { RemoteProducts } from './remote-products.ts';

/** Saves a server's answer as a file that lasts as long as `use`. */
export async function withRemoteAnswer<Result>(
  remote: RemoteProducts,
  { sql, asOf, rejected, format }: QueryRequest & { format: 'json' | 'csv' | 'parquet' },
  use: (path: string, maskedColumns: string | null) => Promise<Result>,
): Promise<Result> {
  const scratch = new Scratch();
  try {
    const path = scratch.newPath(`.${format}`);
    const headers = await remote.query({ sql, as_of: asOf, rejected, format }, path);
    return await use(path, headers.get('x-masked-columns'));
  } finally {
    scratch.remove();
  }
}

export async function withParquetResult<Result>(
  path: string,
  use: (result: QueryResult) => Promise<Result>,
): Promise<Result> {
  const database = await DuckDb.open();
  try {
    await database.run(`CREATE VIEW answer AS ${parquetRelation(path).query}`);
    return await use(await resultOf(database, 'answer'));
  } finally {
    database.close();
  }
}

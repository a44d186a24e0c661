// Reads a product's published versions, to feed a serving store.

import type { DuckDBConnection } from '@duckdb/node-api';
import { DuckDb } from '../duckdb/duckdb.ts';
import type { DeltaTable } from '../formats/delta/delta-table.ts';
import type { Snapshot } from '../formats/delta/table-state.ts';
import type { Product } from '../products/manifest/product.ts';
import { keyOfPartition, readSnapshot } from '../products/product-table.ts';
import { TrothError } from '../support/errors.ts';

export type TextRow = (string | null)[];

const memoryLimit = 2 ** 29;

function filesByPartition({ files }: Snapshot): Map<string, string> {
  const paths = new Map<string, string>();
  for (const { partition, add } of files.toSorted((a, b) => (a.add.path < b.add.path ? -1 : 1))) {
    const key = keyOfPartition(partition);
    paths.set(key, `${paths.get(key) ?? ''}\n${add.path}`);
  }
  return paths;
}

/** Nothing in place of a version that a clean-up has removed. */
export function unlessRemoved<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  return reading.catch((error) => {
    if (error instanceof TrothError && ['delta-version-missing', 'data-missing'].includes(error.code)) return undefined;
    throw error;
  });
}

/** Reads a product's published versions, to feed a serving store. */
export class LakeReader {
  readonly product: Product;
  readonly table: DeltaTable;
  readonly database: DuckDb;
  readonly #signal: AbortSignal | undefined;

  private constructor(product: Product, table: DeltaTable, database: DuckDb, signal: AbortSignal | undefined) {
    this.product = product;
    this.table = table;
    this.database = database;
    this.#signal = signal;
  }

  static async use<Result>(
    { product, table, signal }: { product: Product; table: DeltaTable; signal: AbortSignal | undefined },
    work: (lake: LakeReader) => Promise<Result>,
  ): Promise<Result> {
    const database = await DuckDb.open({ memoryLimit, signal });
    try {
      return await work(new LakeReader(product, table, database, signal));
    } finally {
      database.close();
    }
  }

  async rows(snapshot: Snapshot, wanted?: (partition: string) => boolean): Promise<string> {
    return (await readSnapshot(this.product, this.table, snapshot, this.database.scratch, wanted)).query;
  }

  /** Queries for the rows of the partitions that differ, as they were and as they are. */
  async differing(before: Snapshot, after: Snapshot): Promise<[string, string]> {
    const [was, is] = [filesByPartition(before), filesByPartition(after)];
    const differs = (key: string): boolean => was.get(key) !== is.get(key);
    return [await this.rows(before, differs), await this.rows(after, differs)];
  }

  async count(query: string): Promise<number> {
    return Number((await this.database.rows(`SELECT count(*) AS total FROM (${query})`))[0]?.total);
  }

  /** Hands over a query's text columns a batch at a time. A batch is written while the next is read. */
  stream(query: string, take: (rows: TextRow[]) => Promise<unknown>): Promise<void> {
    return this.database.withConnection(async (connection: DuckDBConnection) => {
      let writing: Promise<unknown> | undefined;
      try {
        for await (const chunk of await connection.stream(query)) {
          const rows = chunk.getRows() as TextRow[];
          await writing;
          this.#signal?.throwIfAborted();
          writing = take(rows);
          writing.catch(() => {});
        }
      } finally {
        await writing;
      }
      this.#signal?.throwIfAborted();
    });
  }
}

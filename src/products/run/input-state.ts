import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import type { ObjectStore, StoredObject } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import type { Product } from '../manifest/product.ts';
import { lakeAccess, productLocation } from '../product-table.ts';

/** A Parquet file for each table of an input. */
export type TableFiles = Map<string, string>;

type StoredFiles = Record<string, StoredObject>;

/** The rows and cursor of a connector input as of the product's last publish. The two change in one step. */
export interface InputState {
  cursor: string | undefined;
  /** Empty when nothing is kept, or what is kept came from another source. */
  open(scratch: Scratch): Promise<TableFiles>;
  /** Does nothing if another run has replaced the state meanwhile. */
  replace(tables: TableFiles, cursor: string | undefined): Promise<void>;
}

export async function loadInputState(
  context: ProductContext,
  product: Product,
  input: string,
  sourceHash: string,
): Promise<InputState> {
  const { db } = context;
  const key = { product: product.name, major: product.major, input };
  const row = await db
    .selectFrom('input_states')
    .selectAll()
    .where((where) => where.and(key))
    .executeTakeFirst();
  const stored: StoredFiles = JSON.parse(row?.files ?? '{}');
  const applies = row?.source_hash === sourceHash;
  const lake = (): Promise<ObjectStore> =>
    openObjectStore(`${productLocation(context, product)}/inputs`, lakeAccess(context));
  return {
    cursor: (applies && row.cursor) || undefined,
    async open(scratch) {
      if (!applies) return new Map();
      const paths = await (await lake()).localPaths(Object.values(stored), scratch);
      return new Map(Object.keys(stored).map((name, index) => [name, paths[index] as string]));
    },
    async replace(tables, cursor) {
      const store = await lake();
      const files: StoredFiles = {};
      for (const [name, path] of tables) {
        files[name] = { key: `v${product.major}/${input}/${randomUUID()}.parquet`, size: statSync(path).size };
        await store.putFile(files[name].key, path);
      }
      const values = {
        source_hash: sourceHash,
        cursor: cursor ?? null,
        files: JSON.stringify(files),
        updated_at: context.now().getTime(),
      };
      const write = row
        ? db
            .updateTable('input_states')
            .set(values)
            .where((where) => where.and({ ...key, files: row.files }))
            .returning('input')
        : db
            .insertInto('input_states')
            .values({ ...key, ...values })
            .onConflict((conflict) => conflict.doNothing())
            .returning('input');
      const unused = (await write.executeTakeFirst()) ? stored : files;
      for (const object of Object.values(unused)) await store.delete(object.key);
    },
  };
}

// Erases rows from a product's Delta table: a commit without them, and then the deletion of each file that held any.

import type { DeltaTable } from '../../formats/delta/delta-table.ts';
import { keyOf } from '../../formats/delta/log.ts';
import type { Snapshot, StagedFile } from '../../formats/delta/table-state.ts';
import { provenanceOf, shortHash, tagsFor } from '../../products/freshness/provenance.ts';
import { writeParquet } from '../../products/logic/sandbox.ts';
import { type Product, primaryKeyOf } from '../../products/manifest/product.ts';
import { type CommitNote, keyOfPartition, openTable } from '../../products/product-table.ts';
import { partitionOf } from '../../storage/hive-partitions.ts';
import type { StoredObject } from '../../storage/object-store.ts';
import { Scratch } from '../../support/scratch.ts';
import { quoteName } from '../../support/sql-text.ts';
import type { Erasure, FoundCopy } from './erasure.ts';
import { type ErasedKeys, parquetRows, RowFinder, type Selection } from './find-rows.ts';

const filesAtOnce = 100;

export interface FoundInTable {
  /** The keys of the current rows that go. Their earlier states go with them, whatever those held. */
  keys: ErasedKeys;
  earlier: FoundCopy;
  /** `between` is called after the commit, while the files that it replaced can still be read. */
  current(between: () => Promise<void>): FoundCopy;
}

type Visit = (finder: RowFinder, found: { object: StoredObject; path: string; index: number }[]) => Promise<void>;

/** Gives the number of matching rows by key of file. Only a batch of files is downloaded at a time. */
async function search(
  erasure: Erasure,
  table: DeltaTable,
  objects: StoredObject[],
  selection: Selection,
  visit?: Visit,
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (let start = 0; start < objects.length; start += filesAtOnce) {
    const [batch, scratch] = [objects.slice(start, start + filesAtOnce), new Scratch()];
    try {
      const paths = await table.store.localPaths(batch, scratch);
      const files = batch.map((object, index) => ({
        object,
        index,
        path: paths[index] as string,
        constants: partitionOf(`/${object.key}`),
      }));
      await RowFinder.use(erasure.context, [...paths, ...(selection.keys?.files ?? [])], async (finder) => {
        const found = await finder.find(parquetRows(files), selection);
        if (found.size === 0) return;
        const matching = files.filter(({ index }) => found.has(index));
        for (const { object, index } of matching) counts.set(object.key, found.get(index) as number);
        await erasure.noteValues(finder);
        await visit?.(finder, matching);
      });
    } finally {
      scratch.remove();
    }
  }
  return counts;
}

const total = (counts: Map<string, number>): number => [...counts.values()].reduce((sum, count) => sum + count, 0);

export async function findInTable(
  erasure: Erasure,
  product: Product,
  selection: Selection,
  isDryRun: boolean,
): Promise<FoundInTable> {
  const table = await openTable(erasure.context, product);
  const { store } = table;
  const base = await table.latest();
  const live = new Set(base?.files.map(({ add }) => keyOf(store, add.path)));
  const stored = (await store.list()).filter(({ key }) => !/^_(delta_log|troth)\//.test(key));
  const keys: ErasedKeys = { columns: primaryKeyOf(product), files: [] };
  const rewritten = new Map<string, { path: string; rowCount: number }>();

  const current = await search(
    erasure,
    table,
    stored.filter(({ key }) => live.has(key)),
    selection,
    async (finder, found) => {
      if (keys.columns.length > 0) {
        const { path } = await writeParquet(
          finder.database,
          `SELECT DISTINCT ${keys.columns.map(quoteName)} ${finder.foundRows}`,
        );
        keys.files.push(await erasure.keep(path));
      }
      for (const { object, path, index } of isDryRun ? [] : found) {
        const rest = await finder.without(path, index);
        rewritten.set(object.key, { ...rest, path: await erasure.keep(rest.path) });
      }
    },
  );
  const unused = stored.filter(({ key }) => !live.has(key));
  const earlier = await search(
    erasure,
    table,
    unused.filter(({ key }) => key.endsWith('.parquet')),
    { ...selection, keys },
  );
  // A killed run's half-written file cannot be searched.
  const unfinished = unused.filter(({ key }) => key.endsWith('.tmp')).map(({ key }) => key);
  const remove = async (objects: string[]): Promise<void> => {
    for (const key of objects) await store.delete(key);
  };
  return {
    keys,
    earlier: {
      place: 'earlier table versions',
      rows: total(earlier),
      remove: () => remove([...earlier.keys(), ...unfinished]),
    },
    current: (between) => ({
      place: 'the current table',
      rows: total(current),
      async remove() {
        if (!base || current.size === 0) return;
        const replaced = await commitWithout(erasure, product, table, base, rewritten);
        await between();
        await remove(replaced);
      },
    }),
  };
}

/** Gives the keys of the files that held erased rows. */
async function commitWithout(
  { context, scratch }: Erasure,
  product: Product,
  table: DeltaTable,
  base: Snapshot,
  rewritten: Map<string, { path: string; rowCount: number }>,
): Promise<string[]> {
  const { store } = table;
  const partitions = new Map(
    base.files
      .filter(({ add }) => rewritten.has(keyOf(store, add.path)))
      .map(({ partition }) => [keyOfPartition(partition), partition]),
  );
  const files: StagedFile[] = [];
  for (const { partition, add } of base.files.filter((file) => partitions.has(keyOfPartition(file.partition)))) {
    const key = keyOf(store, add.path);
    const rows = rewritten.get(key) ?? {
      path: (await store.localPaths([{ key, size: add.size }], scratch))[0] as string,
      rowCount: JSON.parse(add.stats ?? '{}').numRecords,
    };
    const provenance = provenanceOf(add);
    // A new digest makes the partitions that read this one stale.
    const tags =
      provenance && tagsFor({ ...provenance, digest: shortHash(`${provenance.digest} erased at ${base.version}`) });
    files.push({ ...rows, partition, tags });
  }
  const { fields, partitionColumns } = base;
  const isPartitioned = partitionColumns.length > 0;
  const note: CommitNote = {
    formatVersion: 1,
    productVersion: product.version,
    erasedBy: context.actor,
    ...(isPartitioned && { partitions: [...partitions.keys()] }),
  };
  await table.commit({
    base,
    rows: { fields, partitionColumns, files },
    replace: isPartitioned ? [...partitions.values()] : 'table',
    metadata: { ...note },
  });
  return [...rewritten.keys()];
}

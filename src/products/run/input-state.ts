// What a connector input keeps between runs: Parquet files in the lake, and a row in the store that names them.

import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { copyFile, link } from 'node:fs/promises';
import type { TableFiles } from '../../ingest/load/parquet-tables.ts';
import { readState, writeState } from '../../ingest/resource-state.ts';
import type { ObjectStore, StoredObject } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { connectorInputs, type Product } from '../manifest/product.ts';
import { lakeAccess, productLocation } from '../product-table.ts';
import { dropSlotsOf, slotsOf } from './input-slots.ts';
import type { InputProgress } from './pull-request.ts';

/** A row of `input_states`. A copy lies beside its files, so that the lake alone can restore it. */
interface Generation {
  source_hash: string;
  cursor: string | null;
  files: string;
  updated_at: number;
}

/** The rows and progress of a connector input as of the product's last publish. The two change in one step. */
export interface InputState {
  /** Unset when nothing is kept. */
  sourceHash: string | undefined;
  progress: InputProgress;
  /** This run's own links or copies, which outlast a replacement by another run. */
  tables: TableFiles;
  /** With no `tables` the kept ones stay. It resolves to false, and does nothing, if another run was first. */
  replace(next: { sourceHash: string; progress: InputProgress; tables?: TableFiles | undefined }): Promise<boolean>;
}

const filesOf = (generation: Generation | undefined): Record<string, StoredObject> =>
  JSON.parse(generation?.files ?? '{}');
const keysOf = (generation: Generation | undefined): string[] =>
  Object.values(filesOf(generation)).map(({ key }) => key);
const copyKeysOf = (generation: Generation | undefined): string[] =>
  keysOf(generation)
    .slice(0, 1)
    .map((key) => `${key}.json`);

export function progressIn(cursor: string | null | undefined): InputProgress {
  if (!cursor) return {};
  const stored = JSON.parse(cursor);
  // Version 0.1.0 stored a topic's offsets as they were.
  return stored.format === undefined ? { offsets: stored } : readState(cursor);
}

class KeptInput {
  readonly #context: ProductContext;
  readonly #product: Product;
  readonly #key: { product: string; major: number; input: string };

  constructor(context: ProductContext, product: Product, input: string) {
    this.#context = context;
    this.#product = product;
    this.#key = { product: product.name, major: product.major, input };
  }

  get prefix(): string {
    return `v${this.#key.major}/${this.#key.input}/`;
  }

  lake(): Promise<ObjectStore> {
    return openObjectStore(`${productLocation(this.#context, this.#product)}/inputs`, lakeAccess(this.#context));
  }

  current(): Promise<Generation | undefined> {
    return this.#context.db
      .selectFrom('input_states')
      .select(['source_hash', 'cursor', 'files', 'updated_at'])
      .where((where) => where.and(this.#key))
      .executeTakeFirst();
  }

  async open(generation: Generation | undefined, scratch: Scratch): Promise<TableFiles> {
    const [files, tables]: [Record<string, StoredObject>, TableFiles] = [filesOf(generation), new Map()];
    if (keysOf(generation).length === 0) return tables;
    const paths = await (await this.lake()).localPaths(Object.values(files), scratch);
    for (const [index, name] of Object.keys(files).entries()) {
      const [path, own] = [paths[index] as string, scratch.newPath('.parquet')];
      await link(path, own).catch(() => copyFile(path, own));
      tables.set(name, own);
    }
    return tables;
  }

  async store(tables: TableFiles): Promise<string> {
    const files: Record<string, StoredObject> = {};
    for (const [name, path] of tables) {
      files[name] = { key: `${this.prefix}${randomUUID()}.parquet`, size: statSync(path).size };
      await (await this.lake()).putFile(files[name].key, path);
    }
    return JSON.stringify(files);
  }

  /** Changes the row only if it is still `before`. */
  async swap(before: Generation | undefined, next: Generation): Promise<boolean> {
    const { db } = this.#context;
    const write = before
      ? db
          .updateTable('input_states')
          .set(next)
          .where((where) => where.and({ ...this.#key, files: before.files }))
          .where('cursor', before.cursor === null ? 'is' : '=', before.cursor)
          .returning('input')
      : db
          .insertInto('input_states')
          .values({ ...this.#key, ...next })
          .onConflict((conflict) => conflict.doNothing())
          .returning('input');
    return (await write.executeTakeFirst()) !== undefined;
  }

  async replace(before: Generation | undefined, next: Generation): Promise<boolean> {
    const isFirst = await this.swap(before, next);
    const unused = isFirst ? before : next;
    if (isFirst) for (const key of copyKeysOf(next)) await (await this.lake()).put(key, JSON.stringify(next));
    if (before?.files !== next.files)
      for (const key of [...copyKeysOf(unused), ...keysOf(unused)]) await (await this.lake()).delete(key);
    return isFirst;
  }

  async forget(): Promise<void> {
    await this.#context.db
      .deleteFrom('input_states')
      .where((where) => where.and(this.#key))
      .execute();
    await this.sweep();
  }

  /** Deletes every file but those of one generation, such as what a killed run has left. */
  async sweep(kept?: Generation): Promise<void> {
    const [lake, used] = [await this.lake(), [...copyKeysOf(kept), ...keysOf(kept)]];
    for (const { key } of await lake.list(this.prefix)) if (!used.includes(key)) await lake.delete(key);
  }
}

export async function loadInputState(
  context: ProductContext,
  product: Product,
  input: string,
  scratch: Scratch,
): Promise<InputState> {
  const kept = new KeptInput(context, product, input);
  for (;;) {
    let generation = await kept.current();
    const tables = await kept.open(generation, scratch).catch(async (error) => {
      // Another run has replaced the state since it was looked up, and deleted these files.
      if ((await kept.current())?.files === generation?.files) throw error;
    });
    if (!tables) continue;
    return {
      sourceHash: generation?.source_hash,
      progress: progressIn(generation?.cursor),
      tables,
      async replace({ sourceHash, progress, tables: replacements }) {
        const files = replacements ? await kept.store(replacements) : (generation?.files ?? '{}');
        const next = {
          source_hash: sourceHash,
          cursor: writeState(progress),
          files,
          updated_at: context.now().getTime(),
        };
        if (
          next.files === generation?.files &&
          next.cursor === generation.cursor &&
          sourceHash === generation.source_hash
        )
          return true;
        const isFirst = await kept.replace(generation, next);
        if (isFirst) generation = next;
        return isFirst;
      },
    };
  }
}

/** Drops an input's rows, its cursor and its replication slot, so that the next run starts afresh. */
export async function resetInput(context: ProductContext, product: Product, input: string): Promise<void> {
  const kept = new KeptInput(context, product, input);
  await dropSlotsOf(context, progressIn((await kept.current())?.cursor));
  await kept.forget();
}

/** Drops the replication slots of a product's inputs that no running version captures any more. Their rows stay. */
export async function releaseRemovedInputs(context: ProductContext, name: string): Promise<void> {
  const rows = await context.db
    .selectFrom('input_states')
    .select(['major', 'input', 'cursor'])
    .where('product', '=', name)
    .execute();
  const holders = rows.filter(({ cursor }) => slotsOf(progressIn(cursor)).length > 0);
  if (holders.length === 0) return;
  const deployments = await Deployments.open(context.db);
  const running = await Promise.all(deployments.current(name).map((deployment) => deployments.load(deployment)));
  for (const { major, input, cursor } of holders) {
    const inputs = running.filter((product) => product.major === major).flatMap(connectorInputs);
    if (inputs.some(({ id, ingestion_strategy }) => id === input && ingestion_strategy === 'cdc')) continue;
    const progress = progressIn(cursor);
    await dropSlotsOf(context, progress);
    const released = {
      ...progress,
      unusedSlot: undefined,
      fingerprints: { ...progress.fingerprints, replication: undefined },
    };
    await context.db
      .updateTable('input_states')
      .set({ cursor: writeState(released) })
      .where((where) => where.and({ product: name, major, input, cursor }))
      .execute();
  }
}

/** Where the store names files that are gone, takes the newest generation that the lake has whole, or else starts afresh. */
export async function recoverInputState(
  context: ProductContext,
  product: Product,
  input: string,
): Promise<'intact' | 'recovered' | 'reset'> {
  const kept = new KeptInput(context, product, input);
  const [lake, current] = [await kept.lake(), await kept.current()];
  const present = (await lake.list(kept.prefix)).map(({ key }) => key);
  const isWhole = (generation: Generation): boolean => keysOf(generation).every((key) => present.includes(key));
  const copies: Generation[] = [];
  for (const key of present.filter((name) => name.endsWith('.json')))
    copies.push(JSON.parse(String(await lake.get(key))));
  const newest = copies.filter(isWhole).sort((a, b) => b.updated_at - a.updated_at)[0];
  if (current ? isWhole(current) && (keysOf(current).length > 0 || !newest) : !newest) return 'intact';
  if (newest) await kept.swap(current, newest);
  else await kept.forget();
  return newest ? 'recovered' : 'reset';
}

/** Replaces the kept tables with what `rewrite` makes of them, and leaves no older copy. */
export async function rewriteKeptTables(
  context: ProductContext,
  product: Product,
  input: string,
  rewrite: (tables: TableFiles) => Promise<TableFiles>,
): Promise<void> {
  const [kept, scratch] = [new KeptInput(context, product, input), new Scratch()];
  try {
    const before = await kept.current();
    if (!before) return await kept.sweep();
    const files = await kept.store(await rewrite(await kept.open(before, scratch)));
    const next = { ...before, files, updated_at: context.now().getTime() };
    if (!(await kept.replace(before, next))) {
      throw new TrothError('publish-conflict', `A run of ${product.name} changed the input ${input} meanwhile`, {
        hint: 'Try again.',
      });
    }
    await kept.sweep(next);
  } finally {
    scratch.remove();
  }
}

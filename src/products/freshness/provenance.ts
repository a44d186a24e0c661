// What each published partition holds and was built from. It is kept in the Delta log, as a tag on each data file,
// so it follows the rows through checkpoints, rollbacks and copies of the lake.

import { hash } from 'node:crypto';
import type { AddFile } from '../../formats/delta/actions.ts';
import { listRecentLog } from '../../formats/delta/log.ts';
import { loadSnapshot } from '../../formats/delta/snapshot.ts';
import type { Snapshot } from '../../formats/delta/table-state.ts';
import type { ProductContext } from '../context.ts';
import { columnsOf, type Product } from '../manifest/product.ts';
import { snapshotOf } from '../manifest/snapshot.ts';
import { type InputRead, keyOfPartition, openTable } from '../product-table.ts';

export interface Provenance {
  /** Of the partition's rows, in any order. Publishing the same rows again leaves it as it was. */
  digest: string;
  tableVersion: number;
  runId: string;
  /** The key that the logic was given. */
  period: string;
  publishedAt: number;
  productVersion: string;
  logicHash: string;
  reads: ({ id: string } & {
    [Key in 'tableVersion' | 'digest' | 'through' | 'standIn']?: InputRead[Key] | undefined;
  })[];
}

export interface PublishedPartition {
  digest: string;
  /** Null where the table's statistics do not say. */
  rowCount: number | null;
  bytes: number;
  publishedAt: number;
  /** Undefined for rows that Troth 0.1.0 or another writer published. */
  provenance: Provenance | undefined;
}

/** By key, in order. A table without partitions has one, under `wholeTable`. */
export type Contents = ReadonlyMap<string, PublishedPartition>;

export const wholeTable = '';

const tagName = 'troth.provenance.v1';

export const shortHash = (text: string): string => hash('sha256', text).slice(0, 20);

export const tagsFor = (provenance: Provenance): Record<string, string> => ({ [tagName]: JSON.stringify(provenance) });

export function provenanceOf({ tags }: AddFile): Provenance | undefined {
  const tag = tags?.[tagName];
  return tag === undefined ? undefined : JSON.parse(tag);
}

const logicHashes = new WeakMap<Product, string>();

/** Differs between two versions that may give different rows for the same inputs. */
export function logicHashOf(product: Product): string {
  let found = logicHashes.get(product);
  if (found === undefined) {
    const code = Object.entries(snapshotOf(product))
      .filter(([path]) => path === product.entrypoint || path.startsWith('logic/'))
      .map(([, text]) => text.replaceAll('\r\n', '\n'));
    found = shortHash(JSON.stringify([code, columnsOf(product).map(({ name, type }) => [name, type])]));
    logicHashes.set(product, found);
  }
  return found;
}

export function contentsOf(snapshot: Snapshot | undefined): Contents {
  const byKey = new Map<string, PublishedPartition>();
  for (const { partition, add } of snapshot?.files ?? []) {
    const key = keyOfPartition(partition);
    const [other, provenance] = [byKey.get(key), provenanceOf(add)];
    const digest = provenance?.digest ?? shortHash(add.path);
    const [earlier, own] = [other ? other.rowCount : 0, JSON.parse(add.stats || '{}').numRecords ?? null];
    byKey.set(key, {
      digest: other && other.digest !== digest ? shortHash(other.digest + digest) : digest,
      rowCount: earlier === null || own === null ? null : earlier + own,
      bytes: (other?.bytes ?? 0) + add.size,
      publishedAt: provenance?.publishedAt ?? add.modificationTime,
      provenance,
    });
  }
  return new Map([...byKey].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export interface TableState {
  /** Undefined until the table has published. */
  version: number | undefined;
  contents: Contents;
}

/** By location. A server asks after every table again and again, and most have not changed. */
const lastSeen = new Map<string, { mark: string; state: TableState }>();

async function readTableState(context: ProductContext, product: Product): Promise<TableState> {
  const { store } = await openTable(context, product);
  const log = await listRecentLog(store);
  if (log.latest === undefined) return { version: undefined, contents: new Map() };
  const mark = JSON.stringify([log.latest, log.commits.get(log.latest)]);
  const known = lastSeen.get(store.location);
  if (known?.mark === mark) return known.state;
  const state = { version: log.latest, contents: contentsOf(await loadSnapshot(store, log, log.latest)) };
  lastSeen.set(store.location, { mark, state });
  return state;
}

/** Reads each of a tenant's tables at most once, so that one operation sees one state of it. */
export class LakeView {
  readonly context: ProductContext;
  readonly #states = new Map<Product, Promise<TableState>>();

  constructor(context: ProductContext) {
    this.context = context;
  }

  table(product: Product): Promise<TableState> {
    const state = this.#states.get(product) ?? readTableState(this.context, product);
    this.#states.set(product, state);
    return state;
  }
}

// A product's Delta table.

import { DeltaTable } from '../formats/delta/delta-table.ts';
import type { Retention } from '../formats/delta/retention.ts';
import { tableQuery } from '../formats/delta/snapshot-files.ts';
import type { Snapshot } from '../formats/delta/table-state.ts';
import type { Account } from '../ingest/load/account.ts';
import type { StoreAccess } from '../storage/data-file.ts';
import type { PartitionValues } from '../storage/hive-partitions.ts';
import type { Scratch } from '../support/scratch.ts';
import { quoteName } from '../support/sql-text.ts';
import type { ProductContext } from './context.ts';
import type { Relation } from './logic/sandbox.ts';
import { engineType, typeOf } from './manifest/column-type.ts';
import { columnsOf, type Product } from './manifest/product.ts';
import { secondsOf } from './manifest/quantities.ts';
import { calendarOf } from './partitions.ts';

/** What each commit of a product's table records. */
export interface CommitNote {
  formatVersion: 1;
  productVersion: string;
  runId?: string;
  rowCount?: number;
  partitions?: string[];
  inputs?: InputRead[];
  rolledBackBy?: string;
  erasedBy?: string;
}

/** What a run read for one input. */
export interface InputRead {
  id: string;
  productVersion?: string;
  tableVersion?: number;
  partitions?: string[];
  /** Of the rows that the run depends on. */
  digest?: string;
  /** The last partition that the digest covers, if later ones do not count. */
  through?: string;
  connection?: string;
  cursor?: string;
  /** What became of the rows that a connector extracted, where it adds them to those of earlier runs. */
  account?: Account;
  /** Under change data capture, the bytes of log that the slot held back when it was read. */
  replicationLagBytes?: number;
  /** Set when the input was unavailable, and older rows or none stood in for it. */
  standIn?: 'cached' | 'empty';
}

export const periodColumn = '_partition';

export function productLocation({ lake }: ProductContext, product: Product): string {
  return `${lake}/${product.manifests.product.metadata.domain}/${product.name}`;
}

export function lakeAccess({ settings, signal }: ProductContext): StoreAccess {
  return { options: {}, settings, trusted: true, signal };
}

export function openTable(context: ProductContext, product: Product): Promise<DeltaTable> {
  return DeltaTable.open(`${productLocation(context, product)}/v${product.major}`, lakeAccess(context));
}

export function retentionOf({ manifests }: Product): Retention {
  return { retainMs: secondsOf(manifests.product.retention?.period ?? '30d') * 1000, retainVersions: 10 };
}

/** Delta partitions by a column's values, so a period that is not one date gets a column for its key. */
export function deltaPartitionColumn(product: Product): string | undefined {
  const { field, granularity } = calendarOf(product);
  if (!field) return undefined;
  return field.kind === 'date' && granularity === 'day' && columnsOf(product).length > 1 ? field.name : periodColumn;
}

export function keyOfPartition(partition: PartitionValues): string {
  return Object.values(partition)[0] ?? '';
}

/** In order. A partition that was published with no rows is among them. */
export function partitionKeys(snapshot: Snapshot): string[] {
  if (snapshot.partitionColumns.length === 0) return [];
  return [...new Set(snapshot.files.map(({ partition }) => keyOfPartition(partition)))].sort();
}

/** A version's rows with `product`'s columns and types. A column that is newer than the version is null. */
export async function readSnapshot(
  product: Product,
  table: DeltaTable,
  snapshot: Snapshot,
  scratch: Scratch,
  wanted?: (key: string) => boolean,
): Promise<Relation> {
  const where = wanted && ((partition: PartitionValues): boolean => wanted(keyOfPartition(partition)));
  const fileSet = await table.files(snapshot, scratch, { where });
  const columns = columnsOf(product).map((column) => {
    const name = quoteName(column.name);
    const stored = snapshot.fields.find((field) => field.name === column.name);
    // A date that was widened is midnight in UTC, whatever the session's zone.
    const isWidened = stored?.type === 'date' && typeOf(column).kind === 'timestamp';
    const value = isWidened ? `CAST(${name} AS TIMESTAMP) AT TIME ZONE 'UTC'` : name;
    return `CAST(${stored ? value : 'NULL'} AS ${engineType(typeOf(column))}) AS ${name}`;
  });
  return {
    query: `SELECT ${columns.join(', ')} FROM (${tableQuery(snapshot, fileSet)})`,
    files: fileSet.files.map(({ path }) => path),
  };
}

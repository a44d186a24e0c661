// A Delta table's files and metadata at one version.

import type { PartitionValues } from '../../storage/hive-partitions.ts';
import type { AddFile, Protocol, RemoveFile, TableMetadata, Transaction } from './actions.ts';
import type { DeltaField } from './schema.ts';

export interface TableFile {
  /** By column name, in the log's spelling: `2026-01-31`, `2026-01-31 09:00:00.000000`. */
  partition: PartitionValues;
  add: AddFile;
}

/** A table as one version left it. */
export interface Snapshot {
  location: string;
  version: number;
  committedAt: Date;
  fields: DeltaField[];
  partitionColumns: string[];
  files: TableFile[];
  protocol: Protocol;
  metadata: TableMetadata;
  tombstones: RemoveFile[];
  transactions: Transaction[];
}

export interface StagedFile {
  /** A local Parquet file in the table's types, without the partition columns. It must not change afterwards. */
  path: string;
  partition: PartitionValues;
  rowCount: number;
  /** By column, where known. */
  nullCounts?: Record<string, number>;
  /** Kept with the file's entry in the log. */
  tags?: AddFile['tags'] | undefined;
}

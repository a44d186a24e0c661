// The actions of a Delta log.

import type { PartitionValues } from '../../storage/hive-partitions.ts';

// The lines of a Delta log, named as the protocol names them. A checkpoint gives null where a commit omits a key.

export interface DeletionVector {
  storageType: string;
  pathOrInlineDv: string;
  offset?: number | null;
  sizeInBytes: number;
  cardinality: number;
}

export interface RemoveFile {
  /** A URI, usually relative to the table. */
  path: string;
  dataChange: boolean;
  deletionTimestamp?: number | null;
  deletionVector?: DeletionVector | null;
}

export interface AddFile {
  path: string;
  partitionValues: PartitionValues;
  size: number;
  modificationTime: number;
  dataChange: boolean;
  /** JSON text. */
  stats?: string | null;
  tags?: Record<string, string> | null;
  deletionVector?: DeletionVector | null;
}

export interface TableMetadata {
  id: string;
  format: { provider: string; options: Record<string, string> };
  schemaString: string;
  partitionColumns: string[];
  configuration?: Record<string, string> | null;
  createdTime?: number | null;
}

export interface Protocol {
  minReaderVersion: number;
  minWriterVersion: number;
  readerFeatures?: string[] | null;
  writerFeatures?: string[] | null;
}

export interface CommitInfo {
  timestamp?: number;
  inCommitTimestamp?: number;
  operation?: string;
  operationParameters?: Record<string, string>;
  engineInfo?: string;
  txnId?: string;
  userMetadata?: string;
}

export interface Transaction {
  appId: string;
  version: number;
}

export interface Action {
  add?: AddFile | null;
  remove?: RemoveFile | null;
  metaData?: TableMetadata | null;
  protocol?: Protocol | null;
  txn?: Transaction | null;
  commitInfo?: CommitInfo | null;
  sidecar?: { path: string; sizeInBytes: number } | null;
}

/** One data file can be live under one deletion vector and removed under another. */
export function identityOf({ path, deletionVector }: AddFile | RemoveFile): string {
  const vector = deletionVector?.pathOrInlineDv
    ? `${deletionVector.pathOrInlineDv}@${deletionVector.offset ?? ''}`
    : '';
  return `${decodeURIComponent(path)}\n${vector}`;
}

export function removalOf({ path }: AddFile): Action {
  return { remove: { path, dataChange: true, deletionTimestamp: Date.now() } };
}

export function formatActions(actions: Action[]): string {
  return actions.map((action) => `${JSON.stringify(action)}\n`).join('');
}

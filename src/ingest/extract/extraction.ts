// What an extractor is asked for, and what it gives.

import type { Settings } from '../../config/settings.ts';
import type { send } from '../../http/client.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { SourceRecord } from '../source-config.ts';

/** What the caller decides about an extraction. */
export interface ExtractOptions {
  settings: Settings;
  /** Downloads and staged files go here. The caller removes it. */
  scratch: Scratch;
  /** Where a relative path is looked for, in order. */
  baseFolders: string[];
  /** Sends every request of `rest_api` and `http_file` sources, each redirect and token request included. */
  fetch?: typeof send | undefined;
  /** When set, a local file outside this folder is refused, whichever link leads to it. */
  confineTo?: string | undefined;
  signal?: AbortSignal | undefined;
  /** Called with the number of records read so far. */
  onProgress?: ((records: number) => void) | undefined;
}

/** A file as it was when last loaded. */
export interface FileMark {
  /** The resource's `path`, as written. */
  under: string;
  /** Below that path, so that moving the project does not make every file new. */
  name: string;
  /** Where it was found, however the path was written. */
  location?: string | undefined;
  size: number;
  hash: string;
}

/** What identifies the content that was last loaded. */
export interface Fingerprints {
  /** The `ETag`, or else the `Last-Modified`, of a download. */
  token?: string | undefined;
  url?: string | undefined;
  /** Of a download's content. */
  hash?: string | undefined;
  files?: FileMark[] | undefined;
  /** Set once an API has answered with a list. For records, it is final when they have all been read. */
  isList?: boolean | undefined;
  /** The API or database table that was read. A cursor means nothing anywhere else. */
  origin?: string | undefined;
  /** The columns that were read from a database. */
  columns?: string[] | undefined;
  replication?: Replication | undefined;
}

/** How far a table's change log has been read. */
export interface Replication {
  slot: string;
  /** The end of the last transaction that was read. */
  lsn: string;
  /** Of the table and its columns. When it changes, the table is read afresh. */
  shape: string;
  /** The first read's snapshot, until the log has passed `until`. What it saw is not taken from the log again. */
  snapshot?: { text: string; until: string } | undefined;
}

/** Rows from a change log have these two columns besides their own: whether each is a delete, and its commit time. */
export const logColumns: string[] = ['_troth_is_delete', '_troth_committed_at'];

export interface Changes {
  /** The table's own key, for a resource that names none. */
  key: string[];
  /** The rows start from an empty table: they are a snapshot, or follow a truncate. */
  isComplete: boolean;
  /** How much of the log the slot held back when it was read. */
  lagBytes: number;
}

export interface ExtractRequest extends ExtractOptions {
  /** The lowest cursor value that is wanted. */
  start?: string | undefined;
  /** Set to skip what has not changed since these were taken. */
  known?: Fingerprints | undefined;
  /** Set when stored rows or a cursor depend on the source being the one that they came from. */
  expected?: { origin: string; hint: string } | undefined;
  /** Names whoever keeps the rows, so that a replication slot belongs to one table. */
  owner?: string | undefined;
  /** Receives each reply of an API: as it came or, under a `resource_normaliser`, as a list of its records. */
  keepPage?: ((text: string) => Promise<void>) | undefined;
}

interface Extracted {
  fingerprints?: Fingerprints | undefined;
  /** Set for a database table. */
  table?:
    | {
        /** All of its columns, read or not. */
        columns: string[];
        /** Whether the database leaves out the rows below a start. */
        filtersByCursor: boolean;
        /** The transactions whose rows this read could not see. */
        openTransactions?: string[] | undefined;
      }
    | undefined;
  changes?: Changes | undefined;
}

export interface ExtractedFiles {
  kind: 'files';
  files: FileSet;
  /** The files that have grown, and how much of each an earlier run loaded. */
  loadedBytes?: Map<DataFile, number>;
  /** Set when each file is new or has only grown, so that its rows are not a rewrite of loaded ones. */
  areNew?: boolean | undefined;
}

export type Extraction = Extracted &
  ({ kind: 'records'; batches: AsyncIterable<SourceRecord[]> } | ExtractedFiles | { kind: 'unchanged' });

export function assertSameOrigin({ expected }: ExtractRequest, origin: string): void {
  if (expected === undefined || expected.origin === origin) return;
  const message = `The source is now ${origin}, but the stored rows and cursor came from ${expected.origin}`;
  throw new TrothError('source-moved', message, { hint: expected.hint });
}

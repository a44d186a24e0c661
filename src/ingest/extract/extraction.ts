import type { Settings } from '../../config/settings.ts';
import type { send } from '../../http/client.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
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
}

export interface ExtractRequest extends ExtractOptions {
  /** The lowest cursor value that is wanted. */
  start?: string | undefined;
  /** Set to skip what has not changed since these were taken. */
  known?: Fingerprints | undefined;
  /** Receives each reply of an API as it came. */
  keepPage?: ((text: string) => Promise<void>) | undefined;
}

export type Extraction = { fingerprints?: Fingerprints | undefined } & (
  | { kind: 'records'; batches: AsyncIterable<SourceRecord[]> }
  /** `loadedBytes` has the files that have grown, and how much of each an earlier run appended. */
  | { kind: 'files'; files: FileSet; loadedBytes?: Map<DataFile, number> }
  | { kind: 'unchanged' }
);

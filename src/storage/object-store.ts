// The interface of a folder or a bucket.

import type { Scratch } from '../support/scratch.ts';

export interface StoredObject {
  /** The path below the store's root, with `/` between its steps. */
  key: string;
  size: number;
  modifiedAt?: Date | undefined;
  /** Identifies this content, so that a download notices an object that was replaced meanwhile. */
  etag?: string | undefined;
}

/** A folder, or a prefix in a bucket. Readers see an object whole or not at all. */
export interface ObjectStore {
  /** An absolute path or a URL, free of secrets and with no `/` at its end. */
  readonly location: string;
  /** Every object whose key starts with `prefix` and sorts after `after`, at any depth, sorted by key. */
  list(prefix?: string, after?: string): Promise<StoredObject[]>;
  /** Undefined when there is no such object. */
  get(key: string): Promise<Buffer | undefined>;
  /**
   * Local paths for these objects, in order: the files themselves, or downloads in `scratch`. With `parquetColumns`,
   * a download may hold only the footer and those columns.
   */
  localPaths(objects: StoredObject[], scratch: Scratch, parquetColumns?: string[]): Promise<string[]>;
  put(key: string, content: string | Uint8Array): Promise<void>;
  /** False when the key is taken. Of several writers, exactly one gets true. */
  putIfAbsent(key: string, content: string | Uint8Array): Promise<boolean>;
  /** Stores a local file, which the caller must not change afterwards. */
  putFile(key: string, path: string): Promise<void>;
  /** Deleting what is not there is no error. */
  delete(key: string): Promise<void>;
}

export function isRemote(location: string): boolean {
  return /^(?!file:)[a-z][a-z0-9+.-]+:\/\//i.test(location);
}

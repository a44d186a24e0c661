// Reaches the files that an Iceberg table's metadata names by their full paths.

import { posix } from 'node:path';
import { ScopedSettings } from '../../config/scoped-settings.ts';
import type { StoreAccess } from '../../storage/data-file.ts';
import { isRemote, type ObjectStore } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import { groupBy } from '../../support/collections.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';

/** One spelling for each place. Iceberg's paths are not percent-encoded, whatever they start with. */
export function plainPath(path: string): string {
  return path
    .replace(/^file:\/+(?=[a-z]:)/i, '')
    .replace(/^file:\/+/, '/')
    .replace(/^s3[an]:/, 's3:')
    .replace(/\/+$/, '');
}

const schemeOf = (path: string): string => (isRemote(path) ? path.slice(0, path.indexOf(':')) : '');
const isBelow = (folder: string, path: string): boolean => path.startsWith(`${folder}/`);

export class TableStorage {
  /** Where the table is. */
  readonly location: string;
  readonly #writtenLocation: string;
  readonly #access: StoreAccess;
  readonly #stores = new Map<string, Promise<ObjectStore>>();

  /** A table that was copied from `writtenLocation` still names its files there. Their copies are read. */
  constructor(location: string, writtenLocation: string, access: StoreAccess) {
    this.location = plainPath(location);
    this.#writtenLocation = plainPath(writtenLocation);
    this.#access = access;
  }

  /** Where a file is now. Metadata must not lead a run to just any file of the machine. */
  resolve(written: string): string {
    const path = plainPath(written);
    const settings = new ScopedSettings('ICEBERG', this.#access);
    if (!/(^|[/\\])\.\.([/\\]|$)/.test(path)) {
      if (isBelow(this.#writtenLocation, path)) return this.location + path.slice(this.#writtenLocation.length);
      const isInSameService = this.#access.trusted && isRemote(path) && schemeOf(path) === schemeOf(this.location);
      const extra = settings.get('EXTRA_LOCATIONS')?.split(',') ?? [];
      const folders = [
        this.location,
        ...extra.filter((folder) => folder.trim()).map((folder) => plainPath(folder.trim())),
      ];
      if (isInSameService || folders.some((folder) => isBelow(folder, path))) return path;
    }
    throw new TrothError(
      'path-not-allowed',
      `The Iceberg table ${this.location} refers to ${path}, outside its folder`,
      {
        hint: `If that is meant, name the file's folder in ${settings.variable('EXTRA_LOCATIONS')}.`,
      },
    );
  }

  async read(written: string): Promise<Buffer> {
    const path = this.resolve(written);
    const [root, key] = split(path);
    const bytes = await (await this.#store(root)).get(key);
    if (bytes) return bytes;
    throw new TrothError('data-missing', `There is no file at ${path}, which the Iceberg table needs`);
  }

  /** By the path as written: the files themselves, or downloads in `scratch`. */
  async localPaths(
    files: { path: string; size: number }[],
    scratch: Scratch,
    parquetColumns?: string[],
  ): Promise<Map<string, string>> {
    const objects = [...new Map(files.map((file) => [file.path, file])).values()].map(({ path, size }) => {
      const [root, key] = split(this.resolve(path));
      return { path, root, key, size };
    });
    const local = new Map<string, string>();
    for (const together of groupBy(objects, ({ root }) => root)) {
      const paths = await (await this.#store(together[0].root)).localPaths(together, scratch, parquetColumns);
      for (const [index, { path }] of together.entries()) local.set(path, paths[index] as string);
    }
    return local;
  }

  #store(root: string): Promise<ObjectStore> {
    const store = this.#stores.get(root) ?? openObjectStore(root, this.#access);
    this.#stores.set(root, store);
    return store;
  }
}

/** A bucket or a folder, and the rest. */
function split(path: string): [root: string, key: string] {
  const root = /^https:\/\/[^/]+\/[^/]+|^[^:/]{2,}:\/\/[^/]+/.exec(path)?.[0] ?? posix.dirname(path);
  return [root, path.slice(root.length).replace(/^\//, '')];
}

// Opens an Iceberg table from its folder or from one of its metadata files, without a catalog.

import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { FileRequest, FileSet } from '../../storage/data-file.ts';
import { isIcebergMetadata } from '../../storage/file-formats.ts';
import { candidatePaths, localPathOf } from '../../storage/local-files.ts';
import { isRemote, type ObjectStore } from '../../storage/object-store.ts';
import { openObjectStore } from '../../storage/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { parseWithLongs } from '../../support/long-json.ts';
import { unreadableAs } from '../unreadable.ts';
import type { TableMetadata } from './metadata.ts';
import { snapshotFiles } from './snapshot-files.ts';
import { TableStorage } from './table-storage.ts';

async function readMetadata(store: ObjectStore, key: string): Promise<TableMetadata> {
  const bytes = await store.get(key);
  if (!bytes) throw new TrothError('data-missing', `There is no file at ${store.location}/${key}`);
  return parseWithLongs(String(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes));
}

/** Only a catalog knows which metadata is current. Without one it is the highest version, where that is beyond doubt. */
async function newestMetadata(store: ObjectStore): Promise<string> {
  const files = (await store.list('metadata/'))
    .filter(({ key }) => posix.dirname(key) === 'metadata' && isIcebergMetadata(key))
    .map((file) => ({ ...file, version: Number(/\d+/.exec(file.key)) }))
    .sort((a, b) => b.version - a.version);
  const [highest, second] = files;
  if (!highest)
    throw new TrothError('data-missing', `There is no Iceberg table at ${store.location}: it has no metadata files`);
  // A table that was dropped and made again starts anew from 0, beside the files of the first.
  const [youngest] = files.toSorted((a, b) => Number(b.modifiedAt) - Number(a.modifiedAt));
  const telling = files.filter(
    (file) => file === highest || file === youngest || file.version === files.at(-1)?.version,
  );
  const tables = await Promise.all(telling.map(async ({ key }) => (await readMetadata(store, key))['table-uuid']));
  const doubt =
    second?.version === highest.version
      ? `two metadata files of version ${highest.version}`
      : new Set(tables.filter(Boolean)).size > 1 && 'the metadata of more than one table';
  if (!doubt) return highest.key;
  throw new TrothError('data-ambiguous', `${store.location} holds ${doubt}`, {
    hint: 'Name the current metadata file, or read the table through its catalog.',
  });
}

function locate({ location, baseFolders }: FileRequest): string {
  if (isRemote(location)) return location;
  const candidates = candidatePaths(localPathOf(location), baseFolders);
  return localPathOf(candidates.find(existsSync) ?? candidates[0] ?? location);
}

export async function openIcebergFiles(request: FileRequest): Promise<FileSet> {
  const location = locate(request);
  const [, folder = location, named] = /^(.*?)\/((?:metadata\/)?[^/]+\.json(?:\.gz)?)$/s.exec(location) ?? [];
  const store = await openObjectStore(folder, request);
  const open = async (): Promise<FileSet> => {
    const key = named ?? (await newestMetadata(store));
    const metadata = await readMetadata(store, key);
    const storage = new TableStorage(store.location, String(metadata.location), request);
    return snapshotFiles(metadata, storage, request, posix.basename(key));
  };
  return open().catch(unreadableAs('an Iceberg table', request.location));
}

// Lists and downloads the files at a URL.

import { posix } from 'node:path';
import { TrothError } from '../../support/errors.ts';
import { fetchInBatches } from '../batches.ts';
import { chooseDataFiles, isHousekeepingPath, noteHidden } from '../choose-files.ts';
import { withActualCompression } from '../compression.ts';
import type { FileRequest, FoundFiles, TableFormat } from '../data-file.ts';
import { type FileFormat, formatOf, isIcebergMetadata } from '../file-formats.ts';
import { parseGlob } from '../glob.ts';
import { partitionOf } from '../hive-partitions.ts';
import type { StoredObject } from '../object-store.ts';
import type { Bucket } from './bucket.ts';
import { download } from './download.ts';
import { isWebUrl, openBucket } from './open-bucket.ts';
import { fetchWebFile } from './web-file.ts';

interface Matches {
  objects: StoredObject[];
  /** The user said which files, so none is left out for its extension. */
  areNamed?: boolean;
  tableFormat?: TableFormat;
  /** The keys that matched too, but have hidden names. */
  hidden?: string[];
}

/** Drops housekeeping, and the empty objects with which some tools mark folders. */
function dataBelow(folder: string, objects: StoredObject[]): Matches {
  const folders = new Set<string>();
  for (const { key } of objects) {
    for (let end = key.indexOf('/'); end >= 0; end = key.indexOf('/', end + 1)) folders.add(key.slice(0, end));
  }
  const isHidden = ({ key }: StoredObject): boolean => isHousekeepingPath(key.slice(folder.length));
  return {
    objects: objects.filter((object) => !isHidden(object) && (object.size > 0 || !folders.has(object.key))),
    hidden: objects.filter(isHidden).map(({ key }) => key),
  };
}

/** The key as an object, else as a folder, else as a glob. */
async function findObjects(bucket: Bucket, key: string): Promise<Matches> {
  if (!key.includes('*')) {
    const folder = key.replace(/[^/]$/, '$&/');
    const object = folder === key ? undefined : await bucket.describe(key);
    if (object?.size) return { objects: [object], areNamed: true };
    const below = await bucket.list(folder);
    if (below.some((each) => each.key.startsWith(`${folder}_delta_log/`))) return { objects: [], tableFormat: 'delta' };
    if (below.some((each) => posix.dirname(each.key) === `${folder}metadata` && isIcebergMetadata(each.key)))
      return { objects: [], tableFormat: 'iceberg' };
    if (below.length > 0) return dataBelow(folder, below);
    // Asked again with a GET, whose refusal says why.
    if (!parseGlob(key) && folder !== key) await bucket.call({ key }, async () => {});
    if (object) return { objects: [object], areNamed: true };
  }
  const glob = parseGlob(key);
  if (!glob) return { objects: [] };
  const listed = await bucket.list(glob.folder + glob.prefix, { shallow: glob.depth === 1 });
  const matching = listed.filter((each) => glob.matches(each.key.slice(glob.folder.length)));
  return { ...dataBelow(glob.folder, matching), areNamed: glob.fixesEnding };
}

/** Lists what a URL names and downloads it. */
export async function fetchRemoteFiles(request: FileRequest, format: FileFormat | undefined): Promise<FoundFiles> {
  if (isWebUrl(request.location)) return fetchWebFile(request);
  const { bucket, key } = await openBucket(request.location, request);
  const location = `${bucket.name}/${key}`;
  const { objects, areNamed, tableFormat, hidden = [] } = await findObjects(bucket, key);
  if (tableFormat) return { location, files: [], notes: [], tableFormat };
  if (objects.length === 0) throw new TrothError('data-missing', `There are no data files at ${location}`);

  const notes: string[] = [];
  noteHidden(hidden, format, notes);
  const named = objects.map((object) => ({ ...object, name: `${bucket.name}/${object.key}` }));
  const chosen = areNamed ? named : chooseDataFiles(named, format, notes);
  const isParquet = format ? format === 'parquet' : chosen.some(({ name }) => formatOf(name) === 'parquet');
  return fetchInBatches(chosen, request, async (some): Promise<FoundFiles> => {
    const paths = await download(bucket, some, request.scratch, isParquet ? request.parquetColumns : undefined);
    const files = some.map(({ name, key: objectKey, size, modifiedAt }, index) =>
      withActualCompression({
        name,
        path: paths[index] as string,
        size,
        modifiedAt,
        partition: partitionOf(posix.dirname(objectKey)),
      }),
    );
    return { location, files, notes: [...notes] };
  });
}

// Turns a location into local files that the engine can scan.

import { commonFormat } from '../storage/choose-files.ts';
import { withActualCompression } from '../storage/compression.ts';
import type { DataFile, FileRequest, FileSet, FoundFiles, TableFormat } from '../storage/data-file.ts';
import { declaredFormat, type FileFormat, isArchive } from '../storage/file-formats.ts';
import { findLocalFiles } from '../storage/local-files.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';

function refuseTable(format: TableFormat, { location }: FileRequest): never {
  throw new TrothError('format-mismatch', `${location} is a table in the ${format} format`, {
    hint: `Set format to ${format}.`,
  });
}

/** `earlier` has the files of a table's first batch, whose format a later one must share. */
async function makeScannable(
  found: FoundFiles,
  declared: FileFormat | undefined,
  request: FileRequest,
  earlier: DataFile[] = [],
): Promise<FileSet> {
  const { location, notes } = found;
  const areArchives = (found.format ?? request.format)?.toLowerCase() === 'zip';
  const isZip = ({ name }: { name: string }): boolean => areArchives || isArchive(name);
  const files = found.files.some(isZip)
    ? await (await import('./unpack-archives.ts')).unpackArchives(found, isZip, declared, request)
    : found.files;
  if (files.length === 0) throw new TrothError('data-missing', `${location} holds no data files`);

  const format = declared ?? declaredFormat(found.format) ?? commonFormat([...earlier, ...files], location);
  if (format === 'csv' || format === 'json') {
    // Browsers unpack a download and keep its name, and some exports are packed under a plain one.
    return { location, format, files: files.map(withActualCompression), notes };
  }
  if (format === 'parquet' && !files.some((file) => file.compression)) return { location, format, files, notes };
  return (await import('./convert-files.ts')).convertFiles({ location, files, notes }, format, request);
}

/**
 * Turns a path, folder, glob or URL into local files that the engine can scan. A folder that turns out to be a Delta
 * or Iceberg table goes to `openTable`, since its files include rows that were deleted.
 */
export async function openFiles(
  request: FileRequest,
  openTable: (format: TableFormat, request: FileRequest) => Promise<FileSet> = refuseTable,
): Promise<FileSet> {
  if (request.isStdin)
    return makeScannable(await (await import('../storage/stdin.ts')).stdinFiles(request), undefined, request);
  const declared = declaredFormat(request.format);
  const found = isRemote(request.location)
    ? await (await import('../storage/remote/remote-files.ts')).fetchRemoteFiles(request, declared)
    : findLocalFiles(request, declared);
  if (found.tableFormat) return openTable(found.tableFormat, { ...request, location: found.location });

  const first = await makeScannable(found, declared, request);
  if (!found.later) return first;
  const batches = found.later.batches.map(
    (fetch) => async () => makeScannable(await fetch(), declared, request, first.files),
  );
  return { ...first, later: { ...found.later, batches } };
}

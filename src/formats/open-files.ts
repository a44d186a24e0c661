import { commonFormat } from '../storage/choose-files.ts';
import { verifyPacked, withActualCompression } from '../storage/compression.ts';
import type { DataFile, FileRequest, FileSet, FoundFiles, Verify } from '../storage/data-file.ts';
import { declaredFormat, type FileFormat, isArchive } from '../storage/file-formats.ts';
import { findLocalFiles } from '../storage/local-files.ts';
import { isRemote } from '../storage/object-store.ts';
import { TrothError } from '../support/errors.ts';

function refuseDeltaTable({ location }: FileRequest): never {
  throw new TrothError('format-mismatch', `${location} is a Delta table`, { hint: 'Set format to delta.' });
}

/** Up to this many CSV files, the engine itself notices a quote that is never closed, even with one thread. */
const fewCsvFiles = 2;

async function verifyTexts({ location, format, files }: Omit<FileSet, 'notes'>, request: FileRequest): Promise<void> {
  const run = (some: DataFile[], verify: Verify, subject: string): Promise<void> =>
    request.verifyText?.(some, verify, subject) ?? verify(some, request.signal);
  if (format === 'csv' && files.length > fewCsvFiles && !request.oneAtATime) {
    const { verifyCsv } = await import('./csv/open-quote.ts');
    return run(files, (some, signal) => verifyCsv(some, request, signal), `${location} as CSV`);
  }
  const packed = files.filter((file) => file.compression);
  if (packed.length > 0) await run(packed, verifyPacked, location);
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
    const texts = files.map(withActualCompression);
    await verifyTexts({ location, format, files: texts }, request);
    return { location, format, files: texts, notes };
  }
  if (format === 'parquet' && !files.some((file) => file.compression)) return { location, format, files, notes };
  return (await import('./convert-files.ts')).convertFiles({ location, files, notes }, format, request);
}

/**
 * Turns a path, folder, glob or URL into local files that the engine can scan. A folder that turns out to be a Delta
 * table goes to `openDeltaTable`, since its files include rows that were deleted.
 */
export async function openFiles(
  request: FileRequest,
  openDeltaTable: (request: FileRequest) => Promise<FileSet> = refuseDeltaTable,
): Promise<FileSet> {
  const declared = declaredFormat(request.format);
  const found = isRemote(request.location)
    ? await (await import('../storage/remote/remote-files.ts')).fetchRemoteFiles(request, declared)
    : findLocalFiles(request, declared);
  if (found.isDeltaTable) return openDeltaTable({ ...request, location: found.location });

  const first = await makeScannable(found, declared, request);
  if (!found.later) return first;
  // A later batch is deleted once it is measured, so it cannot be verified in the background.
  const inTurn = { ...request, verifyText: undefined };
  const batches = found.later.batches.map(
    (fetch) => async () => makeScannable(await fetch(), declared, inTurn, first.files),
  );
  return { ...first, later: { ...found.later, batches } };
}

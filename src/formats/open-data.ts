// Opens the data at a location, as files or as a Delta table.

import type { FileRequest, FileSet } from '../storage/data-file.ts';
import { openFiles } from './open-files.ts';

const openDelta = async (request: FileRequest): Promise<FileSet> =>
  (await import('./delta/delta-files.ts')).openDeltaFiles(request);

/** The files at any location and in any format. A folder with a Delta log is read as the table that it is. */
export function openData(request: FileRequest): Promise<FileSet> {
  return /^delta(lake)?$/i.test(request.format?.trim() ?? '') ? openDelta(request) : openFiles(request, openDelta);
}

// Opens the data at a location, as files or as a Delta or Iceberg table.

import type { FileRequest, FileSet, TableFormat } from '../storage/data-file.ts';
import { isIcebergMetadata } from '../storage/file-formats.ts';
import { openFiles } from './open-files.ts';

async function openTable(format: TableFormat, request: FileRequest): Promise<FileSet> {
  if (format === 'delta') return (await import('./delta/delta-files.ts')).openDeltaFiles(request);
  return (await import('./iceberg/table-folder.ts')).openIcebergFiles(request);
}

/** The files at any location and in any format. A folder with a table's log or metadata is read as that table. */
export function openData(request: FileRequest): Promise<FileSet> {
  const format = request.format?.trim().toLowerCase();
  if (format === 'delta' || format === 'deltalake') return openTable('delta', request);
  const isIceberg = format ? format === 'iceberg' : isIcebergMetadata(request.location);
  return isIceberg ? openTable('iceberg', request) : openFiles(request, openTable);
}

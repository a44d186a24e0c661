// Converts other formats to the ones that the engine scans.

import { withDuckDb } from '../duckdb/with-duckdb.ts';
import { decompressed } from '../storage/compression.ts';
import type { DataFile, FileRequest, FileSet, FoundFiles } from '../storage/data-file.ts';
import type { FileFormat } from '../storage/file-formats.ts';
import { unreadableAs } from './unreadable.ts';

/** Workbooks become CSV, Avro and Arrow become Parquet, and a compressed Parquet file is unpacked. */
export async function convertFiles(
  { location, files, notes }: FoundFiles,
  format: FileFormat,
  request: FileRequest,
): Promise<FileSet> {
  const convertEach = async (kind: string, convert: (file: DataFile) => Promise<DataFile>): Promise<DataFile[]> => {
    const converted: DataFile[] = [];
    for (const file of files)
      converted.push(await decompressed(file, request).then(convert).catch(unreadableAs(kind, file.name)));
    return converted;
  };
  if (format === 'xlsx') {
    const { workbookToCsv } = await import('./excel/workbook-to-csv.ts');
    const sheets = await convertEach('a workbook', (file) => workbookToCsv(file, request, notes));
    return { location, format: 'csv', files: sheets, converted: true, notes };
  }
  if (format === 'avro' || format === 'arrow') {
    const toParquet =
      format === 'avro'
        ? (await import('./avro/container.ts')).avroToParquet
        : (await import('./arrow/ipc.ts')).arrowToParquet;
    const tables = await withDuckDb(
      (database) => convertEach(format === 'avro' ? 'Avro' : 'Arrow', (file) => toParquet(file, database, request)),
      request.signal,
    );
    return { location, format: 'parquet', files: tables, notes };
  }
  return { location, format, files: await convertEach('Parquet', async (file) => file), notes };
}

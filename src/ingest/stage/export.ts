// Hands staged rows on as a file.

import { statSync } from 'node:fs';
import type { FileSet, ScanFormat } from '../../storage/data-file.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { SqlSession } from '../sql-session.ts';

const copyOptions: Record<ScanFormat, string> = {
  parquet: 'FORMAT parquet',
  csv: 'FORMAT csv, HEADER true',
  // The query gives each row's JSON text, which goes out as it is.
  json: "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''",
};

/** Writes a query's rows to one file, for code that reads files. `name` is what reports call it. */
export async function exportRows(
  sql: SqlSession,
  query: string,
  format: ScanFormat,
  name: string,
  scratch: Scratch,
): Promise<FileSet> {
  const path = scratch.newPath(format === 'json' ? '.ndjson' : `.${format}`);
  await sql.run(`COPY (${query}) TO ${quoteText(path)} (${copyOptions[format]})`);
  const file = { name, path, size: statSync(path).size, modifiedAt: new Date(), partition: {} };
  return { location: name, format, files: [file], converted: true, notes: [] };
}

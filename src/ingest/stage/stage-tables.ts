// Stages CSV and Parquet files.

import { translateFailure } from '../../formats/table/failures.ts';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type ExtractOptions, logColumns } from '../extract/extraction.ts';
import type { FileResource } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { looksLikeTimestamp } from './convert.ts';
import { type Scan, scanCsv, scanParquet, withPartition } from './scans.ts';
import { type Field, noneDropped, type Staged } from './staged.ts';

/** Empty values are left out, so that a row keeps its hash when the source gains a column. */
function contentHash(columns: Scan['columns']): string {
  const content = columns
    .filter(({ path }) => !logColumns.includes(path.join()))
    .toSorted((a, b) => (a.path.join() < b.path.join() ? -1 : 1))
    .map(({ path, value }) => `${quoteText(`\u001e${path.join('.')}=`)} || nullif(CAST(${value} AS VARCHAR), '')`);
  return `md5(concat(${content.join(', ')}))`;
}

/** Stages CSV or Parquet files without their rows passing through JavaScript. Files are matched by column name. */
export async function stageTables(
  sql: SqlSession,
  files: FileSet,
  resource: FileResource,
  withHashes: boolean,
  { onProgress }: ExtractOptions,
): Promise<Staged> {
  const relation = await sql.materialise('SELECT 0::BIGINT AS _row, NULL::VARCHAR AS _hash LIMIT 0');
  const fields = new Map<string, Field>();
  const notes: string[] = [];
  let [rows, partCount] = [0, 0];

  const newColumns: string[] = [];
  const columnFor = (path: string[], type: string): string => {
    const field = fields.get(JSON.stringify(path)) ?? { path, parts: [] };
    fields.set(JSON.stringify(path), field);
    const known = field.parts.find((part) => part.type === type);
    if (known) return known.column;
    const column = `c${partCount++}`;
    field.parts.push({ column, type });
    newColumns.push(`NULL::${type} AS ${column}`);
    return column;
  };
  const add = async (file: DataFile): Promise<void> => {
    try {
      const scan =
        files.format === 'csv' ? await scanCsv(sql, files, file, resource) : await scanParquet(sql, files, file);
      const columns = withPartition(scan, file, files.partitionTypes);
      const selected = [
        `${rows} + row_number() OVER () AS _row`,
        `${withHashes ? contentHash(columns) : 'NULL'} AS _hash`,
      ];
      for (const { path, value, type } of columns)
        selected.push(`CAST(${value} AS ${type}) AS ${columnFor(path, type)}`);
      await sql.makeRoomFor(partCount);
      if (newColumns.length > 0) {
        await sql.run(
          `CREATE OR REPLACE TEMP TABLE ${relation} AS SELECT *, ${newColumns.splice(0).join(', ')} FROM ${relation}`,
        );
      }
      rows += await sql.run(`INSERT INTO ${relation} BY NAME SELECT ${selected.join(', ')} FROM ${scan.from}`);
      if (scan.note) notes.push(scan.note);
    } catch (cause) {
      throw translateFailure(cause, [file], true);
    }
  };
  for (const file of files.files) {
    await add(file);
    onProgress?.(rows);
  }

  const origin = files.format === 'csv' ? 'text' : 'typed';
  const [first] = origin === 'text' ? await sql.rows<Record<string, unknown>>(`FROM ${relation} WHERE _row = 1`) : [];
  for (const part of [...fields.values()].flatMap((field) => field.parts)) {
    part.startsWithTimestamp = part.type === 'VARCHAR' && looksLikeTimestamp(String(first?.[part.column]));
  }
  return {
    root: { path: [], relation, fields: [...fields.values()] },
    children: [],
    origin,
    received: rows,
    rows,
    dropped: noneDropped(),
    notes,
  };
}

// Puts an extraction into temporary tables.

import type { Extraction, ExtractOptions } from '../extract/extraction.ts';
import { logColumns } from '../extract/extraction.ts';
import { readJsonFiles } from '../extract/json-files.ts';
import type { Resource, SourceRecord } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { fieldAs, timestampType } from './convert.ts';
import { Flattener } from './flatten.ts';
import { stageTables } from './stage-tables.ts';
import { type Extras, noneDropped, type Staged, type StagedTable } from './staged.ts';

async function stageRecords(
  sql: SqlSession,
  batches: AsyncIterable<SourceRecord[]>,
  extras: Extras,
  { scratch, signal, onProgress }: ExtractOptions,
): Promise<Staged> {
  const flattener = new Flattener(scratch, extras);
  let rows = 0;
  for await (const records of batches) {
    signal?.throwIfAborted();
    for (const record of records) flattener.add(record);
    rows += records.length;
    onProgress?.(rows);
  }
  const [root, ...children] = flattener.finish() as [StagedTable, ...StagedTable[]];
  await sql.makeRoomFor([root, ...children].flatMap(({ fields }) => fields).length);
  root.relation = await sql.materialise(root.relation);
  return { root, children, origin: 'records', received: rows, rows, dropped: noneDropped(), notes: [] };
}

/** A change log's own columns are not part of its rows. */
function setLogApart(staged: Staged): void {
  const { root } = staged;
  const [isDelete, committedAt] = logColumns.map((name) => root.fields.find(({ path }) => path[0] === name));
  if (!isDelete || !committedAt) return;
  staged.log = { isDelete: fieldAs(isDelete, 'BOOLEAN'), committedAt: fieldAs(committedAt, timestampType) };
  root.fields = root.fields.filter((field) => field !== isDelete && field !== committedAt);
}

export async function stage(
  sql: SqlSession,
  extraction: Exclude<Extraction, { kind: 'unchanged' }>,
  resource: Resource,
  extras: Extras,
  options: ExtractOptions,
): Promise<Staged> {
  if (extraction.kind === 'records') return stageRecords(sql, extraction.batches, extras, options);
  const { files } = extraction;
  const staged =
    files.format === 'json'
      ? await stageRecords(sql, readJsonFiles(files.files, resource), extras, options)
      : await stageTables(sql, files, resource, extras.hash, options);
  staged.notes.push(...files.notes);
  if (extraction.changes) setLogApart(staged);
  return staged;
}

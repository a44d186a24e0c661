import { createReadStream, createWriteStream } from 'node:fs';
import { basename } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { DataFile, FileSet } from '../../storage/data-file.ts';
import type { Extraction, ExtractOptions } from '../extract/extraction.ts';
import { readJsonFiles } from '../extract/json-files.ts';
import { dispositionOf, primaryKeyOf, type Resource, type SourceRecord } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { commonTypes, fieldAs } from './convert.ts';
import { Flattener } from './flatten.ts';
import { stageTables } from './stage-tables.ts';
import { dropSeenRows, type Extras, findField, hasValue, type Staged, type StagedTable } from './staged.ts';

/** A merge can take a row twice. An append has to recognise the rows that it already has. */
export function tracksRows(resource: Resource): boolean {
  return (
    dispositionOf(resource) !== 'merge' && (resource.incremental !== undefined || primaryKeyOf(resource).length > 0)
  );
}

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
  return { root, children, origin: 'records', received: rows, rows, notes: [] };
}

/** Under `merge` the last arrival of a key wins. Otherwise only a keyed row that came twice unchanged is dropped. */
async function dropRepeats(sql: SqlSession, staged: Staged, resource: Resource): Promise<void> {
  const { relation } = staged.root;
  const names = primaryKeyOf(resource);
  const fields = names.flatMap((name) => findField(staged.root, name) ?? []);
  if (names.length === 0 || fields.length < names.length) return;
  const types = await commonTypes(sql, relation, fields);
  const key = tracksRows(resource)
    ? ['_hash']
    : fields.map((field, index) => fieldAs(field, types[index] ?? 'VARCHAR'));
  const hasKey = fields.map(hasValue).join(' AND ');
  staged.rows -= await sql.run(
    `DELETE FROM ${relation} WHERE ${hasKey} AND _row NOT IN (SELECT max(_row) FROM ${relation} GROUP BY ${key.join(', ')})`,
  );
}

async function stageFiles(
  sql: SqlSession,
  files: FileSet,
  resource: Resource,
  extras: Extras,
  options: ExtractOptions,
): Promise<Staged> {
  const staged =
    files.format === 'json'
      ? await stageRecords(sql, readJsonFiles(files.files, resource), extras, options)
      : await stageTables(sql, files, resource, extras.hash, options);
  staged.notes.push(...files.notes);
  return staged;
}

/** Copies of files that have grown, as they were when last loaded. */
async function earlierVersions(loadedBytes: Map<DataFile, number>, { scratch }: ExtractOptions): Promise<DataFile[]> {
  const copies: DataFile[] = [];
  for (const [file, size] of loadedBytes) {
    const path = scratch.newPath(`-${basename(file.path)}`);
    await pipeline(createReadStream(file.path, { end: size - 1 }), createWriteStream(path));
    copies.push({ ...file, path, size });
  }
  return copies;
}

/** Puts what was extracted into temporary tables. */
export async function stage(
  sql: SqlSession,
  extraction: Exclude<Extraction, { kind: 'unchanged' }>,
  resource: Resource,
  options: ExtractOptions,
): Promise<Staged> {
  const grown = extraction.kind === 'files' && extraction.loadedBytes?.size ? extraction.loadedBytes : undefined;
  const extras = { hash: tracksRows(resource) || grown !== undefined, json: resource.contract !== undefined };
  const staged =
    extraction.kind === 'records'
      ? await stageRecords(sql, extraction.batches, extras, options)
      : await stageFiles(sql, extraction.files, resource, extras, options);
  if (grown && extraction.kind === 'files') {
    const files = { ...extraction.files, files: await earlierVersions(grown, options) };
    const earlier = await stageFiles(sql, files, resource, extras, { ...options, onProgress: undefined });
    await dropSeenRows(sql, staged, earlier.root.relation);
  }
  await dropRepeats(sql, staged, resource);
  return staged;
}

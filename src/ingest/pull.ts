import { DuckDb } from '../duckdb/duckdb.ts';
import type { FileSet } from '../storage/data-file.ts';
import { quoteName } from '../support/sql-text.ts';
import { extract } from './extract/extract.ts';
import type { ExtractOptions } from './extract/extraction.ts';
import { firstFreeName, flatName } from './naming.ts';
import { type ResourceState, readState, writeState } from './resource-state.ts';
import type { Resource, Source } from './source-config.ts';
import { SqlSession } from './sql-session.ts';
import { commonTypes, fieldAs } from './stage/convert.ts';
import { advanceCursor, startOf } from './stage/cursor.ts';
import { exportRows } from './stage/export.ts';
import { stage, tracksRows } from './stage/stage.ts';
import { liveRows, type Staged, type StagedTable } from './stage/staged.ts';

export interface PullOptions extends ExtractOptions {
  /** What the last pull that was kept returned. Leave it out to get everything. */
  cursor?: string | undefined;
  /** Take only the files that are new or changed since `cursor`. */
  newFilesOnly?: boolean | undefined;
  /** Bytes. */
  memoryLimit?: number | undefined;
}

export interface Pulled {
  /**
   * Undefined when there are no rows. CSV and Parquet files that need no cursor or key are the source's own.
   * Otherwise columns have the source's names, nested keys joined by `__`, and each has the one type that holds
   * all of its values.
   */
  files: FileSet | undefined;
  /** Nested lists, by path (`items`, `items__tags`). `_dlt_parent_id` joins each to its parent's `_dlt_id`. */
  children: Record<string, FileSet>;
  /** Opaque text. Store it together with the rows, and pass it to the next pull. */
  cursor: string | undefined;
}

async function exportTable(
  sql: SqlSession,
  staged: Staged,
  table: StagedTable,
  name: string,
  options: PullOptions,
): Promise<FileSet> {
  const rows = liveRows(staged, table);
  const isText = staged.origin === 'text';
  const types = isText ? [] : await commonTypes(sql, rows, table.fields);
  const ids = [
    ...(staged.children.length > 0 ? ['_row AS _dlt_id'] : []),
    ...(table === staged.root ? [] : ['_parent AS _dlt_parent_id', '_index AS _dlt_list_idx']),
  ];
  const taken = new Set(ids.map((id) => id.split(' ').at(-1)));
  const columns = table.fields.map((field, index) => {
    const column = firstFreeName(field.path.join('__') || '_empty', (candidate) => taken.has(candidate.toLowerCase()));
    const value = fieldAs(field, types[index] ?? 'VARCHAR');
    taken.add(column.toLowerCase());
    return `${isText ? `nullif(${value}, '')` : value} AS ${quoteName(column)}`;
  });
  const query = `SELECT ${[...columns, ...ids].join(', ') || '_row AS _dlt_id'} FROM ${rows}`;
  return exportRows(sql, query, isText ? 'csv' : 'parquet', name, options.scratch);
}

/** Reads what is new in one resource into local files. It keeps no state: the caller stores the cursor. */
export async function pull(source: Source, resource: Resource, options: PullOptions): Promise<Pulled> {
  const { incremental } = resource;
  const before: ResourceState = options.cursor ? readState(options.cursor) : {};
  const known = options.newFilesOnly ? (before.fingerprints ?? {}) : undefined;
  const extraction = await extract(source, resource, { ...options, known, start: startOf(incremental, before.cursor) });
  const fingerprints = known && (extraction.fingerprints ?? known);
  const stateWith = (cursor: ResourceState['cursor']): string | undefined =>
    cursor || fingerprints ? writeState({ cursor, fingerprints }) : undefined;

  if (extraction.kind === 'unchanged') return { files: undefined, children: {}, cursor: stateWith(before.cursor) };
  const needsStaging = incremental || resource.load_hints?.primary_key;
  if (
    extraction.kind === 'files' &&
    extraction.files.format !== 'json' &&
    !needsStaging &&
    !extraction.loadedBytes?.size
  ) {
    return { files: extraction.files, children: {}, cursor: stateWith(undefined) };
  }
  const database = await DuckDb.open({ signal: options.signal, memoryLimit: options.memoryLimit });
  try {
    return await SqlSession.lend(database, options.signal, async (sql) => {
      const staged = await stage(sql, extraction, resource, options);
      const cursor = stateWith(
        incremental && (await advanceCursor(sql, staged, incremental, before.cursor, tracksRows(resource))),
      );
      if (staged.rows === 0) return { files: undefined, children: {}, cursor };
      const children: Pulled['children'] = {};
      for (const child of staged.children) {
        const name = firstFreeName(flatName(child.path), (candidate) => Object.hasOwn(children, candidate));
        children[name] = await exportTable(sql, staged, child, `${resource.name}__${name}`, options);
      }
      return { files: await exportTable(sql, staged, staged.root, resource.name, options), children, cursor };
    });
  } finally {
    database.close();
  }
}

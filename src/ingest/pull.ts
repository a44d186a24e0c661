// Loads one resource into Parquet files under the source's own names, for a caller that keeps them itself.

import { DuckDb } from '../duckdb/duckdb.ts';
import type { FileSet } from '../storage/data-file.ts';
import { extract } from './extract/extract.ts';
import type { Extraction } from './extract/extraction.ts';
import { type Account, emptyAccount } from './load/account.ts';
import { extractResource, type ResourceRequest } from './load/extract-resource.ts';
import type { LoadTarget } from './load/load.ts';
import { ParquetTables, type TableFiles } from './load/parquet-tables.ts';
import { newLoadId, writeResource } from './load/write-resource.ts';
import type { ResourceState } from './resource-state.ts';
import { primaryKeyOf, type Resource, type Source } from './source-config.ts';
import { SqlSession } from './sql-session.ts';
import type { Staged } from './stage/staged.ts';

export interface PullOptions extends Omit<ResourceRequest, 'state' | 'movedHint'> {
  /** What earlier pulls gathered. Leave it out to get just what the source has now. */
  kept?: { tables: TableFiles; state: ResourceState; movedHint: string } | undefined;
  /** Wraps all that talks to the source. It may give a signal of its own. */
  whileReading?: (<Result>(read: (signal?: AbortSignal) => Promise<Result>) => Promise<Result>) | undefined;
  /** Checks or types the staged rows, before anything is decided about them. */
  conform?: ((sql: SqlSession, staged: Staged, tables: ParquetTables) => Promise<void>) | undefined;
  gate?: LoadTarget['gate'];
  /** Bytes. */
  memoryLimit?: number | undefined;
}

export interface Pulled {
  /** The source's own CSV or Parquet files, where nothing had to be done to them. */
  files?: FileSet | undefined;
  /**
   * Otherwise the kept tables with what arrived, or undefined if that changed nothing. The top-level table has the
   * resource's name, and nested keys are joined by `__`. A list is the table `NAME__PATH`, whose `_dlt_parent_id`
   * joins to its parent's `_dlt_id`.
   */
  tables?: TableFiles | undefined;
  /** To be stored together with the tables. */
  state: ResourceState;
  account: Account;
  extraction: Extraction;
  origin?: Staged['origin'] | undefined;
  warnings: string[];
}

/** It stores nothing, and tells the source nothing. */
export async function pull(source: Source, written: Resource, options: PullOptions): Promise<Pulled> {
  const { kept, signal, scratch, whileReading = (read) => read() } = options;
  const state = kept?.state ?? {};
  const nothing = { state, account: emptyAccount(), warnings: [] };
  const isPlain = !kept && primaryKeyOf(written).length === 0;
  const resource: Resource = isPlain ? { ...written, load_hints: { write_disposition: 'replace' } } : written;
  let database: DuckDb | undefined;
  let found: Extraction | undefined;
  const read = options.read ?? ((request) => extract(source, resource, request));
  if (isPlain && source.kind !== 'rest_api') {
    found = await whileReading((own = signal) => read({ ...options, signal: own }));
    const isReady = found.kind === 'files' && found.files.format !== 'json' && !options.gate;
    if (found.kind === 'files' && isReady) return { ...nothing, extraction: found, files: found.files };
  }
  try {
    database = await DuckDb.open({ signal, memoryLimit: options.memoryLimit });
    return await SqlSession.lend(database, signal, async (sql) => {
      const request = { ...options, state, movedHint: kept?.movedHint ?? '', pinsOrigin: true };
      const extracted = await whileReading((own = signal) =>
        extractResource(sql, source, resource, {
          ...request,
          signal: own,
          read: async (asked) => found ?? read(asked),
        }),
      );
      const { extraction, staged } = extracted;
      if (!staged)
        return {
          ...nothing,
          extraction,
          state: { ...state, fingerprints: extraction.fingerprints ?? state.fingerprints },
        };

      const tables = await ParquetTables.open(sql, resource.name, kept?.tables ?? new Map());
      const warnings: string[] = [];
      const conform = async (rows: Staged): Promise<void> => {
        await options.conform?.(sql, rows, tables);
        await tables.widenFor(rows);
      };
      const target = { ...tables.target, loadId: newLoadId(), conform, gate: options.gate };
      const written = await writeResource(sql, extracted, target, warnings);
      return { ...written, extraction, origin: staged.origin, warnings, tables: await tables.save(scratch) };
    });
  } finally {
    database?.close();
  }
}

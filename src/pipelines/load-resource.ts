import { changedFiles } from '../ingest/extract/changed-files.ts';
import { extract } from '../ingest/extract/extract.ts';
import type { Extraction, ExtractOptions } from '../ingest/extract/extraction.ts';
import type { ResourceState } from '../ingest/resource-state.ts';
import { appendsAllThatComes, dispositionOf, type Resource, type Source } from '../ingest/source-config.ts';
import type { SqlSession } from '../ingest/sql-session.ts';
import { advanceCursor, startOf } from '../ingest/stage/cursor.ts';
import { stage, tracksRows } from '../ingest/stage/stage.ts';
import type { Staged } from '../ingest/stage/staged.ts';
import type { Gate } from './contract-check/check-load.ts';
import type { ResourceReport } from './pipeline-report.ts';
import type { RawVault } from './raw-vault.ts';
import { planLoad } from './warehouse/plan-load.ts';
import { forgetState, loadState, type StateKey, saveState } from './warehouse/state-tables.ts';
import { readCatalog, tableName } from './warehouse/warehouse.ts';
import { writeLoad } from './warehouse/write-load.ts';

export interface Load {
  sql: SqlSession;
  source: Source;
  /** Seconds since 1970 at which it was extracted. */
  loadId: string;
  vault: RawVault;
  mode: 'usual' | 'reload' | 'replay';
  keepsPayloads: boolean;
}

async function isAlreadyAppended({ sql, loadId }: Load, resource: Resource, key: StateKey): Promise<boolean> {
  if (dispositionOf(resource) !== 'append') return false;
  const rows = await sql.rows(`SELECT 1 FROM ${tableName(key.schema, key.table)} WHERE _dlt_load_id = $1 LIMIT 1`, [
    loadId,
  ]);
  return rows.length > 0;
}

/** The files of a load that failed may have been appended since, by a later run. */
async function replay({ vault, loadId }: Load, resource: Resource, state: ResourceState): Promise<Extraction> {
  const kept = await vault.replay(loadId, resource);
  return kept.kind === 'files' && 'path' in resource && appendsAllThatComes(resource)
    ? changedFiles(kept.files, resource, state.fingerprints ?? {})
    : kept;
}

/** Whether this load adds the whole source to rows of it that are there already, without the user having said so. */
function appendsAgainUnasked({ mode }: Load, resource: Resource): boolean {
  const knowsItsFiles = 'path' in resource && mode !== 'reload';
  return appendsAllThatComes(resource) && !resource.load_hints?.write_disposition && !knowsItsFiles;
}

async function extractAndStage(
  load: Load,
  resource: Resource,
  state: ResourceState,
  options: ExtractOptions,
): Promise<{ extraction: Extraction; staged?: Staged }> {
  const { sql, source, loadId, vault, mode } = load;
  const keeps = load.keepsPayloads && mode !== 'replay';
  const pages = keeps && source.kind === 'rest_api' ? vault.logPages(loadId, resource) : undefined;
  try {
    const extraction =
      mode === 'replay'
        ? await replay(load, resource, state)
        : await extract(source, resource, {
            ...options,
            start: startOf(resource.incremental, state.cursor),
            known: state.fingerprints ?? {},
            keepPage: pages?.add,
          });
    if (extraction.kind === 'unchanged') return { extraction };
    if (keeps && extraction.kind === 'files')
      await vault.keepFiles(loadId, resource, extraction.files, extraction.fingerprints);
    const staged = await stage(sql, extraction, resource, options);
    await pages?.store();
    return { extraction, staged };
  } finally {
    pages?.discard();
  }
}

/**
 * Extracts and stages one resource, changing nothing in the warehouse. Resolves to the step that checks and writes
 * it, for the caller's transaction. Both fill in `report`.
 */
export async function prepareResource(
  load: Load,
  resource: Resource,
  key: StateKey,
  gate: Gate | undefined,
  report: ResourceReport,
  options: ExtractOptions,
): Promise<() => Promise<void>> {
  const { sql, loadId, mode } = load;
  const exists = (await readCatalog(sql, key.schema)).has(key.table);
  const stored = exists ? await loadState(sql, key) : {};
  const state = mode === 'reload' ? { tables: stored.tables, columns: stored.columns } : stored;
  if (mode === 'replay' && exists && (await isAlreadyAppended(load, resource, key))) return async () => {};

  const { extraction, staged } = await extractAndStage(load, resource, state, options);
  const fingerprints = extraction.fingerprints ?? state.fingerprints;
  if (!staged) return async () => extraction.fingerprints && saveState(sql, key, { ...state, fingerprints });
  report.status = 'loaded';
  report.received = staged.received;
  report.warnings.push(...staged.notes);
  if (exists && staged.rows > 0 && appendsAgainUnasked(load, resource)) {
    const choices = 'Set load_hints.write_disposition to merge or replace, or to append to keep every arrival.';
    report.warnings.push(
      `${resource.name} is appended whole, which repeats any row that is already in ${report.table}. ${choices}`,
    );
  }
  const { incremental } = resource;
  const cursor = incremental && (await advanceCursor(sql, staged, incremental, state.cursor, tracksRows(resource)));
  const isReload =
    mode === 'reload' || (state.cursor !== undefined && state.cursor.field !== incremental?.cursor_field);

  return async () => {
    const catalog = await readCatalog(sql, key.schema);
    const target = { ...key, catalog, loadId, extractedAt: new Date(Number(loadId) * 1000), isReload };
    if (staged.rows > 0 || dispositionOf(resource) === 'replace') await gate?.(sql, staged, target, report);
    const plan = await planLoad(sql, staged, resource, key.table, catalog, state);
    const { [key.table]: rows = 0, ...childRows } = await writeLoad(sql, staged, plan, resource, target);
    // Whoever drops a table wants it filled again from the start, by every source.
    if (!exists) await forgetState(sql, key);
    await saveState(sql, key, { ...plan.names, cursor: cursor ?? (incremental && stored.cursor), fingerprints });
    Object.assign(report, { rows, childRows, discarded: plan.discarded });
    report.warnings.push(...plan.warnings);
  };
}

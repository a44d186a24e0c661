// Gives one resource of a pipeline to the loader, with the warehouse as its destination.

import { changedFiles } from '../ingest/extract/changed-files.ts';
import type { Extraction, ExtractOptions, ExtractRequest } from '../ingest/extract/extraction.ts';
import type { Gate } from '../ingest/gate/check-load.ts';
import type { Destination } from '../ingest/load/destination.ts';
import { extractResource, type StagedResource } from '../ingest/load/extract-resource.ts';
import type { LoadTarget } from '../ingest/load/load.ts';
import { writeResource } from '../ingest/load/write-resource.ts';
import { snakeCase } from '../ingest/naming.ts';
import type { ResourceState } from '../ingest/resource-state.ts';
import { capturesChanges, dispositionOf, type Resource, type Source, sourceName } from '../ingest/source-config.ts';
import type { SqlSession } from '../ingest/sql-session.ts';
import {
  forgetState,
  ledgerOf,
  loadState,
  loadsOf,
  type StateKey,
  saveState,
  statesIn,
} from '../ingest/warehouse/state-tables.ts';
import { quoteText } from '../support/sql-text.ts';
import type { ResourceReport } from './pipeline-report.ts';
import type { RawVault } from './raw-vault.ts';
import { type LoadPlan, planLoad } from './warehouse/plan-load.ts';

export interface PipelineLoad {
  sql: SqlSession;
  destination: Destination;
  source: Source;
  /** Where the destination is. */
  warehouse: string;
  /** Seconds since 1970 at which it was extracted. */
  loadId: string;
  vault: RawVault;
  isReplay: boolean;
  forceReload: boolean;
  keepsPayloads: boolean;
}

export interface PreparedResource {
  /** Checks and writes it, within the caller's transaction. */
  write(): Promise<void>;
  /** Tells the source that the transaction has committed. */
  acknowledge(): Promise<void>;
  /** Frees what the source holds for a load that will not commit. */
  abandon(): Promise<void>;
}

const nothing = async (): Promise<void> => {};

async function isAlreadyAppended(
  { destination, loadId }: PipelineLoad,
  resource: Resource,
  key: StateKey,
): Promise<boolean> {
  if (dispositionOf(resource) !== 'append') return false;
  const rows = await destination.rows(`SELECT 1 FROM ${destination.nameOf(key)} WHERE _dlt_load_id = $1 LIMIT 1`, [
    loadId,
  ]);
  return rows.length > 0;
}

/** The files of a load that failed may have been appended since, by a later run. */
async function replay(
  { vault, loadId }: PipelineLoad,
  resource: Resource,
  { known = {} }: ExtractRequest,
): Promise<Extraction> {
  const kept = await vault.replay(loadId, resource);
  const isAppendedFile = kept.kind === 'files' && 'path' in resource && dispositionOf(resource) === 'append';
  return isAppendedFile ? changedFiles(kept.files, resource, known) : kept;
}

/** Version 0.1.0 did not note which columns it read from a database, but it named each. */
function withColumnsRead({ source }: PipelineLoad, state: ResourceState, table: string): ResourceState {
  const named = state.columns?.[table]?.map(([path]) => path.join());
  const isLacking =
    (source.kind === 'postgres' || source.kind === 'mysql') && state.cursor && !state.fingerprints?.columns;
  return isLacking ? { ...state, fingerprints: { ...state.fingerprints, columns: named } } : state;
}

async function write(
  load: PipelineLoad,
  extracted: StagedResource,
  key: StateKey,
  gate: Gate | undefined,
  report: ResourceReport,
): Promise<ResourceState> {
  const { sql, destination, loadId } = load;
  let plan: LoadPlan | undefined;
  const loadColumns = ['load_id', 'schema_name'].map((name) => ({ name, type: 'VARCHAR' }));
  const target: LoadTarget = {
    ...key,
    destination,
    loadId,
    ledger: ledgerOf(key),
    quarantineName: `${key.schema}_quarantine.${key.table}`,
    layOut: async (...request) => (plan = await planLoad(...request)),
    gate: gate && ((checked) => gate(checked, (run) => Object.assign(report, { gate: run }))),
    ownLoads: async () =>
      `(SELECT load_id FROM ${await destination.read(loadsOf(key.schema), loadColumns)} WHERE schema_name = ${quoteText(key.source)})`,
  };
  const { account, childRows, state } = await writeResource(sql, extracted, target, report.warnings);
  Object.assign(report, {
    account,
    rows: account.loaded,
    quarantined: account.quarantined,
    childRows,
    discarded: plan?.discarded,
  });
  return { ...state, ...plan?.names };
}

/** Extracts and stages one resource, changing nothing in the warehouse. It and the steps that it gives fill in `report`. */
export async function prepareResource(
  load: PipelineLoad,
  resource: Resource,
  key: StateKey,
  gate: Gate | undefined,
  report: ResourceReport,
  options: ExtractOptions,
): Promise<PreparedResource> {
  const { sql, destination, source, loadId, vault, isReplay, keepsPayloads } = load;
  const exists = (await destination.readCatalog(key.schema)).has(key.table);
  const state = exists ? withColumnsRead(load, await loadState(destination, key), key.table) : {};
  if (isReplay && exists && (await isAlreadyAppended(load, resource, key)))
    return { write: nothing, acknowledge: nothing, abandon: nothing };

  const pages = keepsPayloads && source.kind === 'rest_api' ? vault.logPages(loadId, resource) : undefined;
  const extracted = await extractResource(sql, source, resource, {
    ...options,
    state,
    isReplay,
    forceReload: load.forceReload,
    owner: JSON.stringify([load.warehouse, key.schema, key.table, key.source]),
    movedHint: `To keep the rows and read the new source from its start, run troth run --force-reload. To start afresh, drop ${report.table}.`,
    keepPage: pages?.add,
    read: isReplay ? (request) => replay(load, resource, request) : undefined,
    onExtracted: async (found) =>
      keepsPayloads && found.kind === 'files' ? vault.keepFiles(loadId, resource, found) : undefined,
  })
    .then(async (result) => {
      await pages?.store();
      return result;
    })
    .finally(() => pages?.discard());

  const { fingerprints, changes } = extracted.extraction;
  report.replicationLagBytes = isReplay ? undefined : changes?.lagBytes;
  const acknowledge = async (): Promise<void> => {
    if (isReplay || !fingerprints?.replication || source.kind !== 'postgres') return;
    await (await import('../ingest/cdc/slot.ts')).advanceSlot(source, fingerprints.replication, options);
  };
  const abandon = async (): Promise<void> => {
    const slot = fingerprints?.replication?.slot;
    if (isReplay || slot === undefined || slot === state.fingerprints?.replication?.slot || source.kind !== 'postgres')
      return;
    await (await import('../ingest/cdc/slot.ts')).dropSlot(source, slot, { settings: options.settings });
  };
  if (!extracted.staged) {
    return {
      write: async () => fingerprints && saveState(destination, key, { ...state, fingerprints }),
      acknowledge,
      abandon,
    };
  }
  report.status = 'loaded';
  report.received = extracted.staged.received;
  return {
    acknowledge,
    abandon,
    async write() {
      const next = await write(load, extracted, key, gate, report);
      // Whoever drops a table wants it filled again from the start, by every source.
      if (!exists) await forgetState(destination, key);
      await saveState(destination, key, next);
    },
  };
}

/** A slot that nobody reads makes the server keep its log for ever, so it goes when its resource does. */
export async function releaseUnusedSlots(
  { destination, source }: Pick<PipelineLoad, 'destination' | 'source'>,
  schema: string,
  options: Pick<ExtractOptions, 'settings' | 'signal'>,
): Promise<void> {
  if (source.kind !== 'postgres') return;
  const capturing = source.resources.filter(capturesChanges).map(({ name }) => snakeCase(name));
  for (const { table, source: owner, state } of await statesIn(destination, schema)) {
    const { replication, ...fingerprints } = state.fingerprints ?? {};
    const isRemoved = !capturing.includes(table);
    const slots = [state.unusedSlot ?? [], (isRemoved && replication?.slot) || []].flat();
    if (owner !== sourceName(source) || slots.length === 0) continue;
    const { dropSlot } = await import('../ingest/cdc/slot.ts');
    for (const slot of slots) await dropSlot(source, slot, options);
    const next = { ...state, unusedSlot: undefined, ...(isRemoved && { fingerprints }) };
    await saveState(destination, { schema, table, source: owner, resource: table }, next);
  }
}

// Opens a connector input for one run of a product: reads its source, adds that to what is kept, and checks the result.

import type { Check } from '../../checks/run.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { describeAccount } from '../../ingest/load/account.ts';
import { ledgerTable, quarantineTableOf, type TableFiles } from '../../ingest/load/parquet-tables.ts';
import type { Pulled } from '../../ingest/pull.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { emptyTable } from '../logic/cast.ts';
import { fileRelation } from '../logic/file-relation.ts';
import { describeQuery, parquetRelation, type Relation, writeParquet } from '../logic/sandbox.ts';
import { type ConnectorInput, changesTable, inputKey, tableName } from '../manifest/inputs-schema.ts';
import { waitingOf } from '../manifest/product.ts';
import { secondsOf } from '../manifest/quantities.ts';
import { holdsSensitiveData } from '../manifest/to-contract.ts';
import type { InputRead } from '../product-table.ts';
import { gateCheck } from './check-output.ts';
import { checkFitness } from './fitness.ts';
import { atSlotServer, dropSlotsOf } from './input-slots.ts';
import { type InputState, loadInputState } from './input-state.ts';
import { SkippedRun } from './product-input.ts';
import { sourceColumnsOf } from './pull-columns.ts';
import { ownerOf, pullInput, sourceOf } from './pull-input.ts';
import { type InputProgress, type InputSource, keepsRows, type PullRequest, resetHint } from './pull-request.ts';
import { changesBetween } from './snapshot-changes.ts';
import type { Step } from './step.ts';

export interface ConnectorRequest {
  context: ProductContext;
  step: Step;
  input: ConnectorInput;
  /** Not yet confined. */
  database: DuckDb;
  scratch: Scratch;
  signal: AbortSignal;
}

export interface OpenConnector {
  /** The input's own table, one for each nested list, and its changes under `snapshot_diff`. */
  tables: Map<string, Relation>;
  read: InputRead;
  checks: Check[];
  /** Stores the rows and cursor for the next run. Called once the product has published. */
  remember(): Promise<void>;
}

type PulledInput = Pulled & { state: InputProgress };

const longestTimerMs = 2 ** 31 - 1;

/** The source answered, so older rows must not stand in for it. */
const driftCodes = ['source-moved', 'field-missing'];

const noneQuarantined: Relation = {
  query: "SELECT '' AS record, '' AS reasons, [''] AS rules, '' AS _dlt_load_id LIMIT 0",
  files: [],
};

const asRelations = (files: TableFiles): Map<string, Relation> =>
  new Map([...files].filter(([name]) => name !== ledgerTable).map(([name, path]) => [name, parquetRelation(path)]));

/** What is kept, if it applies to the input as it is now. Rows that were gathered are never dropped unasked. */
async function keptFor(
  { step, input, database }: ConnectorRequest,
  source: InputSource,
  state: InputState,
): Promise<NonNullable<PullRequest['kept']>> {
  const { progress, tables, sourceHash } = state;
  const isSame = progress.definition ? progress.definition === source.definition : sourceHash === source.hash;
  const wereGathered =
    tables.size > 0 && progress.hadRows === undefined && Object.keys(progress).length + Number(keepsRows(input)) > 0;
  if (!isSame && wereGathered && !(step.forceReload && keepsRows(input))) {
    const message = `The input ${input.id} has gathered rows under another source, key, cursor or strategy`;
    throw new TrothError('input-changed', message, { hint: resetHint(step.product, input) });
  }
  if (!isSame && !wereGathered) return { tables: new Map(), progress: {} };
  // Version 0.1.0 read every column of a database table, and did not note which.
  const root = tables.get(tableName(input.id));
  if (progress.definition || !root || !('host' in source.connection.config)) return { tables, progress };
  const columns = (await describeQuery(database, parquetRelation(root).query)).map(({ name }) => name);
  return { tables, progress: { ...progress, fingerprints: { columns } } };
}

/** Resolves to undefined when the source cannot be read and the input has a stand-in. */
async function pullOrStandIn(
  request: ConnectorRequest,
  source: InputSource,
  kept: NonNullable<PullRequest['kept']>,
  read: InputRead,
  hasCache: boolean,
  onVerdict: PullRequest['onVerdict'],
): Promise<PulledInput | undefined> {
  const { context, input, scratch, signal, step } = request;
  const { product, forceReload = false } = step;
  const { fallback, timeout } = waitingOf(product, input);
  const deadline = AbortSignal.timeout(Math.min(Math.ceil(secondsOf(timeout) * 1000), longestTimerMs));
  let unreadable: unknown;
  const whileReading: PullRequest['whileReading'] = async (work) => {
    const within = (...more: AbortSignal[]) => work(AbortSignal.any([signal, deadline, ...more]));
    try {
      return await (context.policy.whileReading?.(within) ?? within());
    } catch (error) {
      unreadable = deadline.aborted
        ? new TrothError('input-timeout', `The input ${input.id} was not read within ${timeout}`)
        : error;
      throw unreadable;
    }
  };
  try {
    return await pullInput({
      context,
      product,
      input,
      source,
      kept: keepsRows(input) ? kept : undefined,
      forceReload,
      whileReading,
      onVerdict,
      scratch,
      signal,
    });
  } catch (error) {
    signal.throwIfAborted();
    if (error !== unreadable || (error instanceof TrothError && driftCodes.includes(error.code))) throw error;
    const fault = `${input.id} could not be read: ${describeError(error)}`;
    if (fallback === 'use_cached' && hasCache) read.standIn = 'cached';
    else if (input.optional && input.columns) read.standIn = hasCache ? 'cached' : 'empty';
    else throw fallback === 'skip' ? new SkippedRun(fault) : error;
    context.log(`${fault}; using ${read.standIn === 'cached' ? 'the rows of the last run' : 'no rows'}`);
    return undefined;
  }
}

/** The tables of an input that is read whole each time. With no records, they have the columns that they had before. */
async function snapshotOf(
  { input, database, step }: ConnectorRequest,
  source: InputSource,
  pulled: Pulled,
  kept: TableFiles,
): Promise<Map<string, Relation>> {
  if (pulled.files) {
    const showsValues = !holdsSensitiveData(step.product);
    const reading = { ...source.connection.config, ...source.config, columns: input.columns, showsValues };
    return new Map([[tableName(input.id), await fileRelation(database, pulled.files, reading)]]);
  }
  if (pulled.tables?.size) return asRelations(pulled.tables);
  return new Map(
    [...asRelations(kept)].map(([name, { query, files }]) => [name, { query: `${query} LIMIT 0`, files }]),
  );
}

/** A file that holds only its header is more often a failed export than an empty table. */
function emptyFileCheck({ step, input }: ConnectorRequest): Check {
  const reason = `The file of the input ${input.id} has no rows, and had some before. If that can be right, set ingestion_config.load_hints.allow_empty to true`;
  const model = tableName(input.id);
  return gateCheck(step.product, 'input_not_emptied', `${input.id} still has rows`, reason, {
    key: `${model}__input_not_emptied`,
    model,
  });
}

function noRows({ id, columns }: ConnectorInput): Relation {
  if (columns) return { query: emptyTable(columns), files: [] };
  throw new TrothError('input-empty', `The input ${id} has no rows, so its columns are not known`, {
    hint: 'Declare its columns in inputs.yaml to let the logic run on no rows.',
  });
}

/** Notes the slot before it is made, so that it is dropped with its input even if no run ever publishes. */
async function noteSlot(
  { context, step, input }: ConnectorRequest,
  source: InputSource,
  state: InputState,
): Promise<void> {
  if (input.ingestion_strategy !== 'cdc' || state.sourceHash !== undefined) return;
  const unusedSlot = (await import('../../ingest/cdc/slot.ts')).slotNameOf(ownerOf(context, step.product, input.id));
  await state.replace({ sourceHash: source.hash, progress: { connection: input.connector_ref, unusedSlot } });
}

/** Only now that the rows are stored may the source discard their log. */
async function acknowledge(context: ProductContext, before: InputProgress, next: InputProgress): Promise<void> {
  const { replication } = next.fingerprints ?? {};
  if (replication)
    await atSlotServer(context, next, ({ advanceSlot }, source, reach) => advanceSlot(source, replication, reach));
  if (next.unusedSlot) await dropSlotsOf(context, { connection: before.connection, unusedSlot: next.unusedSlot });
}

export async function openConnectorInput(request: ConnectorRequest): Promise<OpenConnector> {
  const { context, input, database, scratch } = request;
  const { product } = request.step;
  const root = tableName(input.id);
  const quarantine = quarantineTableOf(root);
  const source = await sourceOf(context, product, input, scratch);
  const state = await loadInputState(context, product, input.id, scratch);
  const kept = await keptFor(request, source, state);
  const [gathers, isDiffed] = [keepsRows(input), input.ingestion_strategy === 'snapshot_diff'];
  const read: InputRead = {
    id: input.id,
    connection:
      input.connector_ref ??
      (source.connection.type === 'pipeline' ? `pipeline ${source.connection.config.name}` : source.connection.type),
  };
  const hasCache = kept.tables.has(root) && (gathers || state.sourceHash === source.hash);
  await noteSlot(request, source, state);
  const verdict: Check[] = [];
  let pulled: PulledInput | undefined;
  try {
    pulled = await pullOrStandIn(request, source, kept, read, hasCache, (run) => verdict.push(...run.checks));
  } catch (error) {
    const isBreach = error instanceof TrothError && error.code === 'contract-breached';
    if (!isBreach || !verdict.some(({ result }) => result === 'failed')) throw error;
    return { tables: new Map(), read, checks: verdict, remember: async () => {} };
  }

  let next = gathers ? pulled?.tables : undefined;
  let tables = asRelations(next ?? (pulled || hasCache ? kept.tables : new Map()));
  if (pulled && !gathers) {
    tables = await snapshotOf(request, source, pulled, kept.tables);
    const quarantined = pulled.tables?.get(quarantine);
    next = new Map();
    if (isDiffed || waitingOf(product, input).fallback === 'use_cached') {
      for (const [name, { query }] of tables) next.set(name, (await writeParquet(database, query)).path);
      tables = asRelations(next);
    } else if (quarantined) next.set(quarantine, quarantined);
  }
  if (pulled && gathers) {
    read.account = pulled.account;
    if (pulled.extraction.changes) read.replicationLagBytes = pulled.extraction.changes.lagBytes;
    context.log(`${input.id}: ${describeAccount(pulled.account)}`);
  }
  for (const warning of pulled?.warnings ?? []) context.log(`${input.id}: ${warning}`);

  const rows = tables.get(root) ?? noRows(input);
  const areRecords = pulled?.files
    ? false
    : pulled?.origin
      ? pulled.origin === 'records'
      : (kept.progress.areRecords ?? true);
  const shape = {
    mayLackColumns: areRecords,
    tableNames: [...tables.keys()],
    sourceColumns: pulled?.extraction.table?.columns,
  };
  const { relation, checks } = await checkFitness({ context, product, input, database }, rows, shape);
  tables.set(root, relation);
  // The rows that are left have passed, or the input says only to warn.
  checks.push(...verdict.map((check): Check => (check.result === 'failed' ? { ...check, result: 'warning' } : check)));
  if (input.ingestion_config.contract && !tables.has(quarantine)) tables.set(quarantine, noneQuarantined);
  if (isDiffed) {
    const before = kept.tables.get(root);
    const changes = await changesBetween(
      database,
      input.id,
      before && parquetRelation(before).query,
      rows.query,
      inputKey(input),
    );
    tables.set(changesTable(input.id), parquetRelation((await writeParquet(database, changes)).path));
  }
  if (!pulled) return { tables, read, checks, remember: async () => {} };

  const isFile =
    ['file', 's3'].includes(source.connection.type) ||
    (source.connection.type === 'http' && source.config.format !== undefined);
  const hadRows = gathers
    ? undefined
    : isFile && (await database.rows(`SELECT 1 FROM (${relation.query}) LIMIT 1`)).length > 0;
  if (hadRows === false && kept.progress.hadRows && !source.config.load_hints?.allow_empty)
    checks.push(emptyFileCheck(request));
  const progress: InputProgress = {
    ...(gathers && { ...pulled.state, declared: sourceColumnsOf(input), areRecords, connection: input.connector_ref }),
    definition: source.definition,
    hadRows,
  };
  const remember = async (): Promise<void> => {
    const isStored = await state.replace({
      sourceHash: source.hash,
      progress: { ...progress, unusedSlot: undefined },
      tables: next,
    });
    if (isStored) await acknowledge(context, state.progress, progress);
  };
  return { tables, read, checks, remember };
}

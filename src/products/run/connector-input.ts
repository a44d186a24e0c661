import type { Check } from '../../checks/run.ts';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import type { Pulled } from '../../ingest/pull.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { emptyTable } from '../logic/cast.ts';
import { fileRelation } from '../logic/file-relation.ts';
import { parquetRelation, type Relation, writeParquet } from '../logic/sandbox.ts';
import { type ConnectorInput, changesTable, inputKey, tableName } from '../manifest/inputs-schema.ts';
import { waitingOf } from '../manifest/product.ts';
import { secondsOf } from '../manifest/quantities.ts';
import { holdsSensitiveData } from '../manifest/to-contract.ts';
import type { InputRead } from '../product-table.ts';
import { checkFitness } from './fitness.ts';
import { loadInputState, type TableFiles } from './input-state.ts';
import { changesBetween, mergeRows } from './merge-rows.ts';
import { SkippedRun } from './product-input.ts';
import { pullInput, sourceOf } from './pull-input.ts';
import { type InputSource, keepsRows, type PullRequest } from './pull-request.ts';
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

const longestTimerMs = 2 ** 31 - 1;

const asRelations = (files: TableFiles): Map<string, Relation> =>
  new Map([...files].map(([name, path]) => [name, parquetRelation(path)]));

export async function openConnectorInput(request: ConnectorRequest): Promise<OpenConnector> {
  const { context, input, database, scratch, signal } = request;
  const { product } = request.step;
  const root = tableName(input.id);
  const { fallback, timeout } = waitingOf(product, input);
  const source = await sourceOf(context, product, input, scratch);
  const isDiffed = input.ingestion_strategy === 'snapshot_diff';
  const isKept = keepsRows(input) || isDiffed || fallback === 'use_cached';
  const state = isKept ? await loadInputState(context, product, input.id, source.hash) : undefined;
  const kept: TableFiles = (await state?.open(scratch)) ?? new Map();
  const read: InputRead = { id: input.id, connection: input.connector_ref ?? source.connection.type };

  let pulled: Pulled | undefined;
  try {
    pulled = await pullWithin(timeout, { context, product, input, source, cursor: state?.cursor, scratch, signal });
  } catch (error) {
    signal.throwIfAborted();
    const fault = `${input.id} could not be read: ${describeError(error)}`;
    if (fallback === 'use_cached' && kept.size > 0) read.standIn = 'cached';
    else if (input.optional && input.columns) read.standIn = kept.size > 0 ? 'cached' : 'empty';
    else throw fallback === 'skip' ? new SkippedRun(fault) : error;
    context.log(`${fault}; using ${read.standIn === 'cached' ? 'the rows of the last run' : 'no rows'}`);
  }

  let tables = pulled ? await arrivedTables(request, source, pulled) : asRelations(kept);
  let next: TableFiles | undefined;
  if (pulled && state) {
    if (!keepsRows(input) && tables.size === 0) {
      tables = new Map(
        [...asRelations(kept)].map(([name, { query, files }]) => [name, { query: `${query} LIMIT 0`, files }]),
      );
    }
    const hasNews = tables.size > 0;
    const merged = keepsRows(input)
      ? await mergeRows(database, root, kept, tables, inputKey(input))
      : await mergeRows(database, root, new Map(), tables, []);
    tables = asRelations(merged);
    if (hasNews) next = merged;
  }

  const rows = tables.get(root) ?? noRows(input);
  const mayLackColumns =
    pulled?.files === undefined || (pulled.files.converted === true && pulled.files.format !== 'csv');
  const { relation, checks } = await checkFitness({ context, product, input, database }, rows, mayLackColumns, [
    ...tables.keys(),
  ]);
  tables.set(root, relation);
  if (isDiffed) {
    const before = kept.get(root);
    const changes = await changesBetween(
      database,
      input.id,
      before && parquetRelation(before).query,
      rows.query,
      inputKey(input),
    );
    tables.set(changesTable(input.id), parquetRelation((await writeParquet(database, changes)).path));
  }
  return { tables, read, checks, remember: async () => next && state?.replace(next, pulled?.cursor) };
}

async function pullWithin(timeout: string, request: PullRequest): Promise<Pulled> {
  const deadline = AbortSignal.timeout(Math.min(Math.ceil(secondsOf(timeout) * 1000), longestTimerMs));
  try {
    const read = (...more: AbortSignal[]): Promise<Pulled> =>
      pullInput({ ...request, signal: AbortSignal.any([request.signal, deadline, ...more]) });
    return await (request.context.policy.whileReading?.(read) ?? read());
  } catch (error) {
    throw deadline.aborted
      ? new TrothError('input-timeout', `The input ${request.input.id} was not read within ${timeout}`)
      : error;
  }
}

async function arrivedTables(
  { input, database, step }: ConnectorRequest,
  source: InputSource,
  pulled: Pulled,
): Promise<Map<string, Relation>> {
  const tables = new Map<string, Relation>();
  if (!pulled.files) return tables;
  const root = tableName(input.id);
  const showsValues = !holdsSensitiveData(step.product);
  const reading = { ...source.connection.config, ...source.config, columns: input.columns, showsValues };
  tables.set(root, await fileRelation(database, pulled.files, reading));
  for (const [path, files] of Object.entries(pulled.children))
    tables.set(`${root}__${path}`, await fileRelation(database, files));
  return tables;
}

function noRows({ id, columns }: ConnectorInput): Relation {
  if (columns) return { query: emptyTable(columns), files: [] };
  throw new TrothError('input-empty', `The input ${id} has no rows, so its columns are not known`, {
    hint: 'Declare its columns in inputs.yaml to let the logic run on no rows.',
  });
}

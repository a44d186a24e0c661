// Builds one partition: reads the inputs, runs the logic, checks and publishes.

import { newRun } from '../../checks/outcome.ts';
import type { Check, Run } from '../../checks/run.ts';
import { DuckDb } from '../../duckdb/duckdb.ts';
import type { Snapshot } from '../../formats/delta/table-state.ts';
import { translateFailure } from '../../formats/table/failures.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { Scratch } from '../../support/scratch.ts';
import { runOnEngine } from '../cluster/run-on-engine.ts';
import type { ProductContext } from '../context.ts';
import type { Mismatch } from '../logic/cast.ts';
import { type CodeHost, memoryError } from '../logic/child-process.ts';
import { badRowIn } from '../logic/file-relation.ts';
import { isEngineError, parquetRelation, type Relation, writeParquet } from '../logic/sandbox.ts';
import { type StagedResult, stageResult } from '../logic/stage.ts';
import { usesPartitionKey } from '../logic/template.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { columnsOf, connectorInputs, logicPlace, type Product, placeOf, productInputs } from '../manifest/product.ts';
import { bytesOf } from '../manifest/quantities.ts';
import { holdsSensitiveData } from '../manifest/to-contract.ts';
import { type InputRead, keyOfPartition, openTable } from '../product-table.ts';
import { checkStaged, gateCheck, holds, inPartition, withChecks } from './check-output.ts';
import type { OpenConnector } from './connector-input.ts';
import { openProductInput } from './product-input.ts';
import { publish } from './publish.ts';
import { keepRejected } from './rejected-rows.ts';
import type { ProductRun, Step } from './step.ts';

export interface Attempt {
  context: ProductContext;
  step: Step;
  runId: string;
  /** Aborts at the product's timeout too. */
  signal: AbortSignal;
  /** By input id: why an upstream's step in the same plan published nothing. */
  upstreamFaults: ReadonlyMap<string, string>;
  /** Filled in as inputs are opened, so that a run that stops still records them. */
  reads: InputRead[];
  confirm?: (() => Promise<void>) | undefined;
}

export type Verdict = { report: Run } & Pick<ProductRun, 'rowCount' | 'tableVersion' | 'partitions' | 'rejectedRows'>;

/** Reads the inputs, runs the logic, checks the result and, only if it holds, publishes it. */
export async function materialise(attempt: Attempt): Promise<Verdict> {
  const { product } = attempt.step;
  try {
    return await stageAndPublish(attempt);
  } catch (error) {
    const badRow = badRowIn(error);
    if (badRow)
      return { report: reportOn(product, [gateCheck(product, 'input_rows', "The inputs' rows can be read", badRow)]) };
    throw logicFailure(product, error);
  }
}

function reportOn({ name, version }: Product, checks: Check[]): Run {
  return newRun(checks, { dataContractId: name, dataContractVersion: version, dataProductId: name });
}

async function stageAndPublish(attempt: Attempt): Promise<Verdict> {
  const { context, step, runId, signal, reads } = attempt;
  const { product, period, upstreams } = step;
  const host: CodeHost = { ...context, runsCode: context.policy.runsCode, signal };
  const table = await openTable(context, product);
  const base = await table.latest();
  await attempt.confirm?.();
  // Downloads and state stay out of the database's scratch folder, which the logic can reach.
  const scratch = new Scratch();
  const database = await DuckDb.open({ memoryLimit: bytesOf(product.manifests.compute.resources.memory), signal });
  try {
    const { inputs, connectors } = await openInputs(attempt, database, scratch);
    const fitness = connectors.flatMap((connector) => connector.checks);
    const reportOf = (checks: Check[]): Run => reportOn(product, [...fitness, ...checks]);
    if (fitness.length > 0 && !holds(reportOf([]))) return { report: reportOf([]) };

    const { query, cluster } = await runOnEngine(database, { product, period, upstreams, inputs, host });
    const whole = await stageResult(database, query, columnsOf(product), !holdsSensitiveData(product));
    const staged = await ownPartition(database, step, whole);
    const { path, rowCount, mismatches } = staged;
    const rejected = (report: Run): Verdict => ({
      report,
      rowCount,
      rejectedRows: keepRejected(context, product.name, runId, path),
    });
    if (mismatches.length > 0) return rejected(reportOf(mismatches.map((each) => mismatchCheck(product, each))));

    const previousRowCount = async (): Promise<number | null> => rowCountBefore(step, base);
    const checked = await checkStaged({ context, step, host, scratch, path, previousRowCount, cluster });
    const gated = withChecks(checked, [...fitness, ...checked.checks]);
    if (!holds(checked) || !holds(gated)) return rejected(gated);

    const note = { formatVersion: 1, productVersion: product.version, runId, rowCount, inputs: reads } as const;
    const { snapshot, partitions, keyCheck } = await publish({
      context,
      step,
      database,
      table,
      base,
      staged,
      note,
      signal,
    });
    const report = keyCheck ? withChecks(gated, [...gated.checks, keyCheck]) : gated;
    if (!snapshot) return rejected(report);
    for (const connector of connectors) {
      // The next run then starts from the older state, and comes to the same rows.
      await connector
        .remember()
        .catch((error) => context.log(`An input's state was not kept: ${describeError(error)}`));
    }
    return { report, rowCount, tableVersion: snapshot.version, ...(partitions && { partitions }) };
  } finally {
    database.close();
    scratch.remove();
  }
}

/** Logic that ignores the key gives every partition, of which only one was asked for. */
async function ownPartition(database: DuckDb, step: Step, staged: StagedResult): Promise<StagedResult> {
  if (!step.isKeyed || usesPartitionKey(step.product) || staged.mismatches.length > 0) return staged;
  // A row with no partition stays, for the gate to refuse.
  const query = `${parquetRelation(staged.path).query} WHERE (${inPartition(step)}) IS NOT FALSE`;
  return { ...staged, ...(await writeParquet(database, query)) };
}

async function openInputs(
  attempt: Attempt,
  database: DuckDb,
  scratch: Scratch,
): Promise<{ inputs: Map<string, Relation>; connectors: OpenConnector[] }> {
  const { context, step, reads, upstreamFaults } = attempt;
  const inputs = new Map<string, Relation>();
  const connectors: OpenConnector[] = [];
  for (const input of productInputs(step.product)) {
    const upstream = step.upstreams.get(input.id) as Product;
    const { relation, read } = await openProductInput(
      context,
      step,
      input,
      upstream,
      scratch,
      upstreamFaults.get(input.id),
    );
    inputs.set(tableName(input.id), relation);
    reads.push(read);
  }
  for (const input of connectorInputs(step.product)) {
    const { openConnectorInput } = await import('./connector-input.ts');
    const opened = await openConnectorInput({ ...attempt, input, database, scratch });
    for (const [name, relation] of opened.tables) inputs.set(name, relation);
    reads.push(opened.read);
    connectors.push(opened);
  }
  return { inputs, connectors };
}

/** What DuckDB threw while it read the inputs or ran the logic, in the user's terms. */
export function logicFailure(product: Product, error: unknown): unknown {
  if (!(error instanceof Error) || !isEngineError(error)) return error;
  if (error.message.startsWith('Out of Memory')) return memoryError(product);
  const badRow = badRowIn(error);
  if (badRow) return new TrothError('data-unreadable', badRow);
  const translated = translateFailure(error, [], holdsSensitiveData(product)) as TrothError;
  return translated.code === 'query-failed'
    ? new TrothError('logic-failed', translated.message, { place: { file: logicPlace(product).file } })
    : translated;
}

function mismatchCheck(product: Product, { column, message, hint }: Mismatch): Check {
  const index = columnsOf(product).findIndex(({ name }) => name === column);
  const place = index < 0 ? logicPlace(product) : placeOf(product, 'output', 'schema', index);
  const reason = `The result ${message}${hint ? `. ${hint}` : ''}`;
  return gateCheck(product, 'field_type', `The result's "${column}" is as declared`, reason, { field: column, place });
}

/** The rows of the table, or of the latest partition before this run's. */
function rowCountBefore({ period, isKeyed }: Step, base: Snapshot | undefined): number | null {
  if (!base) return null;
  const keys = base.files.map(({ partition }) => keyOfPartition(partition));
  const previous = keys
    .filter((key) => key < period.key)
    .sort()
    .at(-1);
  if (isKeyed && previous === undefined) return null;
  const files = base.files.filter((_, index) => !isKeyed || keys[index] === previous);
  return files.reduce((sum, { add }) => sum + JSON.parse(add.stats ?? '{}').numRecords, 0);
}

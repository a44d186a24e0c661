// Runs a pipeline: loads every resource in one transaction, and then runs dbt.

import type { Gate, GateOptions } from '../ingest/gate/check-load.ts';
import { emptyAccount } from '../ingest/load/account.ts';
import { newLoadId } from '../ingest/load/write-resource.ts';
import { snakeCase } from '../ingest/naming.ts';
import { type Resource, type Source, sourceName } from '../ingest/source-config.ts';
import { createStateTables, recordLoad } from '../ingest/warehouse/state-tables.ts';
import { type WarehouseOptions, withTurn, withWarehouse } from '../ingest/warehouse/warehouse.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { runDbt } from './dbt/dbt.ts';
import { type PipelineLoad, type PreparedResource, prepareResource, releaseUnusedSlots } from './load-resource.ts';
import type { PipelineEvent } from './pipeline-report.ts';
import { PipelineError, type PipelineReport, type ResourceReport } from './pipeline-report.ts';
import { dbtToRun, type PipelineSettings } from './pipeline-settings.ts';
import { openVault } from './raw-vault.ts';

type Options = PipelineRunOptions & Omit<GateOptions, 'scratch'>;

/** These are faults of the data. Any other error means that the run could not tell. */
const brokenPromises = new Set([
  'contract-breached',
  'schema-drift',
  'key-null',
  'key-invalid',
  'cursor-null',
  'source-empty',
  'dbt-failed',
]);

function warehouseOptions({ warehouse, schemas }: PipelineSettings, { signal, onEvent }: Options): WarehouseOptions {
  const message = `Waiting for ${warehouse.path}, which is in use`;
  return {
    ...warehouse,
    schema: schemas.bronze,
    signal,
    onWait: () => onEvent?.({ type: 'log', level: 'info', message }),
  };
}

function aboutResource(resource: Resource, error: unknown): TrothError {
  const { code, hint, place } =
    error instanceof TrothError ? error : { code: 'load-failed', hint: undefined, place: undefined };
  const message = `${place ? '' : `${resource.name}: `}${error instanceof TrothError ? error.message : describeError(error).split('\n')[0]}`;
  const remedy = message.includes('Out of Memory') ? 'Raise warehouse.memory_limit_mb.' : hint;
  return new TrothError(code, message, { hint: remedy, place, cause: error });
}

/** Every resource and its cursor commit together, so a run that fails or is killed has changed nothing. */
async function loadSource(
  source: Source,
  settings: PipelineSettings,
  report: PipelineReport,
  scratch: Scratch,
  options: Options,
): Promise<void> {
  const { signal, onEvent, replay } = options;
  const log = (level: 'info' | 'warning', message: string): void => onEvent?.({ type: 'log', level, message });
  const schema = settings.schemas.bronze;
  const { retentionDays } = settings.storage;
  const vault = await openVault(settings, source, { ...options, scratch });
  const replayed = replay === undefined ? undefined : await vault.findLoad(replay);

  const gates = new Map<Resource, Gate>();
  for (const resource of source.resources.filter(({ contract }) => contract)) {
    const { openGate } = await import('../ingest/gate/check-load.ts');
    gates.set(resource, await openGate(resource, { ...options, scratch }));
  }
  const steps: PreparedResource[] = [];
  await withWarehouse(warehouseOptions(settings, options), async (sql, destination) => {
    report.loadId = replayed ?? newLoadId();
    const load: PipelineLoad = {
      sql,
      destination,
      source,
      warehouse: settings.warehouse.path,
      loadId: report.loadId,
      vault,
      isReplay: replayed !== undefined,
      forceReload: options.forceReload ?? false,
      keepsPayloads: retentionDays > 0 && replayed === undefined,
    };
    for (const resource of source.resources) {
      const key = { schema, table: snakeCase(resource.name), source: report.source, resource: resource.name };
      const entry: ResourceReport = {
        name: resource.name,
        table: `${schema}.${key.table}`,
        status: 'skipped',
        rows: 0,
        received: 0,
        account: emptyAccount(),
        childRows: {},
        discarded: {},
        quarantined: 0,
        warnings: [],
      };
      report.resources.push(entry);
      const onProgress = (records: number): void => onEvent?.({ type: 'progress', resource: resource.name, records });
      log('info', `Reading ${resource.name}`);
      const blame = (error: unknown): Promise<never> =>
        Promise.reject(signal?.aborted ? error : aboutResource(resource, error));
      const prepared = await prepareResource(load, resource, key, gates.get(resource), entry, {
        ...options,
        scratch,
        onProgress,
      }).catch(blame);
      steps.push({ ...prepared, write: () => prepared.write().catch(blame) });
    }
    log('info', `Loading into ${settings.warehouse.path}`);
    await destination.run('BEGIN');
    await createStateTables(destination, schema);
    for (const { write } of steps) await write();
    if (report.resources.some(({ status }) => status === 'loaded'))
      await recordLoad(destination, schema, report.source, report.loadId);
    await destination.run('COMMIT');
    // The load is committed, and the next run makes up for either.
    for (const step of [
      ...steps.map(({ acknowledge }) => acknowledge),
      () => releaseUnusedSlots(load, schema, options),
    ]) {
      await step().catch((error) => log('warning', `A replication slot was not moved on: ${describeError(error)}`));
    }
  }).catch(async (error) => {
    for (const { abandon } of steps) await abandon().catch(() => {});
    for (const entry of report.resources.filter(({ status }) => status === 'loaded')) {
      Object.assign(entry, { status: 'rolled-back', rows: 0, childRows: {}, quarantined: 0, account: emptyAccount() });
    }
    throw error;
  });
  for (const warning of report.resources.flatMap(({ warnings }) => warnings)) log('warning', warning);
  // The load is committed, so a failure here must not invite a rerun.
  if (retentionDays > 0 && !replayed) {
    await vault
      .removeOlderThan(retentionDays)
      .catch((error) => log('warning', `Old payloads were not removed: ${describeError(error)}`));
  }
}

export async function runPipeline(
  source: Source,
  settings: PipelineSettings,
  options: Options,
): Promise<PipelineReport> {
  const started = Date.now();
  const dbt = options.skipTransforms ? undefined : dbtToRun(settings);
  const report: PipelineReport = {
    status: 'failed',
    source: sourceName(source),
    loadId: '',
    warehouse: settings.warehouse.path,
    resources: [],
    durationSeconds: 0,
  };
  const scratch = new Scratch();
  try {
    await withTurn(warehouseOptions(settings, options), async () => {
      await loadSource(source, settings, report, scratch, options);
      scratch.remove();
      const onLine = (message: string): void => options.onEvent?.({ type: 'log', level: 'info', message });
      report.transform = dbt && (await runDbt(settings, dbt, { ...options, onLine }));
    });
    if (report.transform?.status === 'failed') {
      const { commands, exitCode, output } = report.transform;
      // dbt exits 1 when a model or test fails, and 2 when it cannot start.
      throw new TrothError(
        exitCode === 1 ? 'dbt-failed' : 'dbt-error',
        `The data is loaded, but ${commands.at(-1)} failed:\n${output}`,
      );
    }
    report.status = 'succeeded';
    return report;
  } catch (error) {
    throw error instanceof TrothError && brokenPromises.has(error.code) ? new PipelineError(error, report) : error;
  } finally {
    report.durationSeconds = (Date.now() - started) / 1000;
    scratch.remove();
  }
}

/** Options for one run of a pipeline. */
export interface PipelineRunOptions {
  /** Ignores cursors and loads files that have not changed. With `replay`, lets old values replace newer ones. */
  forceReload?: boolean | undefined;
  skipTransforms?: boolean | undefined;
  /** A load id, or `latest`, whose kept payloads stand in for the source. */
  replay?: string | undefined;
  signal?: AbortSignal | undefined;
  onEvent?: ((event: PipelineEvent) => void) | undefined;
}

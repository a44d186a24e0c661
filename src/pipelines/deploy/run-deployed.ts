// Runs a deployed pipeline, and records the outcome where a product's would be.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCheck, newCheck } from '../../checks/outcome.ts';
import type { Run } from '../../checks/run.ts';
import { loadSettings } from '../../config/load-settings.ts';
import type { Settings } from '../../config/settings.ts';
import { openConnection } from '../../connections/connections.ts';
import { withWarehouse } from '../../ingest/warehouse/warehouse.ts';
import { checkHistory } from '../../registry/measures.ts';
import { withoutSamples } from '../../report/samples.ts';
import { withoutDigests } from '../../report/withheld-digests.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { Scratch } from '../../support/scratch.ts';
import { releaseUnusedSlots } from '../load-resource.ts';
import { PipelineError, type PipelineReport } from '../pipeline-report.ts';
import type { PipelineSettings } from '../pipeline-settings.ts';
import { runPipeline } from '../run-pipeline.ts';
import { type ConnectedPipeline, connectSource, connectWarehouse } from '../stored-connections.ts';
import { contractsOf, openBundle } from './bundle.ts';
import { assertMayRunDbt, type DeployedPipeline, type PipelineHost, settingsOf } from './deployed-pipelines.ts';
import { recordPipelineRun, wholeRun } from './pipeline-runs.ts';

export interface DeployedRun {
  status: 'published' | 'failed' | 'error';
  reason?: string;
  /** Of the error. */
  code?: string;
  pipeline?: PipelineReport | undefined;
  /** The gates' checks, and one for the run as a whole. */
  report: Run;
}

export async function connectPipeline(
  host: PipelineHost,
  { bundle, origin, warehouse }: DeployedPipeline,
): Promise<ConnectedPipeline> {
  const { policy } = host;
  // Only someone who has the machine may reach its own variables and files.
  const own = policy.confineTo === undefined ? origin : undefined;
  const environment: Settings = own
    ? loadSettings({ cwd: own.cwd, env: host.settings.values() })
    : policy.sourceSettings;
  const opened = openBundle(bundle, environment);
  const written = settingsOf(host, opened, origin, environment);
  const fixed = {
    ...written,
    warehouse: { ...written.warehouse, path: warehouse.path, address: undefined, connection: warehouse.connection },
  };
  const open = (name: string) => openConnection(host, name);
  const { source, settings } = await connectSource(opened.source, environment, open);
  const baseFolders = own ? [own.cwd, own.folder] : [policy.confineTo ?? host.workFolder];
  return {
    source,
    reach: { settings, baseFolders, confineTo: policy.confineTo },
    pipeline: await connectWarehouse(fixed, environment, open),
  };
}

function withDeployedDbt(
  pipeline: PipelineSettings,
  files: Record<string, string>,
  scratch: Scratch,
): PipelineSettings {
  if (!pipeline.dbt || Object.keys(files).length === 0) return pipeline;
  const folder = scratch.newPath('-dbt');
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return { ...pipeline, dbt: { ...pipeline.dbt, projectDir: folder, profilesDir: folder } };
}

async function load(host: PipelineHost, deployed: DeployedPipeline, forceReload: boolean): Promise<PipelineReport> {
  const { source, reach, pipeline } = await connectPipeline(host, deployed);
  assertMayRunDbt(host, pipeline);
  const scratch = new Scratch();
  try {
    return await runPipeline(source, withDeployedDbt(pipeline, deployed.bundle.dbt, scratch), {
      ...reach,
      forceReload,
      signal: host.signal,
      deployment: {
        contracts: contractsOf(deployed.bundle, source),
        history: (key) => checkHistory(host.db, deployed.name, key),
      },
      onEvent: (event) => event.type === 'log' && host.log(event.message),
    });
  } finally {
    scratch.remove();
  }
}

/** Only an interruption or a fault of the store is thrown. */
export async function runDeployed(
  host: PipelineHost,
  deployed: DeployedPipeline,
  forceReload = false,
): Promise<DeployedRun> {
  const startedAt = host.now();
  let [pipeline, error]: [PipelineReport?, unknown?] = [];
  try {
    pipeline = await load(host, deployed, forceReload);
  } catch (thrown) {
    host.signal?.throwIfAborted();
    error = thrown;
    if (thrown instanceof PipelineError) pipeline = thrown.report;
  }
  const code = error instanceof TrothError ? error.code : 'unexpected';
  const status = error === undefined ? 'published' : pipeline ? 'failed' : 'error';
  const checks = (pipeline?.resources ?? []).flatMap(({ gate }) => gate?.checks ?? []);
  const reason = error === undefined ? null : describeError(error);
  const whole = { key: 'general', type: 'general', name: wholeRun, reason };
  // A breached contract has its own checks to show.
  if (code !== 'contract-breached')
    checks.push(
      status === 'error' ? errorCheck(whole.name, error) : newCheck({ ...whole, result: reason ? 'failed' : 'passed' }),
    );
  const report = withoutDigests(await recordPipelineRun(host.db, deployed.name, startedAt, checks));
  const published = status === 'published' && { published_at: host.now().getTime(), is_followed: 0 };
  const lags = (pipeline?.resources ?? []).map(({ name, replicationLagBytes }) => [name, replicationLagBytes]);
  if (pipeline)
    await host.db
      .updateTable('pipelines')
      .set({ slot_lags: JSON.stringify(Object.fromEntries(lags)), ...published })
      .where('name', '=', deployed.name)
      .execute();
  const resources =
    pipeline?.resources.map((resource) => ({
      ...resource,
      gate: resource.gate && withoutDigests(withoutSamples(resource.gate)),
    })) ?? [];
  return { status, ...(reason !== null && { reason, code }), report, pipeline: pipeline && { ...pipeline, resources } };
}

/** Its schedule ends and its replication slots are dropped. Its warehouse stays. */
export async function undeployPipeline(host: PipelineHost, deployed: DeployedPipeline): Promise<void> {
  if (openBundle(deployed.bundle).source.resources.some(({ incremental }) => incremental?.mode === 'cdc')) {
    const { source, reach, pipeline } = await connectPipeline(host, deployed);
    const schema = pipeline.schemas.bronze;
    await withWarehouse({ ...pipeline.warehouse, schema }, (_, destination) =>
      releaseUnusedSlots({ destination, source: { ...source, resources: [] } }, schema, reach),
    );
  }
  await host.db.deleteFrom('pipelines').where('name', '=', deployed.name).execute();
}

// Deploys, runs and removes pipelines, in the local store or on a server.

import { dirname, resolve } from 'node:path';
import { readBundle } from '../pipelines/deploy/bundle.ts';
import { deployPipeline, type PipelineSummary, requirePipeline } from '../pipelines/deploy/deployed-pipelines.ts';
import type { DeployedRun } from '../pipelines/deploy/run-deployed.ts';
import { formatPipelineReport } from '../pipelines/pipeline-report.ts';
import { assertUnread } from '../products/catalog/pipeline-readers.ts';
import { interrupted, printJson } from './define-command.ts';
import { logLine, withProducts } from './products/local-context.ts';
import { remoteOf } from './products/remote.ts';
import type { RegistryFlags } from './registry-flags.ts';

async function deployPipelineFile(file: string, flags: RegistryFlags): Promise<PipelineSummary> {
  const [bundle, remote] = [readBundle(file), await remoteOf(flags)];
  if (remote) return remote.deployPipeline(bundle);
  // On this machine dbt runs where it is.
  const origin = { cwd: process.cwd(), folder: dirname(resolve(file)) };
  return withProducts((context) => deployPipeline(context, { ...bundle, dbt: {} }, origin), { creates: true });
}

export async function deployPipelines(files: string[], flags: RegistryFlags): Promise<PipelineSummary[]> {
  const deployed: PipelineSummary[] = [];
  for (const file of files) {
    const pipeline = await deployPipelineFile(file, flags);
    const { cron, timezone } = pipeline.schedule;
    const when = cron === undefined ? 'on request' : `at "${cron}" (${timezone})`;
    if (!flags.json) console.log(`pipeline ${pipeline.name}: deployed, to run ${when}`);
    deployed.push(pipeline);
  }
  return deployed;
}

export async function runDeployedPipeline(
  name: string,
  flags: RegistryFlags & { forceReload?: boolean },
): Promise<void> {
  const remote = await remoteOf(flags);
  const run: DeployedRun = await (remote?.runPipeline(name, flags.forceReload, interrupted) ??
    withProducts(async (context) => {
      const { runDeployed } = await import('../pipelines/deploy/run-deployed.ts');
      return runDeployed(context, await requirePipeline(context.db, name), flags.forceReload);
    }));
  if (run.reason) logLine(`Error: ${run.reason}`);
  if (flags.json) printJson(run);
  else if (run.pipeline) console.log(formatPipelineReport(run.pipeline));
  process.exitCode = run.status === 'published' ? 0 : run.status === 'failed' ? 1 : 2;
}

export async function undeployPipelineNamed(name: string, flags: RegistryFlags): Promise<void> {
  await ((await remoteOf(flags))?.undeployPipeline(name) ??
    withProducts(async (context) => {
      await assertUnread(context.db, name);
      const { undeployPipeline } = await import('../pipelines/deploy/run-deployed.ts');
      await undeployPipeline(context, await requirePipeline(context.db, name));
    }));
  if (flags.json) printJson({ undeployed: name });
  else console.log(`pipeline ${name}: undeployed. Its warehouse is as it was.`);
}

// Deployed pipelines as jobs of the one queue.

import { type DeployedPipeline, listPipelines, requirePipeline } from '../../../pipelines/deploy/deployed-pipelines.ts';
import { localPolicy, type Policy, type ProductContext } from '../../../products/context.ts';
import { isTransient } from '../../../products/run/retry.ts';
import type { JobKind } from '../../../scheduler/job-kind.ts';
import { defaultTenant } from '../../../store/open-store.ts';
import { TrothError } from '../../../support/errors.ts';
import { remoteActorPrefix } from '../../isolation/tenant-policy.ts';

/** Whether it and its connections were all made on the store itself, by someone who has the machine. */
async function isOperatorsOwn({ db, tenant }: ProductContext, pipeline: DeployedPipeline): Promise<boolean> {
  const connections = await db.selectFrom('connections').select(['name', 'created_by']).execute();
  const authors = connections
    .filter(({ name }) => pipeline.connections.includes(name))
    .map(({ created_by }) => created_by);
  return (
    tenant === defaultTenant &&
    pipeline.origin !== undefined &&
    !authors.some((author) => author.startsWith(remoteActorPrefix))
  );
}

/** Lends `work` the operator's reach for the operator's own pipeline, and otherwise the tenant's. */
export async function withReachOf<Result>(
  context: ProductContext,
  name: string,
  work: (host: ProductContext, pipeline: DeployedPipeline) => Promise<Result>,
): Promise<Result> {
  const pipeline = await requirePipeline(context.db, name);
  if (!(await isOperatorsOwn(context, pipeline))) {
    const guarded = (signal?: AbortSignal): Promise<Result> =>
      work({ ...context, signal: AbortSignal.any([signal ?? [], context.signal ?? []].flat()) }, pipeline);
    return context.policy.whileReading?.(guarded) ?? guarded();
  }
  const local = localPolicy(context.settings);
  const admit: Policy['admit'] = async (connection) => {
    if (await isOperatorsOwn(context, pipeline)) return local.admit(connection);
    throw new TrothError('publish-conflict', `A connection of ${name} changed during the run`);
  };
  return work({ ...context, policy: { ...local, admit } }, pipeline);
}

export const pipelineJobs: JobKind = {
  kind: 'pipeline',
  async list({ db }) {
    return (await listPipelines(db)).map(({ name, schedule, deployedAt }) => ({
      name,
      cron: schedule.cron === undefined ? undefined : { expression: schedule.cron, timezone: schedule.timezone },
      since: Date.parse(deployedAt),
      timeoutSeconds: schedule.timeout_seconds,
      retries: { attempts: schedule.max_attempts, delaySeconds: schedule.retry_delay_seconds },
    }));
  },
  async run(context, name, { refetch }) {
    const { runDeployed } = await import('../../../pipelines/deploy/run-deployed.ts');
    const run = await withReachOf(context, name, (host, pipeline) => runDeployed(host, pipeline, refetch));
    return { ...run, isRetryable: run.status === 'error' && (isTransient(run) || run.code === 'warehouse-locked') };
  },
};

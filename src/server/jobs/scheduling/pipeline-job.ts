// Deployed pipelines as jobs of the one queue.

import { withReachOf } from '../../../operations/pipeline-reach.ts';
import { listPipelines } from '../../../pipelines/deploy/deployed-pipelines.ts';
import { isTransient } from '../../../products/run/retry.ts';
import type { JobKind } from '../../../scheduler/job-kind.ts';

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

// Alerts after a pipeline's last attempt, from the server's own process.

import type { Run } from '../../../checks/run.ts';
import { recordFailure, subjectOfPipeline } from '../../../pipelines/deploy/pipeline-runs.ts';
import type { JobResult } from '../../../scheduler/job-kind.ts';
import type { Services } from '../../context.ts';
import { sendTenantAlerts } from '../../tenant-alerts.ts';

export async function endPipelineRun(
  services: Services,
  tenant: string,
  name: string,
  result: JobResult & { report?: Run },
): Promise<void> {
  if (result.status === 'skipped' || result.code === 'run-cancelled') return;
  // A worker that was killed recorded nothing.
  const run =
    result.report ??
    (await recordFailure(services.store.tenant(tenant), name, result.reason ?? 'The run ended with no result'));
  await sendTenantAlerts(services, tenant, { subject: subjectOfPipeline(name), run });
}

// Alerts after a monitor's run, from the server's own process.

import { getRun } from '../../registry/runs.ts';
import type { Services } from '../context.ts';
import { sendTenantAlerts } from '../tenant-alerts.ts';
import { findMonitor, type MonitorResult, recordMonitorRun, unstartedRun } from './monitor-job.ts';

export async function endMonitorRun(
  services: Services,
  tenant: string,
  name: string,
  result: MonitorResult,
): Promise<void> {
  const db = services.store.tenant(tenant);
  const monitor = await findMonitor({ db }, name);
  if (!monitor || result.status === 'skipped' || result.code === 'run-cancelled') return;
  // A worker that was killed recorded nothing, and a monitor that cannot run must not look well.
  const runId = result.runId ?? (await recordMonitorRun({ db }, monitor, unstartedRun(monitor, result.reason)));
  const subject = { contract: monitor.contract_name, server: monitor.server, major: null };
  await sendTenantAlerts(services, tenant, { subject, run: (await getRun(db, runId)).run });
}

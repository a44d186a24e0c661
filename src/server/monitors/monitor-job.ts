// A monitor as a kind of job in the queue. Its runs take place in a worker.

import { errorCheck, newRun } from '../../checks/outcome.ts';
import type { Run } from '../../checks/run.ts';
import { usesHistory } from '../../contract/rules.ts';
import { alertsOnWarnings } from '../../notify/policy.ts';
import type { ProductContext } from '../../products/context.ts';
import { runWithoutServerPaths } from '../../products/server-paths.ts';
import { readHistory } from '../../registry/measures.ts';
import { recordRun } from '../../registry/record-runs.ts';
import { getVersion } from '../../registry/versions.ts';
import { akadStatus } from '../../report/akad.ts';
import { withoutSamples } from '../../report/samples.ts';
import type { JobKind, JobResult } from '../../scheduler/job-kind.ts';
import { isStoreUnavailable } from '../../store/unavailable.ts';
import { TrothError } from '../../support/errors.ts';
import { alertSettings } from '../isolation/tenant-variables.ts';
import type { MonitorRow } from './monitors.ts';

export interface MonitorResult extends JobResult {
  /** Of the recorded run. */
  runId?: number;
}

/** Within the 2 GiB that a job's worker may grow by. */
const engineBytes = 2 ** 30;

export function unstartedRun({ contract_name, server }: MonitorRow, error: unknown): Run {
  return newRun([errorCheck('Run the monitor', error)], { dataContractId: contract_name, server });
}

async function test(context: ProductContext, monitor: MonitorRow): Promise<Run> {
  const [{ openMonitorSource }, { runContract }] = await Promise.all([
    import('./monitor-source.ts'),
    import('../../run/run-contract.ts'),
  ]);
  const { db, tenant } = context;
  const { contract_name: name, server, timeout_seconds } = monitor;
  const { contract, settings, reach, whileReading } = await openMonitorSource(
    context,
    monitor,
    await getVersion(db, name),
  );
  const looksBack = contract.tables.some(({ rules }) => rules.some(usesHistory));
  const history = looksBack ? await readHistory(db, name, { server }) : undefined;
  const deadline = AbortSignal.timeout(timeout_seconds * 1000);
  const run = await whileReading((refused) => {
    const signal = AbortSignal.any([deadline, refused, context.signal].filter((each) => each !== undefined));
    return runContract(contract, { server, settings, history, signal, memoryLimit: engineBytes });
  }).catch((error) => {
    throw deadline.aborted
      ? new TrothError('run-timeout', `The monitor ran past its timeout of ${timeout_seconds} s`)
      : error;
  });
  if (alertsOnWarnings(contract, alertSettings(context.settings, tenant))) run.warningsOpenIncidents = true;
  return reach === 'machine' ? run : runWithoutServerPaths(run, context);
}

export async function recordMonitorRun(
  { db }: Pick<ProductContext, 'db'>,
  monitor: MonitorRow,
  run: Run,
): Promise<number> {
  const { id } = await recordRun(db, withoutSamples(run));
  await db.updateTable('monitors').set({ last_run_id: id }).where('id', '=', monitor.id).execute();
  return id;
}

export function findMonitor({ db }: Pick<ProductContext, 'db'>, name: string): Promise<MonitorRow | undefined> {
  return db.selectFrom('monitors').selectAll().where('name', '=', name).executeTakeFirst();
}

export const monitorJobs: JobKind = {
  kind: 'monitor',

  async list({ db }) {
    const rows = await db.selectFrom('monitors').selectAll().execute();
    return rows.map(({ name, schedule: expression, timezone, changed_at: since, timeout_seconds: timeoutSeconds }) => ({
      ...{ name, since, timeoutSeconds },
      cron: { expression, timezone },
    }));
  },

  /** A run that finds a breach has done its work, so it is no dead letter. What it found is in the incident. */
  async run(context, name): Promise<MonitorResult> {
    const monitor = await findMonitor(context, name);
    if (!monitor) return { status: 'skipped', reason: 'The monitor has been removed' };
    const run = await test(context, monitor).catch((error) => {
      if (isStoreUnavailable(error) || context.signal?.aborted) throw error;
      return runWithoutServerPaths(unstartedRun(monitor, error), context);
    });
    const runId = await recordMonitorRun(context, monitor, run);
    const status = akadStatus(run);
    return {
      status: 'published',
      runId,
      ...(status !== 'COMPLIANT' && { reason: `Run ${runId} found: ${status.toLowerCase()}` }),
    };
  },
};

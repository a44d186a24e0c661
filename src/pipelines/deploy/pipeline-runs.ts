// A deployed pipeline's runs, in the record that incidents are made from.

import { errorCheck, newRun } from '../../checks/outcome.ts';
import type { Check, Run } from '../../checks/run.ts';
import type { Subject } from '../../registry/incidents/incident.ts';
import { recordRun } from '../../registry/record-runs.ts';
import { withoutSamples } from '../../report/samples.ts';
import type { Db } from '../../store/open-store.ts';

/** The name of the check that stands for the run as a whole. */
export const wholeRun = 'Run the pipeline';

/** A pipeline has no versions, so its incidents are those of major 0. */
export const subjectOfPipeline = (name: string): Subject => ({ contract: name, server: '', major: 0 });

export async function recordPipelineRun(db: Db, name: string, startedAt: Date, checks: Check[]): Promise<Run> {
  const run = newRun(checks, { dataContractId: name, timestampStart: startedAt.toISOString() });
  const report = { ...withoutSamples(run), product: { major: 0, partition: null } };
  await recordRun(db, report);
  return report;
}

export function recordFailure(db: Db, name: string, reason: string): Promise<Run> {
  return recordPipelineRun(db, name, new Date(), [errorCheck(wholeRun, new Error(reason))]);
}

// A run as JSON.

import { isOnlyPlanned } from '../checks/outcome.ts';
import type { CheckResult, Run } from '../checks/run.ts';

/** The run with the snake-case twins that the Data Contract CLI writes and some of its readers rely on. */
export function toJsonReport(run: Run): Omit<Run, 'result'> & { result: CheckResult } {
  const checks = run.checks.map((check) => ({
    ...check,
    quality_id: check.qualityId,
    failed_samples: check.failedSamples,
  }));
  return { ...run, result: isOnlyPlanned(run) ? 'skipped' : run.result, checks };
}

function withoutNulls(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}

/** As `ci --json` prints it: no null fields, and the contract's `location`. A null in a sample is data and stays. */
export function toCompactReport(run: Run): Record<string, unknown> {
  const report = toJsonReport(run);
  return withoutNulls({ location: run.contractLocation, ...report, checks: report.checks.map(withoutNulls) });
}

/** One run is an object and several are an array. */
export function renderJson(runs: readonly Run[], view: (run: Run) => unknown = toJsonReport): string {
  const reports = runs.map(view);
  return `${JSON.stringify(reports.length === 1 ? reports[0] : reports, null, 2)}\n`;
}

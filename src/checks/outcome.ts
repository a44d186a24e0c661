// Builds checks and runs, and sums up their results.

import { randomUUID } from 'node:crypto';
import { describeError, TrothError } from '../support/errors.ts';
import { trothVersion } from '../support/package.ts';
import type { Check, CheckResult, Run, RunResult } from './run.ts';

export function newCheck(fields: Pick<Check, 'key' | 'type' | 'name' | 'result'> & Partial<Check>): Check {
  const { key, type, name, result, ...rest } = fields;
  return {
    id: randomUUID(),
    key,
    category: null,
    type,
    name,
    model: null,
    field: null,
    qualityId: null,
    tags: null,
    engine: 'troth',
    language: null,
    implementation: null,
    result,
    reason: null,
    diagnostics: null,
    failedSamples: null,
    ...rest,
  };
}

/** Stands for whatever could not be checked because of `error`. */
export function errorCheck(name: string, error: unknown, fields: Partial<Check> = {}): Check {
  const code = error instanceof TrothError ? { diagnostics: { code: error.code } } : {};
  return newCheck({
    key: 'general',
    type: 'general',
    name,
    result: 'error',
    reason: describeError(error),
    ...code,
    ...fields,
  });
}

export function countResults(checks: readonly Check[]): Record<CheckResult, number> {
  const counts = { passed: 0, warning: 0, failed: 0, error: 0, skipped: 0 };
  for (const check of checks) counts[check.result]++;
  return counts;
}

/** The worst result of any check. A run that checked nothing is an error. */
export function resultOf(checks: readonly Check[]): RunResult {
  const counts = countResults(checks);
  return (['error', 'failed', 'warning', 'passed'] as const).find((result) => counts[result] > 0) ?? 'error';
}

/** A dry run that found nothing in the way of a test. It has no verdict. */
export const isOnlyPlanned = (run: Run): boolean =>
  run.dryRun === true && run.checks.every(({ result }) => result !== 'error');

/** 0 holds, 1 a promise is broken, 2 could not tell. A broken promise outranks a broken check. */
export function exitCodeOf(runs: readonly Run[], failOn: 'warning' | 'error' | 'never' = 'error'): 0 | 1 | 2 {
  if (failOn === 'never') return 0;
  const counts = countResults(runs.flatMap((run) => run.checks));
  if (counts.failed > 0 || (failOn === 'warning' && counts.warning > 0)) return 1;
  return runs.length === 0 || runs.some((run) => run.result === 'error' && !isOnlyPlanned(run)) ? 2 : 0;
}

export function newRun(checks: Check[], fields: Partial<Run> = {}): Run {
  const now = new Date().toISOString();
  return {
    runId: randomUUID(),
    datacontractCliVersion: trothVersion,
    dataContractId: null,
    dataContractVersion: null,
    dataProductId: null,
    outputPortId: null,
    server: null,
    filters: null,
    timestampStart: now,
    timestampEnd: now,
    result: fields.dryRun ? 'error' : resultOf(checks),
    checks,
    logs: [],
    datasets: [],
    unselectedChecks: 0,
    ...fields,
  };
}

// Turns a run into a result or an exception, as `onBreach` says.

import type { Check } from '../checks/run.ts';
import { type AkadStatus, toAkadSummary } from '../report/akad.ts';
import { counted, describeProblem, printable } from '../report/wording.ts';
import { TrothError } from '../support/errors.ts';
import type { ReportedRun } from './reported-run.ts';

/** The run report, with the answers that a pipeline asks for first. */
export interface ValidationResult extends ReportedRun {
  status: AkadStatus;
  isBreach: boolean;
  /** Over all tables. Null when the data could not be read. */
  rowCount: number | null;
  failedChecks: Check[];
  erroredChecks: Check[];
}

/** The gate stopped the pipeline. `result` has the whole report. */
export class DataContractError extends TrothError {
  declare readonly result: ValidationResult;

  constructor(code: string, summary: string, checks: Check[], result: ValidationResult) {
    const lines = checks.slice(0, 10).map((check) => `  ${printable(describeProblem(check))}`);
    super(code, [summary, ...lines].join('\n'));
    // Not enumerable, or an uncaught error would print the whole report, sample rows included.
    Object.defineProperty(this, 'result', { value: result });
  }
}

/** The data breaks the contract. */
export class DataContractBreachError extends DataContractError {
  override name = 'DataContractBreachError';

  constructor(result: ValidationResult) {
    const summary = `Contract "${result.dataContractId}" breached: ${counted(result.failedChecks.length, 'check')} failed`;
    super('contract-breached', summary, result.failedChecks, result);
  }
}

/** Nothing was found broken, but not everything could be checked. */
export class DataContractEvaluationError extends DataContractError {
  override name = 'DataContractEvaluationError';

  constructor(result: ValidationResult) {
    super(
      'contract-unchecked',
      `Contract "${result.dataContractId}" could not be checked`,
      result.erroredChecks,
      result,
    );
  }
}

/** Throws unless the run holds or `onBreach` is `warn`. A contract that does not say is taken to mean `fail`. */
export function enforce(run: ReportedRun, onBreach: 'warn' | 'fail' = run.onBreach ?? 'fail'): ValidationResult {
  const { status, row_count } = toAkadSummary(run);
  const result: ValidationResult = {
    ...run,
    status,
    isBreach: status === 'BREACH',
    rowCount: row_count,
    failedChecks: run.checks.filter((check) => check.result === 'failed'),
    erroredChecks: run.checks.filter((check) => check.result === 'error'),
  };
  if (onBreach === 'warn' || status === 'COMPLIANT') return result;
  throw result.isBreach ? new DataContractBreachError(result) : new DataContractEvaluationError(result);
}

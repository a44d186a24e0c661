// A deploy's outcome, as plain data.

import { TrothError } from '../../support/errors.ts';
import type { Deployed, DeployResult } from '../deploy.ts';
import { formatValidations, validationAsJson } from './format-validation.ts';

/** A deploy's outcome as plain data, with only the validations that found a problem. */
export interface DeployReport {
  deployed: Deployed[];
  validations: Record<string, unknown>[];
  /** The validations as the command line prints them. */
  text: string;
}

export function deployReportOf({ deployed, validations }: DeployResult): DeployReport {
  const noteworthy = validations.filter(({ findings }) => findings.problems.length > 0);
  return { deployed, validations: noteworthy.map(validationAsJson), text: formatValidations(noteworthy) };
}

export class DeployRefusedError extends TrothError {
  readonly report: DeployReport;

  constructor(report: DeployReport) {
    super('deploy-invalid', 'A product failed its validation, so nothing was deployed');
    this.report = report;
  }
}

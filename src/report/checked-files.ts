// The output of `check`.

import { newCheck, newRun } from '../checks/outcome.ts';
import type { Check, Run } from '../checks/run.ts';
import type { CheckedFile } from '../contract-files/check-contract.ts';
import { formatPlace } from '../support/errors.ts';
import { formatProblem, type Problem } from '../support/problems.ts';
import { redact } from '../support/secrets.ts';
import { painter } from './terminal.ts';
import { counted, printable } from './wording.ts';

export interface CheckReportOptions {
  /** Warnings fail too. */
  strict?: boolean | undefined;
  colour?: boolean | undefined;
}

function fails(problem: Problem, { strict }: CheckReportOptions): boolean {
  return problem.severity === 'error' || Boolean(strict);
}

/** 1 when any file is invalid, else 2 when any could not be read. */
export function checkExitCode(files: CheckedFile[], options: CheckReportOptions): 0 | 1 | 2 {
  if (files.some(({ problems }) => problems.some((problem) => fails(problem, options)))) return 1;
  return files.some(({ unreadable }) => unreadable) ? 2 : 0;
}

const clean = (text: string): string => printable(redact(text));

/** A line for each problem, in the form that editors and CI logs link to the source, then a verdict for each file. */
export function renderCheckedFile(file: CheckedFile, options: CheckReportOptions): string {
  const paint = painter(options.colour);
  const lines = file.problems.flatMap((problem) => {
    const { severity, place, message, code, hint } = problem;
    const level = paint(severity, severity === 'error' ? 'failed' : 'warning');
    const line = `${paint(clean(formatPlace(place)), 'place')}: ${level}: ${clean(message)} ${paint(`[${code}]`, 'dim')}`;
    return hint ? [line, `  ${clean(hint)}`] : [line];
  });
  const errors = file.problems.filter(({ severity }) => severity === 'error').length;
  const warnings = file.problems.length - errors;
  const counts = [
    ...(errors > 0 ? [counted(errors, 'error')] : []),
    ...(warnings > 0 ? [counted(warnings, 'warning')] : []),
  ];
  const title = file.id ? `${file.id}${file.version ? ` v${file.version}` : ''} (${file.location})` : file.location;
  const verdict = checkExitCode([file], options) === 0 ? paint('OK', 'passed') : paint('FAIL', 'failed');
  return [...lines, `${verdict}  ${clean(title)}${counts.length > 0 ? `: ${counts.join(', ')}` : ''}\n`].join('\n');
}

export function renderCheckSummary(files: CheckedFile[], options: CheckReportOptions): string {
  const tally = (code: number, label: string): string[] => {
    const count = files.filter((file) => checkExitCode([file], options) === code).length;
    return count > 0 ? [`${count} ${label}`] : [];
  };
  return `\n${files.length} checked: ${[...tally(0, 'valid'), ...tally(1, 'invalid'), ...tally(2, 'unreadable')].join(', ')}\n`;
}

/** The findings as a run with one `lint` check for each, which is what the Data Contract CLI's `lint` writes. */
export function checkedFileAsRun(file: CheckedFile, options: CheckReportOptions): Run {
  const checks: Check[] = file.problems.map((problem, index) =>
    newCheck({
      key: `lint_${index}`,
      type: 'lint',
      name: redact(problem.message),
      result: fails(problem, options) ? 'failed' : 'warning',
      reason: formatProblem(problem),
      place: problem.place,
      diagnostics: {
        code: problem.code,
        severity: problem.severity,
        suggestion: problem.hint ? redact(problem.hint) : null,
      },
    }),
  );
  if (checks.length === 0) {
    const outcome = file.unreadable
      ? ({ result: 'error', reason: file.unreadable } as const)
      : ({ result: 'passed' } as const);
    checks.push(newCheck({ key: 'lint', type: 'lint', name: 'The file is valid', ...outcome }));
  }
  return newRun(checks, {
    dataContractId: file.id ?? null,
    dataContractVersion: file.version ?? null,
    contractLocation: file.location,
  });
}

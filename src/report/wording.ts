// Phrases that the views of a run share.

import { countResults, isOnlyPlanned } from '../checks/outcome.ts';
import type { Check, CheckResult, DatasetSummary, Run } from '../checks/run.ts';

export const resultIcons: Record<CheckResult, string> = {
  failed: '✗',
  error: '!',
  warning: '⚠',
  passed: '✓',
  skipped: '-',
};

/** The order in which every view lists results. */
export const worstFirst: readonly CheckResult[] = ['failed', 'error', 'warning', 'passed', 'skipped'];

// `toLocaleString` would load ICU's number data, which takes longer than the rest of a report.
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function secondsOf(run: Run): number {
  return (Date.parse(run.timestampEnd) - Date.parse(run.timestampStart)) / 1000;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** `orders 1.0.0`, or the location of a contract that would not load. */
export function runTitle(run: Run): string {
  if (run.dataContractId === null) return run.contractLocation ?? 'contract';
  return [run.dataContractId, run.dataContractVersion].filter(Boolean).join(' ');
}

/** `orders.email`, `orders`, or nothing for a check on the whole contract. */
export function subjectOf(check: Check): string {
  return [check.model, check.field].filter(Boolean).join('.');
}

/** A check's name as it reads after its subject: `is unique`, not `id is unique`. */
export function promiseOf({ name, field }: Check): string {
  return (field && name.startsWith(`${field} `) ? name.slice(field.length) : name).trim();
}

/** Bad data outranks a broken check here, as it does in the exit code. */
export function verdictOf(run: Run): CheckResult {
  if (isOnlyPlanned(run)) return 'skipped';
  return run.checks.some((check) => check.result === 'failed') ? 'failed' : run.result;
}

export function describeDataset({ model, location, rowCount, rejectedRows }: DatasetSummary): string {
  const counts = [
    ...(rowCount === null ? [] : [counted(rowCount, 'row')]),
    ...(rejectedRows === undefined ? [] : [`${formatCount(rejectedRows)} rejected`]),
  ];
  return `${model}: ${[location, ...counts].join(', ')}`;
}

/** The checks that need attention, worst first and otherwise in the contract's order. */
export function problemsOf(run: Run): Check[] {
  return (['failed', 'error', 'warning'] as const).flatMap((result) =>
    run.checks.filter((check) => check.result === result),
  );
}

/** One line that says what is wrong with a check. */
export function describeProblem(check: Check): string {
  return [subjectOf(check), check.reason ?? check.name].filter(Boolean).join(': ');
}

/** `2 failed, 41 passed`. `style` may colour each part. */
export function summarise(
  runs: readonly Run[],
  style: (text: string, result: CheckResult) => string = (text) => text,
): string {
  const counts = countResults(runs.flatMap((run) => run.checks));
  const unselected = runs.reduce((sum, run) => sum + run.unselectedChecks, 0);
  const label = (result: CheckResult): string =>
    result === 'error' || result === 'warning'
      ? counted(counts[result], result)
      : `${formatCount(counts[result])} ${result}`;
  const parts = worstFirst.filter((result) => counts[result] > 0).map((result) => style(label(result), result));
  if (unselected > 0) parts.push(style(`${formatCount(unselected)} not selected`, 'skipped'));
  // Every rule on rows holds where there are none, as when row-level security hides them all.
  const empty = runs.flatMap((run) => run.datasets).filter(({ rowCount }) => rowCount === 0);
  const [first] = empty;
  if (first)
    parts.push(
      style(`no rows in ${empty.length > 1 ? counted(empty.length, 'table') : printable(first.model)}`, 'warning'),
    );
  return parts.join(', ') || 'no checks';
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Text from a contract or from data, made safe for one line of a terminal or a CI log. */
export function printable(text: string): string {
  return text
    .replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) => {
      const named = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }[character];
      return named ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    })
    .replace(/##(?=(vso)?\[)/g, '# #');
}

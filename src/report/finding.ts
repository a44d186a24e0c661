// The expected, observed and cause of a check, for people.

import { sep } from 'node:path';
import type { Check, DatasetSummary } from '../checks/run.ts';
import { formatPlace, type Place } from '../support/errors.ts';
import { describeDataset } from './wording.ts';

/** What a person is told about a check that did not pass. */
export interface Finding {
  expected?: string | undefined;
  observed?: string | undefined;
  /** Given where the other two do not say it all. */
  cause?: string | undefined;
}

const operatorWords: Record<string, string> = {
  '=': 'exactly',
  '!=': 'anything but',
  '<': 'under',
  '<=': 'at most',
  '>': 'over',
  '>=': 'at least',
};

export function findingOf({ result, category, expected, observed, reason, diagnostics }: Check): Finding {
  const cause = reason ?? undefined;
  if (result === 'error' || expected === undefined || observed === undefined) return { cause };
  const fraction = diagnostics?.failed_fraction;
  const countsOffences =
    /^(missing|invalid|duplicate)_count$/.test(diagnostics?.metric ?? '') || fraction !== undefined;
  if (expected === '= 0' && countsOffences && reason) {
    // Two digits, and never rounded to all or none.
    const percent = fraction && (fraction > 0.99 && fraction < 1 ? 'over 99' : Number((100 * fraction).toPrecision(2)));
    return { expected: 'no offending rows', observed: percent ? `${reason} (${percent} %)` : reason };
  }
  const words = expected.replace(/^(!?=|[<>]=?)(?= )/, (operator) => operatorWords[operator] ?? operator);
  return { expected: words, observed, cause: category === 'custom' ? cause : undefined };
}

/** Paths under the working directory, as the user would type them. */
export function withNearPaths(text: string): string {
  const folder = process.cwd();
  if (folder.endsWith(sep)) return text;
  const isPathStart = (at: number): boolean => /^[\s"'(]?$/.test(text.charAt(at - 1));
  return text.replaceAll(folder + sep, (prefix, at: number) => (isPathStart(at) ? '' : prefix));
}

export function ruleLine({ file, line }: Place): string {
  return formatPlace({ file: withNearPaths(file), ...(line && { line }) });
}

/** What was read, then how. A note on a table's only file does not name it again. */
export function datasetLines(dataset: DatasetSummary): string[] {
  const prefix = `${dataset.location}: `;
  const notes = dataset.notes.map((note) => (note.startsWith(prefix) ? note.slice(prefix.length) : note));
  return [describeDataset(dataset), ...notes].map(withNearPaths);
}

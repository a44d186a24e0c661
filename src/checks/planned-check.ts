// A check before any row is read: what to measure, and what to expect.

import type { DriftReference, QueryArgument, Threshold } from '../contract/rules.ts';
import type { Past } from './drift-reference.ts';
import type { HistoryPoint } from './history.ts';
import type { Measure } from './measure.ts';
import type { Check, CheckCategory, CheckResult, Diagnostics } from './run.ts';
import type { Field } from './shape.ts';

/** The fields of a check that are known before any data is read. */
export interface CheckHead extends Partial<Omit<Check, 'result' | 'category'>> {
  type: string;
  name: string;
  category: CheckCategory;
}

/** A verdict that needs no rows. */
export interface Verdict {
  result: CheckResult;
  reason?: string;
  expected?: string;
  observed?: string;
  diagnostics?: Diagnostics;
}

export type Expectation =
  /** `offence` finishes the sentence "3 rows …". */
  | { kind: 'count'; threshold: Threshold; unit: 'rows' | 'percent'; offence: string; blamesNoRow?: boolean }
  /** `other` names the table that it is compared with. */
  | { kind: 'agreement'; threshold: Threshold; unit: 'rows' | 'percent'; other: string }
  | { kind: 'drift'; threshold: Threshold; reference: DriftReference; subject: string }
  /** `past` and `rows` are set once the history has been read. */
  | {
      kind: 'pastDrift';
      threshold: Threshold;
      subject: string;
      field: Field;
      edges: number[] | undefined;
      since: string | undefined;
      past?: Past;
      rows?: string | undefined;
    }
  /** `subject` starts the sentence "… is 5". */
  | { kind: 'value'; threshold: Threshold; subject: string; passesOnNoRows?: boolean }
  | { kind: 'varies'; subject: string }
  | { kind: 'age'; maxAgeSeconds: number; of: 'latest' | 'oldest'; zone?: string | undefined }
  | { kind: 'usual'; subject: string; asPercent: boolean; sensitivity?: number | undefined };

export interface MeasuredCheck {
  head: CheckHead;
  measure: Measure;
  expectation: Expectation;
  /** Further counts that the verdict needs. */
  companions?: Measure[] | undefined;
  /** Counts the rows that the rule is about, where those are not all. */
  scope?: Measure | undefined;
  groupLabels?: { label: string; isHidden: boolean }[] | undefined;
  /** Still to be written into the measure's query. */
  arguments?: QueryArgument[] | undefined;
  /** The check's earlier values, where it needs them. Unset when runs are not recorded. */
  history?: HistoryPoint[] | undefined;
  /** A miss is a warning, not a failure. */
  onlyWarns?: boolean;
  /** The measured value is, or may be, a value of a sensitive column. */
  hidesValue?: boolean;
  /** Stands in under `--metadata-only`, when the stored type alone answers most of the question. */
  withoutRows?: Verdict;
}

export type PlannedCheck = MeasuredCheck | { head: CheckHead; verdict: Verdict };

export const mustBeZero: Threshold = { operator: '=', value: 0 };

export function noRowMay(offence: string): Expectation {
  return { kind: 'count', threshold: mustBeZero, unit: 'rows', offence };
}

export function listOf(values: readonly unknown[], most = 8): string {
  const shown = values.slice(0, most).join(', ');
  return values.length > most ? `${shown} and ${values.length - most} more` : shown;
}

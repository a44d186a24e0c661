// The kinds of rule in the contract model.

import type { Place } from '../support/errors.ts';
import type { ColumnPath, Scalar } from './scalars.ts';

export type Threshold = {
  /** Set once variables are filled in: the words to show in place of their values. */
  written?: string;
} & (
  | { operator: '=' | '!=' | '<' | '<=' | '>' | '>='; value: Scalar }
  /** Both ends are inside the range. */
  | { operator: 'between' | 'notBetween'; value: Scalar; upper: Scalar }
);

export interface RuleInfo {
  id?: string;
  name?: string;
  description?: string;
  category: 'quality' | 'servicelevel';
  severity: 'error' | 'warning';
  dimension?: string;
  tags: string[];
  /** The column that the rule is about. It need not be declared. */
  column?: ColumnPath;
  place?: Place;
}

/** A rule that counts rows. A percentage is of all rows, on a scale of 0 to 100. */
export interface Counted {
  threshold: Threshold;
  unit: 'rows' | 'percent';
}

export type Statistic = 'min' | 'max' | 'mean';

export type Summary = 'sum' | 'stddev' | 'percentile' | 'distinctCount';
export type Period = 'hour' | 'day' | 'week' | 'month';

/** Shares may be on any scale. Bins have one share more than edges, and a value on an edge is in the higher bin. */
export type DriftReference = { categories: string[]; shares: number[] } | { edges: number[]; shares: number[] };

/** The earlier runs, from the date `since` on. Numbers are binned at `edges`, or else at their own deciles. */
export interface HistoryReference {
  history: true;
  edges?: number[];
  since?: string;
}

export type ArgumentValue = Scalar | null | (Scalar | null)[];

/** Stands for `${arguments.NAME}` in a custom check's query. An `identifier` names a column or a table. */
export interface QueryArgument {
  name: string;
  type: 'any' | 'number' | 'identifier';
  value: ArgumentValue;
}

export type PlainRuleBody =
  | { kind: 'rowCount'; threshold: Threshold }
  | ({ kind: 'nullValues' } & Counted)
  /** Null, or one of `values`. */
  | ({ kind: 'missingValues'; values: Scalar[] } & Counted)
  /** Not null, and outside `validValues` or not matching `pattern`. */
  | ({ kind: 'invalidValues'; validValues?: Scalar[]; pattern?: string } & Counted)
  /**
   * Over `columns`, or the rule's own column. `repeatedValues` (ODCS) counts the values that occur more than
   * once, nulls left out. `surplusRows` (Akad) counts the rows after each value's first, null being a value.
   */
  | ({ kind: 'duplicateValues'; columns?: string[]; counting: 'repeatedValues' | 'surplusRows' } & Counted)
  /** Fails when there are rows and none has a value. */
  | { kind: 'statistic'; statistic: Statistic; threshold: Threshold }
  /** A `percentile` is from 0 to 100, and interpolated. */
  | { kind: 'summary'; summary: Summary; percentile?: number; threshold: Threshold }
  /** Counts the rows that hold one of `values`. */
  | ({ kind: 'share'; values: Scalar[] } & Counted)
  /** Counts the rows whose value is below `low` or above `high`. */
  | ({ kind: 'outside'; low: Scalar; high: Scalar } & Counted)
  /** The column's values are not all the same. Fewer than two values pass. */
  | { kind: 'varies' }
  /** The table has `all` of these columns, `only` them, only them and `ordered` so, or `none` of them. */
  | { kind: 'columns'; names: string[]; match: 'all' | 'only' | 'ordered' | 'none' }
  | { kind: 'columns'; count: number }
  /** Counts the rows whose value is below that of a row with a lower `orderBy`. */
  | ({ kind: 'order'; orderBy: ColumnPath } & Counted)
  /** Counts the periods with no row, between the column's first and last time. */
  | { kind: 'gaps'; period: Period; threshold: Threshold }
  /** The population stability index of the column's values. */
  | { kind: 'drift'; reference: DriftReference | HistoryReference; threshold: Threshold }
  /** The first column of the query's first row. One that was made from a custom check has `arguments`. */
  | { kind: 'sql'; query: string; threshold: Threshold; arguments?: QueryArgument[] }
  /** Names a query in the user's folder of custom checks, which may also give the threshold. */
  | { kind: 'customCheck'; check: string; arguments: Record<string, ArgumentValue>; threshold?: Threshold }
  /** Counts the rows for which a SQL condition is not true. */
  | ({ kind: 'predicate'; sql: string } & Counted)
  /** No row may make this false. The language is Akad's, with two-valued null logic. */
  | { kind: 'expression'; expression: string }
  /** The newest value of the column, or with no column the newest file, is at most this old. */
  | { kind: 'freshness'; maxAgeSeconds: number }
  | { kind: 'retention'; maxAgeSeconds: number }
  /** Rows with a null in the key are left out. */
  | { kind: 'foreignKey'; columns: ColumnPath[]; target: ForeignKeyTarget }
  /** Counts the differences from another server's table. `key` and `columns` default to the primary key and all columns. */
  | ({ kind: 'reconcile'; target: ReconcileTarget; by: ReconcileBy; key?: string[]; columns?: string[] } & Counted)
  /** The measure stays within `sensitivity` robust deviations of its own history. */
  | { kind: 'anomaly'; measure: 'rowCount' | 'nullRate' | 'mean'; sensitivity?: number }
  /**
   * Reported as skipped: prose, or a promise that data cannot show. One that data could show, such as another tool's
   * rule, `warns`. `terms` is what it states.
   */
  | { kind: 'unchecked'; type: string; reason: string; warns?: boolean; terms?: Record<string, unknown> }
  /** Reported as an error: it should run and cannot. */
  | { kind: 'broken'; type: string; reason: string };

/** A kind of its own, so that code which knows nothing of modifiers cannot take it for the plain rule. */
export interface ModifiedRuleBody {
  kind: 'modified';
  rule: PlainRuleBody;
  /** A SQL condition. Only the rows that meet it count, also in a percentage. */
  where?: string;
  /** The rule holds in each group of rows that agree on these columns. */
  groupBy?: string[];
  /** For an expression or a foreign key, which otherwise allow no offending row. */
  tolerance?: Counted;
}

export type RuleBody = PlainRuleBody | ModifiedRuleBody;

export type ReconcileBy = 'rows' | 'sums' | 'rowCount';

export interface ReconcileTarget {
  server: string;
  /** The table's name there, where it has another. */
  table?: string;
}

export interface ForeignKeyTarget {
  /** The server that holds the table, where that is not the one under test. */
  server?: string;
  /** Another contract's path or URL, relative to this one. */
  contract?: string;
  /** In another contract, these may be `id`s instead of names. */
  table: string;
  columns: ColumnPath[];
}

export type Rule = RuleInfo & RuleBody;
export type RuleOf<Kind extends RuleBody['kind']> = Extract<Rule, { kind: Kind }>;

export function withoutModifiers(rule: Rule): RuleInfo & PlainRuleBody {
  return rule.kind === 'modified' ? { ...rule, ...rule.rule } : rule;
}

export function usesHistory(written: Rule): boolean {
  const rule = withoutModifiers(written);
  return rule.kind === 'anomaly' || (rule.kind === 'drift' && 'history' in rule.reference);
}

export function formatThreshold(threshold: Threshold): string {
  if (threshold.written !== undefined) return threshold.written;
  if (!('upper' in threshold)) return `${threshold.operator} ${threshold.value}`;
  return `${threshold.operator === 'between' ? 'between' : 'not between'} ${threshold.value} and ${threshold.upper}`;
}

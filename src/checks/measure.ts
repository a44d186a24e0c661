// What an engine is asked to compute, and what it gives back.

import type { Expression } from '../contract/expression/syntax.ts';
import type { ForeignKeyTarget, Period, ReconcileBy, ReconcileTarget, Statistic, Summary } from '../contract/rules.ts';
import type { Scalar } from '../contract/scalars.ts';
import type { SampleLocation } from './run.ts';
import type { Field } from './shape.ts';

/** Something wrong with one value. Only `missing` is ever true of a null. */
export type Condition =
  | { is: 'missing' }
  /** Present, and not readable as the declared type. */
  | { is: 'mistyped' }
  | { is: 'infinite' }
  | { is: '<' | '<=' | '>' | '>='; bound: string }
  | { is: 'shorter' | 'longer' | 'fewerItems' | 'moreItems' | 'fewerProperties' | 'moreProperties'; than: number }
  | { is: 'in'; values: Scalar[] }
  /** Under `uncast`, text in the list never equals a stored number. */
  | { is: 'notIn'; values: Scalar[]; uncast?: boolean }
  | { is: 'notMatching'; pattern: string }
  | { is: 'notMultiple'; of: string }
  | { is: 'repeatingItems' }
  | { is: 'withOffset' | 'withoutOffset' }
  | { is: 'any'; of: Condition[] };

/** Those of which `condition` needs any one, with no `any` among them. */
export const alternativesOf = (condition: Condition): Condition[] =>
  condition.is === 'any' ? condition.of.flatMap(alternativesOf) : [condition];

/** A count of the rows that break something. Each such row can be shown, or set aside. */
export type RowMeasure =
  /** A row counts once, however many of its nested values offend. */
  | { kind: 'violations'; field: Field; condition: Condition }
  | { kind: 'predicate'; sql: string }
  | { kind: 'expression'; expression: Expression; fields: Map<string, Field> }
  | { kind: 'ragged' };

/** One number to compute from the data. It says nothing about any engine. */
export type PlainMeasure =
  | RowMeasure
  | { kind: 'rowCount' }
  | { kind: 'duplicates'; fields: Field[]; counting: 'repeatedValues' | 'surplusRows' }
  /** Under `asTime`, text is read as times first. */
  | { kind: 'statistic'; field: Field; statistic: Statistic; asTime?: boolean }
  | { kind: 'sql'; query: string; field?: Field | undefined }
  | { kind: 'orphans'; fields: Field[]; target: ForeignKeyTarget };

type TableMeasure =
  | PlainMeasure
  /** A percentile's `fraction` is from 0 to 1. `isConstant` is 1 where there are several values, all equal, and else 0. */
  | { kind: 'summary'; field: Field; summary: Summary | 'isConstant'; fraction?: number | undefined }
  /** Rows whose value is below that of a row with a lower `orderBy`. */
  | { kind: 'disorder'; field: Field; orderBy: Field }
  /** Periods with no row. */
  | { kind: 'gaps'; field: Field; period: Period }
  /** Differences from a table on another server, which no single engine can count. */
  | { kind: 'reconcile'; target: ReconcileTarget; by: ReconcileBy; key: Field[]; fields: Field[] };

export type Measure =
  | TableMeasure
  /** Of the rows that meet a SQL condition, and for each group of them. `field` is the condition's `{property}`. */
  | { kind: 'scoped'; measure: TableMeasure; where?: string | undefined; groupBy: Field[]; field?: Field | undefined };

export interface Group {
  key: (string | null)[];
  value: string | null;
  rowCount: number;
}

/** How a table differs from the other one of a reconciliation. */
export interface Comparison {
  rowCount: number;
  otherRowCount: number;
  /** The columns that the other table does not have. */
  lacking: string[];
  /** A missing row is only in the other table. `columns` counts the changed rows in which each differs. */
  rows?: { missing: number; extra: number; changed: number; fetchedRows: number; columns: Record<string, number> };
  /** Those that differ. A sensitive column's are left out. */
  sums?: { column: string; here?: string | undefined; there?: string | undefined }[];
}

export interface Request {
  measure: Measure;
  /** Good data may have many such rows, as under "at most 80 % null". */
  tolerant: boolean;
  /** Whether offending rows should come back with this count. */
  wantsSamples: (count: number, rowCount: number) => boolean;
}

export interface Sample {
  values: Record<string, unknown>;
  location?: SampleLocation | undefined;
}

export type Reading =
  /** Exact numbers and times may come as text. */
  | {
      value: Scalar | null;
      /** In place of `value`, under `groupBy`. */
      groups?: Group[] | undefined;
      /** What the aggregates in an expression came to, such as `id.sum() is 26`. */
      aggregates?: string[] | undefined;
      comparison?: Comparison | undefined;
      /** Why there was nothing to measure. */
      skipped?: string | undefined;
      sql?: string | undefined;
      samples?: Sample[] | undefined;
    }
  | { error: unknown; sql?: string | undefined };

export interface Readings {
  /** Unset when the data could not be read at all. */
  rowCount: number | undefined;
  /** In the order of the requests. */
  readings: Reading[];
}

// What the planners of all kinds of rules share.

import type { Table } from '../contract/model.ts';
import type { Counted, Threshold } from '../contract/rules.ts';
import { formatThreshold } from '../contract/rules.ts';
import type { ColumnPath } from '../contract/scalars.ts';
import type { Expectation, MeasuredCheck, Verdict } from './planned-check.ts';
import type { Field, Fields, Shape } from './shape.ts';

export interface RuleContext {
  table: Table;
  /** Every table that the rule's SQL can read. */
  tables: Table[];
  shape: Shape;
  fields: Fields;
  now: Date;
}

export type RuleBody =
  | Pick<MeasuredCheck, 'measure' | 'expectation' | 'hidesValue' | 'companions' | 'scope' | 'groupLabels' | 'arguments'>
  | Verdict;

/** What is particular to one kind of rule. `plan` is called only when the data has the rule's columns. */
export interface Outline {
  type: string;
  name: string;
  dimension?: string;
  /** The columns that the rule needs. The default is its own column. */
  paths?: ColumnPath[];
  constraint?: Record<string, unknown>;
  plan(field: Field, all: Field[]): RuleBody;
}

export function inWords(threshold: Threshold): string {
  const words: Record<string, string> = {
    '=': '',
    '!=': 'not ',
    '<': 'under ',
    '<=': 'at most ',
    '>': 'over ',
    '>=': 'at least ',
  };
  return 'upper' in threshold ? formatThreshold(threshold) : `${words[threshold.operator]}${threshold.value}`;
}

export function counted({ threshold, unit }: Counted, offence: string): Extract<Expectation, { kind: 'count' }> {
  return { kind: 'count', threshold, unit, offence };
}

import { nullSpelling } from '../../files/csv-grammar.ts';
import { withinTime } from '../../support/time-limit.ts';
import type { Job } from '../sql/measure.ts';
import type { AssembledColumn } from './assemble.ts';
import type { PlainCsv } from './part.ts';
import { isSpelt, type Passing } from './passing.ts';
import { anyPrintable, passingCell, sievable } from './passing-cells.ts';
import { type RowJob, soleColumn } from './screen.ts';
import { commonSpellings, type Spelling, usualSpelling, validSpelling } from './text-values.ts';

/** What the pass over a CSV file's bytes does for one column: it lets DuckDB read it with a `type`, or screens it for `jobs`. */
export interface CellPlan {
  /** Of the cells that pass, nulls included. */
  spelling: string;
  /** A part of `spelling` that most cells have. */
  common?: string | undefined;
  type?: string;
  /** The column is screened only so that DuckDB can skip it. */
  isSkipped?: boolean;
  jobs: RowJob[];
}

export interface CellRequest {
  /** The screen's jobs. */
  jobs: RowJob[];
  /** The jobs that the screen does not take. */
  others: Job[];
  hasFilter: boolean;
  maySkip: boolean;
  /** Says of a column's text, by its SQL name, whether a rule reads it. */
  needsText(name: string): boolean;
}

export interface CsvColumn {
  csv: PlainCsv;
  index: number;
  column: AssembledColumn;
  spelling: Spelling | undefined;
}

/** Whether at most `share` of the first rows are spelt otherwise. */
function suitsFirstRows(spelling: string, { csv: { layout }, index }: CsvColumn, share = 0): boolean {
  const usual = new RegExp(`^(?:${spelling})$`);
  const odd = withinTime(100, () => layout.sample.filter((row) => !usual.test(row[index] ?? '')).length);
  return odd !== undefined && odd.value <= layout.sample.length * share;
}

const excludedFrom = ({ csv }: CsvColumn): string => `"${csv.layout.delimiter}`;

/** Screens for a pattern or a list of values, which are slow in SQL, and then for as many other jobs as it can. */
function patternPlan(cells: CsvColumn, own: RowJob[]): CellPlan | undefined {
  const excluded = excludedFrom(cells);
  const offered = sievable(own, excluded);
  let plan: CellPlan | undefined;
  const held: Passing[] = [];
  for (const { job, passing } of offered.sort((a, b) => Number(isSpelt(b.passing)) - Number(isSpelt(a.passing)))) {
    const spelling = passingCell([...held, ...passing], excluded, cells.csv.nullValues);
    if (spelling === undefined || !suitsFirstRows(spelling, cells, 0.1)) continue;
    plan = { spelling, jobs: [...(plan?.jobs ?? []), job] };
    held.push(...passing);
  }
  return plan;
}

/** Screens for all of the column's jobs, so that DuckDB need not read it. `valid` spells text of its type. */
function skippingPlan(cells: CsvColumn, own: RowJob[], valid: string, isText: boolean): CellPlan | undefined {
  const excluded = excludedFrom(cells);
  const offered = sievable(own, excluded);
  if (offered.length < own.length) return undefined;
  const all = offered.flatMap(({ passing }) => passing);
  if (!isText && all.some(({ shortest, longest }) => (shortest ?? longest) !== undefined)) return undefined;
  const spelling = passingCell([{ spelling: valid }, ...all], excluded, cells.csv.nullValues);
  return spelling !== undefined && suitsFirstRows(spelling, cells)
    ? { spelling, jobs: own, isSkipped: true }
    : undefined;
}

/** One odd cell undoes a typed read. */
export function typedPlan(cells: CsvColumn, usual: string | undefined): CellPlan | undefined {
  const spelling = usual && `${usual}|${nullSpelling(cells.csv.nullValues)}`;
  return spelling && suitsFirstRows(spelling, cells)
    ? { spelling, type: cells.column.value.type.written, jobs: [] }
    : undefined;
}

export function planCells(cells: CsvColumn, request: CellRequest): CellPlan | undefined {
  const { jobs, others, hasFilter, maySkip, needsText } = request;
  const { declared, stored, sqlNames } = cells.column;
  if (!declared) return undefined;
  const own = jobs.filter((job) => soleColumn(job) === stored);
  const readsIt = ({ probe }: Job): boolean =>
    !!probe && 'fields' in probe && probe.fields.some((field) => field.stored === stored);
  const isSkippable = maySkip && !hasFilter && [...jobs, ...others].filter(readsIt).length === own.length;
  const [, textName] = sqlNames;
  if (!textName) {
    const plan = patternPlan(cells, own);
    return plan ?? (isSkippable ? skippingPlan(cells, own, anyPrintable(excludedFrom(cells)), true) : undefined);
  }
  if (needsText(textName)) return undefined;
  const valid = isSkippable ? validSpelling(declared, cells.spelling) : undefined;
  const skipping = valid === undefined ? undefined : skippingPlan(cells, own, valid, false);
  if (skipping) return skipping;
  const typed = typedPlan(cells, usualSpelling(declared, cells.spelling));
  const common = commonSpellings[cells.column.value.type.family];
  const narrowest = common === undefined ? [] : [common, `${common}|${nullSpelling(cells.csv.nullValues)}`];
  return typed && { ...typed, common: narrowest.find((spelling) => suitsFirstRows(spelling, cells)) };
}

import { nullPattern } from '../formats/csv/grammar.ts';
import type { AssembledColumn } from '../formats/table/assemble.ts';
import type { PlainCsv } from '../formats/table/part.ts';
import { commonFormats, usualFormat, type ValueFormat, validFormat } from '../sql/duckdb/text-values.ts';
import type { Job } from '../sql/measure.ts';
import { withinTime } from '../support/time-limit.ts';
import { isSpelt, type Passing } from './passing.ts';
import { anyPrintable, passingCell, sievable } from './passing-cells.ts';
import { type RowJob, soleColumn } from './screen.ts';

/** What the pass over a CSV file's bytes does for one column: it lets DuckDB read it with a `type`, or screens it for `jobs`. */
export interface CellPlan {
  /** Of the cells that pass, nulls included. */
  format: string;
  /** A part of `format` that most cells have. */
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
  format: ValueFormat | undefined;
}

/** Whether at most `share` of the first rows are spelt otherwise. */
function suitsFirstRows(format: string, { csv: { layout }, index }: CsvColumn, share = 0): boolean {
  const usual = new RegExp(`^(?:${format})$`);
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
    const format = passingCell([...held, ...passing], excluded, cells.csv.nullValues);
    if (format === undefined || !suitsFirstRows(format, cells, 0.1)) continue;
    plan = { format, jobs: [...(plan?.jobs ?? []), job] };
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
  const format = passingCell([{ spelling: valid }, ...all], excluded, cells.csv.nullValues);
  return format !== undefined && suitsFirstRows(format, cells) ? { format, jobs: own, isSkipped: true } : undefined;
}

/** One odd cell undoes a typed read. */
export function typedPlan(cells: CsvColumn, usual: string | undefined): CellPlan | undefined {
  const format = usual && `${usual}|${nullPattern(cells.csv.nullValues)}`;
  return format && suitsFirstRows(format, cells)
    ? { format, type: cells.column.value.type.written, jobs: [] }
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
  const valid = isSkippable ? validFormat(declared, cells.format) : undefined;
  const skipping = valid === undefined ? undefined : skippingPlan(cells, own, valid, false);
  if (skipping) return skipping;
  const typed = typedPlan(cells, usualFormat(declared, cells.format));
  const common = commonFormats[cells.column.value.type.family];
  const narrowest = common === undefined ? [] : [common, `${common}|${nullPattern(cells.csv.nullValues)}`];
  return typed && { ...typed, common: narrowest.find((format) => suitsFirstRows(format, cells)) };
}

// Divides a table's measures between the prefilter and SQL. Whatever is not known here is left to SQL.
import { alternativesOf, type Measure } from '../../checks/measure.ts';
import type { Field } from '../../checks/shape.ts';
import { isNumeric, isTemporal, parsePhysicalType } from '../../contract/physical-type.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import type { TableRows } from '../../formats/table/read-table.ts';
import type { Job } from '../../sql/job.ts';
import { unquote } from '../../support/sql-lexer.ts';
import { readsText } from '../prefilter/code.ts';
import { listAutomaton } from './automaton.ts';
import { formulaOf } from './formula.ts';
import { type ColumnPlan, type PartPlan, type PrefilterPlan, plainFormat, type Subject } from './prefilter-plan.ts';
import { hasRows, type ReadableColumn, type ReadablePart, readableColumn, readablePart } from './readable-columns.ts';
import { lowerAscii } from './simple-sql.ts';
import { excludeCondition, numberSetOf } from './value-tests.ts';

/** A count of rows, none of which the prefilter clears. */
export interface PlannedCount {
  job: Job;
  subject: Subject;
  /** Those that its SQL reads. */
  columns: Subject[];
  /** The prefilter counts the column's nulls, and SQL only the other rows. */
  addsNulls: boolean;
}

export interface ScanPlan {
  prefilter: PrefilterPlan;
  counts: PlannedCount[];
  /** By the prefilter's keys. Hashes can be compared where `form` is the same. */
  keys: { job: Job; form: string }[];
  /** By the prefilter's extremes. */
  extremes: Job[];
  /** By the prefilter's tallies. */
  tallies: Job[];
  /** Whether a column is constant, which two different values disprove. */
  watches: { job: Job; subject: Subject }[];
  /** Counts of all rows, and of ragged ones, of which a table that the prefilter reads has none. */
  totals: Job[];
  rest: Job[];
}

export interface PlanOptions {
  /** What users' SQL calls the table, quoted. */
  tableName: string;
  isFiltered: boolean;
  /** Each file's state is to be kept, which is not done for tallies. */
  byFile?: boolean | undefined;
  /** SQL reads a column of such files about as fast as the prefilter does. */
  isParquet?: boolean | undefined;
  /** Columns, and conditions by their jobs, that have proved to have too many candidates. */
  crowded?: ReadonlySet<Subject | Job> | undefined;
}

const opaque = parsePhysicalType('interval');

class Planner {
  readonly plan: ScanPlan;
  readonly #columns: AssembledColumn[];
  readonly #parts: (ReadablePart | undefined)[];
  readonly #options: PlanOptions;
  readonly #byName: Map<string, Subject>;
  readonly #bySqlName: Map<string, Subject>;
  readonly #readable = new Map<Subject, ReadableColumn | undefined>();
  readonly #used = new Map<Subject, ColumnPlan>();

  constructor(columns: AssembledColumn[], parts: (ReadablePart | undefined)[], options: PlanOptions) {
    [this.#columns, this.#parts, this.#options] = [columns, parts, options];
    this.#byName = new Map(columns.map(({ stored }, subject) => [stored.name, subject]));
    this.#bySqlName = new Map(
      columns.map(({ sqlNames: [own] }, subject) => [lowerAscii(unquote(own, false)), subject]),
    );
    const prefilter = {
      columns: [],
      conditions: [],
      keys: [],
      extremes: [],
      tallies: [],
      parts: [],
      foldsRepeats: !options.isFiltered,
    };
    this.plan = { prefilter, counts: [], keys: [], extremes: [], tallies: [], watches: [], totals: [], rest: [] };
  }

  #read(subject: Subject | undefined): (ReadableColumn & { subject: Subject }) | undefined {
    if (subject === undefined || this.#options.crowded?.has(subject)) return undefined;
    if (!this.#readable.has(subject))
      this.#readable.set(subject, readableColumn(this.#columns[subject] as AssembledColumn, this.#parts));
    const readable = this.#readable.get(subject);
    return readable && { ...readable, subject };
  }

  #field({ stored }: Field): (ReadableColumn & { subject: Subject }) | undefined {
    return this.#read(this.#byName.get(stored.name));
  }

  #use(subject: Subject): ColumnPlan {
    const { test } = this.#readable.get(subject) as ReadableColumn;
    const column = this.#used.get(subject) ?? { subject, test, isKey: false, isOperand: false, textSets: [] };
    this.#used.set(subject, column);
    return column;
  }

  #addViolations(job: Job, { field, condition }: Extract<Measure, { kind: 'violations' }>): boolean {
    const column = this.#field(field);
    const isAboutNulls = field.steps.length === 0 && alternativesOf(condition).some(({ is }) => is === 'missing');
    const countsNulls = isAboutNulls && job.request.tolerant;
    // Under a filter, only the rows that SQL sees can be counted.
    if (!column || (this.#options.isFiltered && (countsNulls || column.isConstant))) return false;
    if (!column.isConstant && !excludeCondition(column, field, condition, countsNulls)) return false;
    const { subject } = this.#use(column.subject);
    this.plan.counts.push({ job, subject, columns: [subject], addsNulls: isAboutNulls });
    return true;
  }

  /** A column whose own values the prefilter reads as SQL does, in all of the table's rows. */
  #plainField(field: Field): (ReadableColumn & { subject: Subject }) | undefined {
    const column = field.steps.length === 0 && !this.#options.isFiltered ? this.#field(field) : undefined;
    return column?.keyForm && column.test.kind !== 'any' && !column.isUntyped ? column : undefined;
  }

  /** Good rows may hold the values of a tolerant rule, so those are counted and not made candidates. */
  #addTally(job: Job, { field, condition }: Extract<Measure, { kind: 'violations' }>): boolean {
    const column = job.request.tolerant && !this.#options.byFile && this.#plainField(field);
    if (!column) return false;
    const isList = column.test.kind === 'text' && condition.is === 'in';
    const list = isList ? listAutomaton(condition.values.map(String)) : undefined;
    const counted = list
      ? { textSet: this.#use(column.subject).textSets.push(list) - 1 }
      : numberSetOf(condition, column);
    if (!counted) return false;
    this.#use(column.subject).isTallied = true;
    this.plan.prefilter.tallies.push({ column: column.subject, ...counted });
    return this.plan.tallies.push(job) > 0;
  }

  #addWatch(job: Job, field: Field): boolean {
    const column = this.#plainField(field);
    if (!column) return false;
    this.#use(column.subject).isWatched = true;
    return this.plan.watches.push({ job, subject: column.subject }) > 0;
  }

  #addCondition(job: Job, sql: string): boolean {
    const formula = formulaOf(sql, unquote(this.#options.tableName, false), (name) => {
      const column = this.#read(this.#bySqlName.get(name));
      return column?.hasValue
        ? { subject: column.subject, type: column.test.kind === 'any' ? opaque : column.type }
        : undefined;
    });
    const lists = formula?.textSets.map(({ texts }) => listAutomaton(texts));
    if (!formula || !lists?.every((list) => list !== undefined) || this.#options.crowded?.has(job)) return false;
    const { conditions } = this.plan.prefilter;
    const subject = this.#columns.length + conditions.length;
    for (const column of formula.columns) this.#use(column).isOperand = true;
    const textSets = formula.textSets.map(({ column }, index): [Subject, number] => [
      column,
      this.#use(column).textSets.push(...lists.slice(index, index + 1)) - 1,
    ]);
    conditions.push({ ...formula, subject, textSets });
    this.plan.counts.push({ job, subject, columns: formula.columns, addsNulls: false });
    return true;
  }

  #addKey(job: Job, { fields, counting }: Extract<Measure, { kind: 'duplicates' }>): boolean {
    const columns = fields.flatMap((field) => (field.steps.length === 0 && this.#field(field)) || []);
    if (columns.length < fields.length || columns.some(({ keyForm }) => keyForm === undefined)) return false;
    for (const { subject } of columns) this.#use(subject).isKey = true;
    this.plan.prefilter.keys.push({
      columns: columns.map(({ subject }) => subject),
      countsNulls: counting === 'surplusRows',
    });
    this.plan.keys.push({ job, form: columns.map(({ keyForm }) => keyForm).join() });
    return true;
  }

  /** In Parquet, SQL reads the one column as fast. */
  #addExtreme(job: Job, { field, statistic }: Extract<Measure, { kind: 'statistic' }>): boolean {
    const column = field.steps.length === 0 && field.stored.readByValue ? this.#field(field) : undefined;
    const isOrdered = column?.hasValue && (isNumeric(column.type) || isTemporal(column.type));
    if (!column || !isOrdered || this.#options.isFiltered || (statistic !== 'min' && statistic !== 'max')) return false;
    this.#use(column.subject).isOperand = true;
    this.plan.prefilter.extremes.push({ column: column.subject, sign: statistic === 'max' ? 1 : -1 });
    this.plan.extremes.push(job);
    return true;
  }

  add(job: Job): boolean {
    const {
      probe,
      request: { measure },
    } = job;
    switch (measure.kind) {
      case 'rowCount':
      case 'ragged':
        return (measure.kind === 'ragged' || !this.#options.isFiltered) && this.plan.totals.push(job) > 0;
      case 'violations':
        return this.#addTally(job, measure) || this.#addViolations(job, measure);
      case 'summary':
        return measure.summary === 'isConstant' && this.#addWatch(job, measure.field);
      case 'duplicates':
        return this.#addKey(job, measure);
      case 'statistic':
        return this.#addExtreme(job, measure);
      case 'sql':
      case 'predicate':
      case 'expression':
        // Good rows may meet the condition of a tolerant rule, and would all be copied out.
        if (job.request.tolerant && this.#options.isParquet) return false;
        return probe?.form === 'rows' && this.#addCondition(job, probe.condition);
      default:
        return false;
    }
  }

  #partPlan(readable: ReadablePart | undefined, at: number): PartPlan | undefined {
    if (!readable) return undefined;
    const { part, layout, indexes } = readable;
    const cells = part.cells.map(({ name }): PartPlan['cells'][number] => ({
      name,
      subject: undefined,
      format: plainFormat,
    }));
    const plan: PartPlan = { layout, cells, absent: [], constant: [] };
    for (const subject of this.#used.keys()) {
      const cell = this.#columns[subject]?.cells[at];
      const own = cell && cells[indexes.get(cell) ?? -1];
      if (own) Object.assign(own, { subject, format: this.#readable.get(subject)?.formats.get(cell) ?? plainFormat });
      else (cell ? plan.constant : plan.absent).push(subject);
    }
    return plan;
  }

  finish(): ScanPlan {
    const { prefilter, counts } = this.plan;
    for (const { subject, test, isKey, isOperand } of this.#used.values()) {
      const isUnread = !isKey && !isOperand && !readsText(test) && !Number.isFinite(test.high);
      if (isUnread && this.#readable.get(subject)?.isUntyped) test.kind = 'any';
    }
    for (const count of counts) count.addsNulls &&= this.#use(count.subject).test.nulls === 'count';
    prefilter.columns = [...this.#used.values()];
    prefilter.parts = this.#parts.map((part, at) => this.#partPlan(part, at));
    return this.plan;
  }
}

/** Unset where the prefilter cannot read the files, or would take nothing off SQL. */
export function planScan(jobs: Job[], { parts, assembly }: TableRows, options: PlanOptions): ScanPlan | undefined {
  const readable = parts.map((part) => (hasRows(part) ? readablePart(part) : undefined));
  const isParquet = readable.some((part) => part?.footer);
  // DuckDB skips the row groups that a filter leaves out.
  if (parts.some((part, at) => hasRows(part) && !readable[at]) || (isParquet && options.isFiltered)) return undefined;
  const planner = new Planner(assembly.columns, readable, { ...options, isParquet });
  planner.plan.rest = jobs.filter((job) => !planner.add(job));
  const plan = planner.finish();
  const sparesSql = [plan.counts, plan.keys, plan.watches].some(({ length }) => length > 0);
  return !sparesSql && plan.rest.length > 0 && isParquet ? undefined : plan;
}

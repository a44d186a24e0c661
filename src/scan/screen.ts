import type { StoredColumn } from '../checks/shape.ts';
import type { Cell } from '../sql/connection.ts';
import type { Relation, Value } from '../sql/dialect.ts';
import type { Job } from '../sql/measure.ts';
import type { ProbeOf, Target } from '../sql/probes.ts';
import { type Shown, sampleSize, shownColumns, shownText, toSamples } from '../sql/samples.ts';
import { anyOf } from '../sql/standard-dialect.ts';

export type RowJob = Job & { probe: ProbeOf<'rows'> };

export const isRowJob = (job: Job): job is RowJob => job.probe?.form === 'rows';

/** The column of a job that is about one top-level column alone. */
export function soleColumn({ request: { measure } }: Job): StoredColumn | undefined {
  const fields = measure.kind === 'violations' ? [measure.field] : measure.kind === 'duplicates' ? measure.fields : [];
  const [field, another] = fields;
  return !another && field?.steps.length === 0 ? field.stored : undefined;
}

/** Columns that a scan is not to read just for samples, and how to get them for a few rows afterwards. */
export interface LateColumns {
  omits(value: Value): boolean;
  rowsAt(positions: number[]): Promise<string>;
}

interface Settling {
  /** How many rows each one stands for. */
  weight?: string;
  late?: LateColumns | undefined;
}

const textList = (texts: string[]): string => `[${texts.join(', ')}]::VARCHAR[]`;

/**
 * Most rows break nothing. So every row takes one test, the OR of all the conditions, and only those that fail it are
 * asked which rules they break and what they hold. Counts and samples then come from the same single scan.
 */
export class Screen {
  readonly jobs: RowJob[];
  readonly #shown: Map<RowJob, Shown[]>;
  readonly #cells: string[];
  readonly #target: Target;
  /** Stops the screen's statements. */
  readonly signal: AbortSignal | undefined;

  constructor(jobs: RowJob[], target: Target, signal?: AbortSignal) {
    this.signal = signal;
    this.jobs = jobs;
    this.#target = target;
    const sampled = jobs.filter(({ request }) => request.wantsSamples(1, 1));
    this.#shown = new Map(sampled.map((job) => [job, shownColumns(job.probe.fields, target)]));
    this.#cells = [...new Set([...this.#shown.values()].flat().map((shown) => shownText(shown, target)))];
  }

  /** The same screen for some of its jobs. */
  only(isChosen: (job: RowJob) => boolean): Screen {
    return new Screen(this.jobs.filter(isChosen), this.#target, this.signal);
  }

  get untrusted(): boolean {
    return this.jobs.some(({ probe }) => probe.untrusted);
  }

  /** A condition. */
  get suspect(): string {
    const conditions = new Set(this.jobs.map(({ probe }) => probe.condition));
    for (const { stored } of this.jobs.flatMap(({ probe }) => probe.fields)) {
      const { sql, written } = this.#target.relation.value(stored);
      if (written?.tree) continue;
      if (!written || !conditions.has(written.missing) || !conditions.has(written.mistyped) || written.text === sql)
        continue;
      // One test does for both, until a row fails it.
      conditions.delete(written.missing);
      conditions.delete(written.mistyped);
      conditions.add(`${sql} IS NULL`);
    }
    return anyOf([...conditions]);
  }

  /** A list of the indexes of the jobs that the row counts for. */
  get broken(): string {
    const marks = this.jobs.map(({ probe }, index) => `CASE WHEN ${probe.condition} THEN ${index} END`);
    return `list_filter([${marks.join(', ')}]::INTEGER[], lambda troth_index: troth_index IS NOT NULL)`;
  }

  /** A list of every value that some sample shows. */
  get cells(): string {
    return textList(this.#cells);
  }

  /** No row is suspect. */
  pass(): void {
    for (const job of this.jobs) job.reading = { value: 0 };
  }

  /** `positioned` has `troth_position`, and at least the rows that are suspect. */
  async settle(positioned: string, relation: Relation, { weight = '1', late }: Settling = {}): Promise<void> {
    const target = this.#target;
    const isLate = (column: Shown): boolean => late?.omits(column.value) ?? false;
    const lateTexts = new Set(
      [...this.#shown.values()]
        .flat()
        .filter(isLate)
        .map((each) => shownText(each, target)),
    );
    const cells = textList(this.#cells.map((text) => (lateTexts.has(text) ? 'NULL' : text)));
    const suspects = `SELECT ${this.broken} AS broken, ${cells} AS cells, ${weight} AS weight, troth_position
      FROM ${positioned} AS ${relation.name} WHERE ${this.suspect}`;
    const { rows } = await target.driver.query(
      `SELECT job, sum(weight), min_by(list_append(cells, troth_position::VARCHAR), troth_position, ${sampleSize})
       FROM (SELECT unnest(broken) AS job, cells, weight, troth_position FROM (${suspects})) GROUP BY job`,
      { untrusted: this.untrusted, signal: this.signal },
    );
    const found = new Map(
      rows.map(([job, count, samples]) => [
        this.jobs[Number(job)],
        { count, samples: JSON.parse(samples ?? '[]') as Cell[][] },
      ]),
    );
    for (const job of this.jobs) job.reading = { value: found.get(job)?.count ?? 0 };
    const lacking = [...this.#shown].flatMap(([job, shown]) => (shown.some(isLate) && found.get(job)?.samples) || []);
    if (late && lacking.length > 0) await this.#fillIn(lacking, [...lateTexts], late);

    for (const job of this.jobs) {
      job.sample = () => {
        const shown = this.#shown.get(job) ?? [];
        const columns = shown.map((column) => this.#cells.indexOf(shownText(column, target)));
        const samples = found.get(job)?.samples ?? [];
        return toSamples(
          samples.map((all) => [...columns, -1].map((column) => all.at(column) ?? null)),
          shown,
          relation,
        );
      };
    }
  }

  /** Each sample ends with its position. */
  async #fillIn(samples: Cell[][], texts: string[], late: LateColumns): Promise<void> {
    const { driver, relation } = this.#target;
    const from = await late.rowsAt(samples.map((cells) => Number(cells.at(-1))));
    const { rows } = await driver.query(`SELECT ${texts.join(', ')}, troth_position FROM ${from} AS ${relation.name}`);
    const byPosition = new Map(rows.map((row) => [row.at(-1), row]));
    for (const cells of samples) {
      for (const [index, text] of texts.entries())
        cells[this.#cells.indexOf(text)] = byPosition.get(cells.at(-1))?.[index] ?? null;
    }
  }
}

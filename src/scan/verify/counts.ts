// SQL's verdict on the candidate rows: how many break each rule, and the first of them as samples.

import type { Sample } from '../../checks/measure.ts';
import type { AssembledColumn } from '../../formats/table/assemble.ts';
import { among } from '../../formats/table/positions.ts';
import type { Cell } from '../../sql/connection.ts';
import type { Relation } from '../../sql/dialect.ts';
import type { Job } from '../../sql/job.ts';
import type { ProbeOf, Target } from '../../sql/probes.ts';
import { filtered } from '../../sql/probes.ts';
import { type Shown, sampleSize, shownColumns, shownText, toSamples } from '../../sql/samples.ts';
import { groupBy } from '../../support/collections.ts';
import type { PlannedCount } from '../plan/plan-scan.ts';
import { rowsPerTask } from '../prefilter/task.ts';
import type { ScannedRows } from '../scanned-rows.ts';
import type { Excerpt } from './excerpt.ts';

/** Planning a statement takes time and memory that grow faster than its columns do. */
const subjectsAtOnce = 24;

export interface Verifying {
  scan: ScannedRows;
  /** Without the filter. */
  target: Target;
  filter: string | undefined;
  /** Counts are wanted for each file. Otherwise they may all be given for one. */
  byFile?: boolean | undefined;
}

export interface VerifiedCount {
  /** By the file's index in the table. */
  byFile: Map<number, number>;
  /** Unset where the candidates do not show them. */
  samples?: (() => Promise<Sample[]>) | undefined;
}

export const isOneOf = (numbers: number[]): string =>
  numbers.length <= 200 ? `IN (${numbers.join()})` : among(numbers);

/** The rows of an excerpt that pass the filter, with at least these columns. */
export function relationOn(excerpt: Excerpt, subjects: number[], { scan, target, filter }: Verifying): Relation {
  const { columns } = scan.table.assembly;
  const from = excerpt.rowsOf(
    filter === undefined ? subjects.map((subject) => columns[subject] as AssembledColumn) : columns,
  );
  const relation = { ...target.relation, from, positions: { from, column: 'troth_position', locate: scan.locate } };
  return filter === undefined ? relation : filtered(relation, filter);
}

/** Lists the index of each condition that a row meets. */
const metConditions = (conditions: string[]): string =>
  `list_filter([${conditions.map((sql, index) => `CASE WHEN ${sql} THEN ${index} END`).join(', ')}]::INTEGER[], lambda troth_index: troth_index IS NOT NULL)`;

export function conditionOf({ job, subject, addsNulls }: PlannedCount, columns: AssembledColumn[]): string {
  const { condition } = job.probe as ProbeOf<'rows'>;
  if (!addsNulls) return condition;
  const { written, withNaN, sql } = (columns[subject] as AssembledColumn).value;
  return `(${written?.json ?? written?.text ?? withNaN ?? sql}) IS NOT NULL AND ${condition}`;
}

async function verifyGroup(
  group: PlannedCount[],
  results: Map<Job, VerifiedCount>,
  verifying: Verifying,
): Promise<void> {
  const { scan, target, byFile } = verifying;
  const { columns } = scan.table.assembly;
  const subjectOf = ({ value }: Shown): number => columns.findIndex((column) => column.value.sql === value.sql);
  const shown = group.map(({ job: { probe, request }, addsNulls }) => {
    const wanted = request.wantsSamples(Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER) && !addsNulls && !byFile;
    const own = wanted ? shownColumns((probe as ProbeOf<'rows'>).fields, target) : undefined;
    return own?.every((each) => scan.candidates.has(subjectOf(each))) ? own : undefined;
  });
  const allShown = shown.flatMap((own) => own ?? []);
  const texts = [...new Set(allShown.map((each) => shownText(each, target)))];
  const relation = relationOn(
    scan.candidates,
    [...group.flatMap((count) => count.columns), ...allShown.map(subjectOf)],
    verifying,
  );

  const repeats = new Map<string, number>();
  const standIns = new Set<number>();
  for (const { id, repeats: own } of scan.tasks) {
    for (const { subject, row, count } of own) {
      repeats.set(`${subject} ${id * rowsPerTask + row}`, count);
      standIns.add(id * rowsPerTask + row);
    }
  }
  const { rows } = await target.driver.query(
    `SELECT job, file, count(*), ${standIns.size > 0 ? `list(troth_position) FILTER (troth_position ${isOneOf([...standIns])})` : 'NULL'},
       min_by(cells, troth_position, ${sampleSize})
     FROM (SELECT unnest(${metConditions(group.map((count) => conditionOf(count, columns)))}) AS job, ${byFile ? 'troth_file' : '0'} AS file,
       [${[...texts, 'troth_position::VARCHAR'].join(', ')}]::VARCHAR[] AS cells, troth_position FROM ${relation.from} AS ${relation.name})
     GROUP BY job, file`,
  );
  const found = new Map<number, Cell[][]>();
  for (const [index, file, count, positions, samples] of rows) {
    const { job, subject } = group[Number(index)] as PlannedCount;
    const folded = (JSON.parse(positions ?? '[]') as string[]).reduce(
      (sum, position) => sum + (repeats.get(`${subject} ${position}`) ?? 0),
      0,
    );
    const counts = (results.get(job) as VerifiedCount).byFile;
    counts.set(Number(file), (counts.get(Number(file)) ?? 0) + Number(count) + folded);
    found.set(Number(index), JSON.parse(samples ?? '[]'));
  }
  for (const [index, { job }] of group.entries()) {
    const own = shown[index];
    if (!own) continue;
    const places = [...own.map((each) => texts.indexOf(shownText(each, target))), texts.length];
    const first = (found.get(index) ?? []).map((cells) => places.map((place) => cells[place] ?? null));
    (results.get(job) as VerifiedCount).samples = () => toSamples(first, own, relation);
  }
}

/** A rule whose subject was never in doubt needs no statement. */
export async function verifyCounts(counts: PlannedCount[], verifying: Verifying): Promise<Map<Job, VerifiedCount>> {
  const { scan } = verifying;
  const results = new Map<Job, VerifiedCount>();
  for (const { job, subject, addsNulls } of counts) {
    const byFile = new Map<number, number>();
    for (const { nulls, places } of addsNulls ? scan.tasks : []) {
      const file = places[0]?.file as number;
      byFile.set(file, (byFile.get(file) ?? 0) + (nulls.get(subject) as number));
    }
    results.set(job, { byFile });
  }
  const doubted = groupBy(
    counts.filter(({ subject }) => scan.doubts.has(subject)),
    ({ subject }) => String(subject),
  );
  for (let first = 0; first < doubted.length; first += subjectsAtOnce)
    await verifyGroup(doubted.slice(first, first + subjectsAtOnce).flat(), results, verifying);
  return results;
}

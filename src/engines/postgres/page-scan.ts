// Counts a table's offending rows a few pages at a time. The server builds a pattern's automaton anew for each text, so
// one match on a range's values, joined, costs a fifth of a match on each.

import { alternativesOf } from '../../checks/measure.ts';
import type { Cell } from '../../sql/connection.ts';
import { type Job, pending } from '../../sql/job.ts';
import { everyLinePattern } from '../../sql/patterns/line-pattern.ts';
import { fromClause, type ProbeOf, type Target } from '../../sql/probes.ts';
import { sampleRows, sampleSize, shownColumns } from '../../sql/samples.ts';
import { unlessFaulty } from '../../sql/shared-scan.ts';
import { groupBy } from '../../support/collections.ts';
import { matchesIfPortable } from './dialect.ts';

const pagesPerRange = 16;
const leastRangesPerStatement = 64;
/** Longer values are matched one by one, which keeps the joined text small. */
const longestJoined = 1000;

const lastPossiblePage = 2 ** 32 - 1;

interface Count {
  condition: string;
  askers: { job: Job; probe: ProbeOf<'rows'> }[];
  /** True of a range in which no row meets the probe's condition. */
  isClear: string | undefined;
}

const newline = String.raw`E'\n'`;
const pageStart = (page: string): string => `CAST('(' || ${page} || ',0)' AS tid)`;

/** The rows of the range that starts at `troth_page`. The last is open, so that no row depends on the count of pages. */
function rangeOf({ relation }: Target, pageCount: number): string {
  const [first, next] = ['troth_pages.troth_page', `troth_pages.troth_page + ${pagesPerRange}`];
  const end = `CASE WHEN ${next} < ${pageCount} THEN ${next} ELSE ${lastPossiblePage} END`;
  return `${fromClause(relation)} WHERE ctid >= ${pageStart(first)} AND ctid < ${pageStart(end)}`;
}

function patternScreen({ request: { measure } }: Job, { dialect, relation }: Target): string | undefined {
  if (measure.kind !== 'violations' || measure.field.steps.length > 0) return undefined;
  const [condition, ...others] = alternativesOf(measure.condition);
  const value = relation.value(measure.field.stored);
  if (condition?.is !== 'notMatching' || others.length > 0 || value.written) return undefined;
  const text = dialect.toText(value);
  const short = `CASE WHEN octet_length(${text}) > ${longestJoined} THEN ${newline} ELSE ${text} END`;
  const lines = `(string_agg(${short} COLLATE "C", ${newline}) || ${newline})`;
  const pattern = everyLinePattern(condition.pattern);
  const allMatch = pattern && matchesIfPortable(lines, pattern);
  // A value with a line break of its own would pass for two.
  const isOnePerLine = `octet_length(${lines}) - octet_length(replace(${lines}, ${newline}, '')) = count(${text})`;
  return allMatch && `(count(${text}) = 0 OR (${isOnePerLine} AND ${allMatch}))`;
}

/** The row count and then, for each count, its total and the first ranges that add to it. */
function countingSql(counts: Count[], pages: string, range: string, target: Target): string {
  const inRange = counts.map(({ condition, isClear }, index) => {
    const count = isClear
      ? `CASE WHEN ${isClear} THEN 0 ELSE (SELECT count(*) FROM ${range} AND ${condition}) END`
      : target.dialect.countIf(condition);
    return `${count} AS troth_count${index}`;
  });
  const totals = counts.map(
    (_, index) =>
      `sum(troth_count${index}), array_to_string((array_agg(troth_page) FILTER (WHERE troth_count${index} > 0))[1:${sampleSize}], ',')`,
  );
  return `SELECT ${['sum(troth_rows)', ...totals].join(',\n  ')}
FROM ${pages} AS troth_pages(troth_page), LATERAL (SELECT ${['count(*) AS troth_rows', ...inRange].join(',\n  ')}
FROM ${range}) AS troth_counts`;
}

/** The server gives such a scan no parallel workers, so the table is divided among statements. */
function pageSeries(pageCount: number, mostStatements: number): string[] {
  const ranges = Math.ceil(pageCount / pagesPerRange);
  const step = Math.max(leastRangesPerStatement, Math.ceil(ranges / mostStatements)) * pagesPerRange;
  return Array.from({ length: Math.ceil(pageCount / step) }, (_, part) => {
    const last = Math.min((part + 1) * step, pageCount) - 1;
    return `generate_series(CAST(${part * step} AS bigint), ${last}, ${pagesPerRange})`;
  });
}

function keepReadings(counts: Count[], parts: Cell[][], range: string, target: Target): void {
  for (const [index, { askers }] of counts.entries()) {
    const value = parts.reduce((sum, cells) => sum + Number(cells[1 + 2 * index]), 0);
    const pages = parts.flatMap((cells) => cells[2 + 2 * index]?.split(',').map(Number) ?? []).slice(0, sampleSize);
    // OFFSET keeps the planner from reading the table in any other way.
    const from = `unnest(CAST(ARRAY[${pages.join(', ')}] AS bigint[])) AS troth_pages(troth_page),
      LATERAL (SELECT * FROM ${range} OFFSET 0) AS ${target.relation.name}`;
    for (const { job, probe } of askers) {
      job.reading = { value };
      job.sharesSamples = false;
      job.sample = () => sampleRows(from, probe.condition, shownColumns(probe.fields, target), target, probe.untrusted);
    }
  }
}

/**
 * Takes every count of rows, where a pattern makes that worthwhile, and gives the row count. Otherwise, or when a
 * statement fails, the counts are left to the shared scan. `pageCount` is 0 for a table that has no pages of its own.
 */
export async function countByPages(
  jobs: Job[],
  target: Target,
  pageCount: () => Promise<number>,
  mostStatements: number,
): Promise<number | undefined> {
  const counting = pending(jobs).flatMap((job) => (job.probe?.form === 'rows' ? { job, probe: job.probe } : []));
  const counts = groupBy(counting, ({ probe }) => probe.condition).map(
    (askers): Count => ({
      condition: askers[0].probe.condition,
      askers,
      isClear: patternScreen(askers[0].job, target),
    }),
  );
  if (!counts.some(({ isClear }) => isClear) || 2 * counts.length >= target.dialect.selectWidth) return undefined;
  const pages = await pageCount();
  if (pages === 0) return undefined;
  const range = rangeOf(target, pages);
  const untrusted = counting.some(({ probe }) => probe.untrusted);
  const results = await Promise.all(
    pageSeries(pages, mostStatements).map((series) =>
      unlessFaulty(target.driver.query(countingSql(counts, series, range, target), { untrusted })),
    ),
  );
  if (results.includes(undefined)) return undefined;
  const parts = results.flatMap((result) => result?.rows ?? []);
  keepReadings(counts, parts, range, target);
  return parts.reduce((sum, [rows]) => sum + Number(rows), 0);
}

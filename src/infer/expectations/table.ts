// Expectations on a table as a whole: its size, its repeated rows and its freshness.

import { formatDuration } from '../../checks/judge-age.ts';
import { formatCount } from '../../support/format-count.ts';
import { isCalendar, type Profile } from '../profile.ts';
import { type Expectation, expectation, percentText, under } from './expectation.ts';
import { numbersOf, quantile, sortedFinite, timeColumnOf, type Variation } from './variation.ts';

const [hourMs, dayMs] = [3_600_000, 86_400_000];

/** A database's table is tested whole again. A file may be a long history, of which each batch is a small part. */
export function volume(rowCount: number, isWholeTable: boolean, { margin }: Variation): Expectation {
  const factor = (isWholeTable ? 2 : 20) ** margin;
  const value = Math.max(1, Math.floor(rowCount / factor));
  const upper = Math.ceil(Math.max(rowCount, 100) * (isWholeTable ? 5 * factor : factor));
  return expectation(
    { kind: 'rowCount', threshold: { operator: 'between', value, upper } },
    `${formatCount(rowCount)} seen`,
  );
}

/** For a table with no key. Where rows often repeat by chance, their share depends on the batch's size. */
export function repeatedRows(
  columns: string[] | undefined,
  surplus: number,
  rowCount: number,
  { margin }: Variation,
): Expectation[] {
  const seen = surplus / rowCount;
  const limit = seen + margin * (0.03 + 2 * seen + 10 / rowCount);
  if (limit > 0.5) return [];
  const evidence = seen === 0 ? 'no row repeats another' : `${percentText(seen)} of the rows repeat another`;
  return [
    expectation(
      { kind: 'duplicateValues', counting: 'surplusRows', ...(columns && { columns }), ...under(limit) },
      evidence,
    ),
  ];
}

/** Only for data that is still arriving: its newest row is about as old as the gaps between its rows. */
export function freshness(profiles: Profile[], { margin }: Variation, now: Date): Expectation[] {
  const time = timeColumnOf(profiles);
  if (!time || !isCalendar(time)) return [];
  const times = sortedFinite([...new Set(numbersOf(time))]);
  if (times.length < 5) return [];
  const gaps = sortedFinite([...times.subarray(1)].map((each, at) => each - Number(times[at])));
  const newest = Math.max(quantile(times, 1), numbersOf({ ...time, values: [time.figures?.highest ?? null] })[0] || 0);
  const [age, gap] = [now.getTime() - newest, quantile(gaps, 0.99)];
  if (age < -dayMs || age > 2 * gap + 2 * dayMs) return [];
  const allowed = Math.max(age, 0) + margin * (2 * gap + Math.max(age, dayMs));
  const unit = allowed > 2 * dayMs ? dayMs : hourMs;
  const maxAgeSeconds = (Math.ceil(allowed / unit) * unit) / 1000;
  const found = expectation(
    { kind: 'freshness', maxAgeSeconds },
    `gaps of up to ${formatDuration(Math.ceil(gap / 1000))}`,
    time,
  );
  return [{ ...found, rule: { ...found.rule, category: 'servicelevel' } }];
}

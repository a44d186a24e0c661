// The calendar of a partitioned product.

import { TrothError } from '../support/errors.ts';
import { typeOf } from './manifest/column-type.ts';
import type { ProductInput } from './manifest/inputs-schema.ts';
import type { Granularity } from './manifest/output-schema.ts';
import { columnNamed, type Product } from './manifest/product.ts';

/** How a product divides time. One without partitions still has days, for its `{{ partition_key }}`. */
export interface Calendar {
  granularity: Granularity;
  /** The schedule's, except that hours are always UTC, where none is repeated or skipped. */
  zone: string;
  field?: { name: string; kind: 'date' | 'timestamp' };
}

/** Wall-clock times are kept as if they were UTC, in milliseconds. */
interface Span {
  from: number;
  to: number;
  zone: string;
}

export interface Period extends Span {
  key: string;
}

const keyExamples: Record<Granularity, string> = {
  hour: '2026-03-01T06',
  day: '2026-03-01',
  month: '2026-03',
  year: '2026',
};
const mostPeriods = 100_000;

export function calendarOf(product: Product): Calendar {
  const [partitioning] = product.manifests.output.partitioning;
  const granularity = partitioning?.granularity ?? 'day';
  const zone = granularity === 'hour' ? 'UTC' : product.manifests.compute.schedule.timezone;
  const column = partitioning && columnNamed(product, partitioning.field);
  if (!column) return { granularity, zone };
  return {
    granularity,
    zone,
    field: { name: column.name, kind: typeOf(column).kind === 'date' ? 'date' : 'timestamp' },
  };
}

const startOf = (key: string): number => Date.parse(key + '0000-01-01T00:00:00Z'.slice(key.length));

export function periodAt(wallTime: number, { granularity, zone }: Calendar): Period {
  const key = new Date(wallTime).toISOString().slice(0, keyExamples[granularity].length);
  const end = new Date(startOf(key));
  if (granularity === 'year') end.setUTCFullYear(end.getUTCFullYear() + 1);
  else if (granularity === 'month') end.setUTCMonth(end.getUTCMonth() + 1);
  else end.setUTCHours(end.getUTCHours() + (granularity === 'day' ? 24 : 1));
  return { key, from: startOf(key), to: end.getTime(), zone };
}

/** The key of the result is made from a date, never from the text given, so it cannot carry SQL. */
export function parsePeriod(key: string, calendar: Calendar): Period {
  const start = /^[\dT-]+$/.test(key) ? startOf(key) : Number.NaN;
  const period = Number.isNaN(start) ? undefined : periodAt(start, calendar);
  if (period?.key === key) return period;
  const { granularity } = calendar;
  throw new TrothError(
    'partition-invalid',
    `${JSON.stringify(key.slice(0, 80))} is not the key of one ${granularity}`,
    {
      hint: `Write it like ${keyExamples[granularity]}.`,
    },
  );
}

/** The instant at which the period is over. */
export const endOf = ({ zone, to }: Period): number => instantOf(zone, to);

export function lastCompletePeriod(now: Date, calendar: Calendar): Period {
  return periodAt(periodAt(wallTimeIn(calendar.zone, now.getTime()), calendar).from - 1, calendar);
}

/** Both ends included. */
export function periodsBetween(first: Period, last: Period, calendar: Calendar): Period[] {
  if (first.from > last.from) throw new TrothError('partition-invalid', `${first.key} comes after ${last.key}`);
  return periodsIn({ ...first, to: last.to }, calendar);
}

function periodsIn({ from, to }: Span, calendar: Calendar): Period[] {
  const periods: Period[] = [];
  for (let time = from; time < to; time = periods.at(-1)?.to ?? to) {
    if (periods.push(periodAt(time, calendar)) > mostPeriods) {
      throw new TrothError('partition-invalid', `A range has at most ${mostPeriods} partitions`);
    }
  }
  return periods;
}

/** The partitions of an input that a run for `period` reads. Under `all` they are the ones that share its time. */
export function mappedPeriods(
  mapping: ProductInput['partition_mapping'],
  period: Period,
  own: Calendar,
  input: Calendar,
): Period[] {
  let span: Span = mapping === 'previous_period' ? periodAt(period.from - 1, own) : period;
  if (mapping === 'same_day' && own.granularity === 'hour')
    span = periodAt(period.from, { ...own, granularity: 'day' });
  if (input.field?.kind !== 'timestamp') return periodsIn(span, input);
  const there = (wallTime: number): number => wallTimeIn(input.zone, instantOf(span.zone, wallTime));
  return periodsIn({ from: there(span.from), to: there(span.to), zone: input.zone }, input);
}

/** The period's start and the next one's, as text that SQL reads as a value of the partition column. */
export function boundsOf(period: Period, calendar: Calendar): [string, string] {
  const render = (wallTime: number): string =>
    calendar.field?.kind === 'timestamp'
      ? new Date(instantOf(period.zone, wallTime)).toISOString().replace('.000', '')
      : new Date(wallTime).toISOString().slice(0, 10);
  return [render(period.from), render(period.to)];
}

const clocks = new Map<string, Intl.DateTimeFormat>();

export function wallTimeIn(timeZone: string, instant: number): number {
  if (timeZone === 'UTC') return instant;
  const clock = clocks.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  clocks.set(timeZone, clock);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(clock.format(instant)) ?? [];
  return instant + (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The first instant at which the zone's clocks show this time or a later one. */
export function instantOf(zone: string, wallTime: number): number {
  const day = 86_400_000;
  const candidates = [wallTime - day, wallTime + day].map((near) => wallTime - (wallTimeIn(zone, near) - near));
  return Math.min(...candidates.filter((instant) => wallTimeIn(zone, instant) >= wallTime));
}

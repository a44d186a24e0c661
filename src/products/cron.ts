// A product's cron schedule.

import { Cron } from 'croner';
import { usesPartitionKey } from './logic/template.ts';
import type { Product } from './manifest/product.ts';
import { secondsOf } from './manifest/quantities.ts';
import { calendarOf, instantOf, type Period, periodAt, wallTimeIn } from './partitions.ts';

export interface CronSchedule {
  expression: string;
  timezone: string;
}

const day = 86_400_000;
const longestLookBack = 1000;

export function cronOf(product: Product): CronSchedule | undefined {
  const { type, expression, timezone } = product.manifests.compute.schedule;
  return type === 'cron' && expression ? { expression, timezone } : undefined;
}

/**
 * The first tick after an instant. A time that the clocks skip comes as much later as they jumped. A time that they
 * repeat comes once, unless the schedule is for every hour. croner only ever sees wall-clock times.
 */
export function nextTick({ expression, timezone }: CronSchedule, after: number): number {
  const pattern = new Cron(expression, { utcOffset: 0 });
  const isHourly = /^(\*|\*\/1|0-23)$/.test(expression.trim().split(/\s+/)[1] ?? '');
  const offsetsNear = (time: number): number[] =>
    [time - day, time + day].map((near) => wallTimeIn(timezone, near) - near);
  let [wallTime, best] = [after + Math.min(...offsetsNear(after)), Number.POSITIVE_INFINITY];
  for (;;) {
    const next = pattern.nextRun(new Date(wallTime))?.getTime();
    if (next === undefined) return Math.min(best, Number.MAX_SAFE_INTEGER);
    wallTime = next;
    const candidates = offsetsNear(next).map((offset) => next - offset);
    if (Math.min(...candidates) >= best) return best;
    const instants = isHourly
      ? candidates.filter((instant) => wallTimeIn(timezone, instant) === next)
      : [instantOf(timezone, next)];
    best = Math.min(best, ...instants.filter((instant) => instant > after));
  }
}

/** The partitions before this one that are run again with it, oldest first. */
export function lookBack(product: Product, period: Period): Period[] {
  const { look_back: reach = 0 } = product.manifests.compute.schedule;
  if (!usesPartitionKey(product)) return [];
  const [most, earliest] =
    typeof reach === 'number'
      ? [reach, Number.NEGATIVE_INFINITY]
      : [longestLookBack, period.from - secondsOf(reach) * 1000];
  const periods: Period[] = [];
  for (let earlier = period; periods.length < most; periods.unshift(earlier)) {
    earlier = periodAt(earlier.from - 1, calendarOf(product));
    if (earlier.from < earliest) break;
  }
  return periods;
}

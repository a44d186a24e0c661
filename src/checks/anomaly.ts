// The range in which a measure is in line with its own history.

import { fewestPoints, type HistoryPoint } from './history.ts';

export interface Band {
  low: number;
  high: number;
}

export interface BandOptions {
  sensitivity?: number | undefined;
  /** A count varies by factors, so that its band takes in zero only if its history does. */
  isCount?: boolean | undefined;
}

const defaultSensitivity = 4;
const [hourMs, dayMs] = [3_600_000, 86_400_000];
/** The baseline is the last eight weeks, or more where that holds too few points. */
const windowDays = 56;
const fewestPointsInWindow = 28;
/** A time of day or a weekday gets a level of its own once it has been seen on this many dates. */
const fewestDates = 3;
const datesOfNewLevel = 14;
/** In a normal distribution, half of the deviations are within 0.674 standard ones, and four fifths within 1.282. */
const normalQuantiles = [
  [0.5, 0.674],
  [0.8, 1.282],
] as const;
/** A measure that has never moved may still move by this share of its level for each unit of sensitivity. */
const leastRelativeSpread = 0.0025;

/** A point as the model sees it: `age` is in days, and `date` is that rounded. */
interface Past {
  age: number;
  date: number;
  value: number;
  failed?: boolean | undefined;
}

/**
 * The range in which a measure taken at `at` is in line with earlier points: a robust trend, plus the usual offset of
 * that time of day and weekday, give or take `sensitivity` robust deviations. Points at or after `at` are left out.
 */
export function expectedBand(points: HistoryPoint[], at: Date, options: BandOptions = {}): Band | undefined {
  const all = points
    .filter((point) => point.at < at && Number.isFinite(point.value))
    .map(({ at: then, value, failed }): Past => {
      const age = (at.getTime() - then.getTime()) / dayMs;
      return { age, date: Math.round(age), value, failed };
    })
    .sort((a, b) => b.age - a.age);
  if (all.length < fewestPoints) return undefined;
  const alike = atThisTimeOfDay(all);
  const hasOwnTime = alike.length >= fewestPoints && datesIn(alike) >= fewestDates;
  return bandOf(withoutOutages(hasOwnTime ? alike : all), hasOwnTime ? [] : alike, options);
}

/**
 * Leaves out each stretch of failures, unless it has lasted so long that it is the new level. One or two stay, as they
 * may be a weekend's new level.
 */
function withoutOutages(points: Past[]): Past[] {
  const stretches: Past[][] = [];
  for (const [index, point] of points.entries()) {
    if (point.failed && points[index - 1]?.failed) stretches.at(-1)?.push(point);
    else stretches.push([point]);
  }
  const kept = stretches.flatMap((stretch) => {
    if (datesIn(stretch) >= datesOfNewLevel) return stretch.map((point) => ({ ...point, failed: false }));
    return stretch.length < fewestDates ? stretch : [];
  });
  return kept.length < fewestPoints ? points : kept;
}

/** `sameTime` are the points at this time of day, where `points` are from all over the day. */
function bandOf(points: Past[], sameTime: Past[], { sensitivity = defaultSensitivity, isCount }: BandOptions): Band {
  const baseline = points.filter(
    ({ age }, index) => age <= windowDays || index >= points.length - fewestPointsInWindow,
  );

  // Each value is brought forward to what it would be now.
  const slope = slopeOf(baseline);
  const level = ({ age, value }: Past): number => {
    const now = value + slope * age;
    return isCount ? Math.log1p(Math.max(now, 0)) : now;
  };
  const weekdays = Array.from({ length: 7 }, (_, weekday) => baseline.filter(({ date }) => date % 7 === weekday));
  const settled = weekdays.filter((own) => datesIn(own) >= fewestDates);
  const sameWeekday = weekdays[0] ?? [];
  const hasOwnDay = settled.includes(sameWeekday);
  const overall = median(baseline.map(level));
  const centre = hasOwnDay ? median(sameWeekday.map(level)) : overall;

  // A point is compared with a level that it had no part in, as the new point will be.
  const deviations = weekdays.flatMap((own) => {
    // Among so few, one failure would move every other point's level.
    const levels = own.filter(({ failed }) => !failed || own.length > fewestDates + 1).map(level);
    if (settled.includes(own)) return levels.length > 1 ? deviationsFromOthers(levels) : [];
    return hasOwnDay ? [] : levels.map((each) => each - overall);
  });
  // A spread taken from few points is often too small.
  const caution = 1 + 6 / baseline.length + (fewestPoints / baseline.length) ** 4 * 1.5;
  const leastSpread = leastRelativeSpread * (isCount ? 1 : Math.abs(centre));
  // Where a count varies at all, it does so by at least as much as chance would have it.
  const chance = isCount && spreadOf(deviations) > 0 ? Math.min(Math.exp(-centre / 2), 2 * spreadOf(deviations)) : 0;
  const reach = sensitivity * Math.max(spreadOf(deviations) * caution, chance, leastSpread);

  // Until a weekday or a time of day has its own level, what was seen then is no surprise, as on a quiet Sunday.
  const unsettled = [hasOwnDay ? [] : sameWeekday, sameTime].map((own) => own.filter(({ date }) => date > 0));
  const centres = [centre, ...unsettled.flatMap((own) => (own.length > 0 ? median(own.map(level)) : []))];
  const [low, high] = [Math.min(...centres) - reach, Math.max(...centres) + reach];
  if (!isCount) return { low: baseline.every(({ value }) => value >= 0) ? Math.max(low, 0) : low, high };
  // However widely a count varies, it is not expected to be zero unless it has been.
  const least = baseline.some(({ value }) => value === 0) ? 0 : 1;
  return { low: Math.max(Math.floor(Math.expm1(low)), least), high: Math.ceil(Math.expm1(high)) };
}

const datesIn = (points: Past[]): number => new Set(points.map(({ date }) => date)).size;

/** The points that are nearer to this time of day than half the usual gap between runs, or than half an hour. */
function atThisTimeOfDay(points: Past[]): Past[] {
  const gap = median(points.slice(1).map(({ age }, index) => (points[index]?.age ?? age) - age));
  const nearness = Math.max(gap, hourMs / dayMs) / 2;
  return points.filter(({ age, date }) => Math.abs(age - date) <= nearness);
}

function median(values: ArrayLike<number>): number {
  return quantile(Float64Array.from(values).sort(), 0.5);
}

function quantile(sorted: Float64Array, fraction: number): number {
  const place = (sorted.length - 1) * fraction;
  const [below = 0, above = 0] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** For each day: the median slope between points that are whole weeks apart, which the weekly rhythm cannot tilt. */
function slopeOf(points: Past[]): number {
  const daily = [...new Map(points.map((point) => [point.date, point])).values()];
  const slopesBetween = (step: number): number[] =>
    daily.flatMap((first, index) =>
      daily
        .slice(index + 1)
        .filter(({ date }) => (first.date - date) % step === 0)
        .map(({ age, value }) => (value - first.value) / (first.age - age)),
    );
  const weekly = slopesBetween(7);
  const slopes = weekly.length >= fewestPoints || daily.length < fewestPoints ? weekly : slopesBetween(1);
  return slopes.length >= fewestPoints ? median(slopes) : 0;
}

function deviationsFromOthers(values: number[]): number[] {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 2) / 2;
  return sorted.map((value, own) => {
    const other = (place: number): number => sorted[place < own ? place : place + 1] ?? value;
    return value - (other(Math.floor(middle)) + other(Math.ceil(middle))) / 2;
  });
}

/** Real measures have long tails, so the wider of two estimates is taken. Where most points are equal, both are 0. */
function spreadOf(deviations: number[]): number {
  const sizes = Float64Array.from(deviations, Math.abs).sort();
  const estimates = normalQuantiles.map(([fraction, size]) => quantile(sizes, fraction) / size);
  return Math.max(...estimates) || (sizes[Math.floor((sizes.length - 1) * 0.9)] ?? 0);
}

// The range in which a measure is in line with its own history.

import type { HistoryPoint } from './history.ts';

export interface Band {
  low: number;
  high: number;
}

/** With less history than this there is no baseline. */
export const fewestPoints = 7;

const defaultSensitivity = 4;
const dayMs = 86_400_000;
/** The baseline is the last eight weeks, or more where that holds too few points. */
const windowMs = 56 * dayMs;
const fewestPointsInWindow = 28;
/** A weekday gets a level of its own once it has been seen on this many dates. */
const fewestDatesPerWeekday = 3;
/** Turns a median absolute deviation into the standard deviation of a normal distribution. */
const normalScale = 1.4826;
/** A measure that has never moved may still move by this share of its level for each unit of sensitivity. */
const leastRelativeSpread = 0.0025;

/**
 * The range in which a measure taken at `at` is in line with earlier points: a robust trend, plus that weekday's
 * usual offset, give or take `sensitivity` robust deviations. Points at or after `at` are left out.
 */
export function expectedBand(points: HistoryPoint[], at: Date, sensitivity = defaultSensitivity): Band | undefined {
  const earlier = points
    .filter((point) => point.at < at && Number.isFinite(point.value))
    .sort((a, b) => a.at.getTime() - b.at.getTime());
  if (earlier.length < fewestPoints) return undefined;
  const baseline = earlier.filter(
    (point, index) => at.getTime() - point.at.getTime() <= windowMs || index >= earlier.length - fewestPointsInWindow,
  );

  const trend = trendOf(baseline);
  const detrended = baseline.map((point) => ({ at: point.at, value: point.value - trend(point.at) }));
  const groups = weekdayGroups(detrended);
  const overall = median(detrended.map((point) => point.value));
  const levels = groups.map((group) => group && median(group));
  const levelOn = (date: Date): number => levels[date.getUTCDay()] ?? overall;

  // A point is compared with a level that it had no part in, as the new point will be.
  const deviations = groups.flatMap((group) => (group ? deviationsFromOthers(group) : []));
  const ungrouped = detrended.filter((point) => !groups[point.at.getUTCDay()]).map((point) => point.value);
  const ownLevel = groups[at.getUTCDay()] !== undefined;
  const spread = spreadOf(ownLevel ? deviations : [...deviations, ...ungrouped.map((value) => value - overall)]);

  const centre = trend(at) + levelOn(at);
  // A spread taken from few points is often too small.
  const caution = 1 + 6 / baseline.length + (fewestPoints / baseline.length) ** 4 * 1.5;
  const reach = sensitivity * Math.max(spread * caution, Math.abs(centre) * leastRelativeSpread);
  const band = { low: centre - reach, high: centre + reach };
  // Until a weekday has its own level, what was seen on it before is no surprise, as on a quiet Sunday.
  const seen = ownLevel ? [] : sameWeekdayEarlier(detrended, at).map((value) => value + trend(at));
  const low = Math.min(band.low, ...seen.map((value) => value - reach));
  const high = Math.max(band.high, ...seen.map((value) => value + reach));
  return { low: baseline.every((point) => point.value >= 0) ? Math.max(low, 0) : low, high };
}

function median(values: number[]): number {
  const sorted = Float64Array.from(values).sort();
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

const dateOf = (at: Date): number => Math.floor(at.getTime() / dayMs);

/** The median slope between points on the same weekday of different weeks, which the weekly rhythm cannot tilt. */
function trendOf(points: HistoryPoint[]): (at: Date) => number {
  const daily = [...new Map(points.map((point) => [dateOf(point.at), point]))];
  const slopesBetween = (apart: (days: number) => boolean): number[] =>
    daily.flatMap(([date, point], index) =>
      daily
        .slice(index + 1)
        .filter(([later]) => apart(later - date))
        .map(([, later]) => (later.value - point.value) / (later.at.getTime() - point.at.getTime())),
    );
  const weekly = slopesBetween((days) => days % 7 === 0);
  const slopes = weekly.length >= fewestPoints || daily.length < fewestPoints ? weekly : slopesBetween(() => true);
  const slope = slopes.length >= fewestPoints ? median(slopes) : 0;
  const origin = points[0]?.at.getTime() ?? 0;
  return (at) => slope * (at.getTime() - origin);
}

/** Values by UTC weekday, for the weekdays that have been seen often enough. */
function weekdayGroups(points: HistoryPoint[]): (number[] | undefined)[] {
  return Array.from({ length: 7 }, (_, weekday) => {
    const own = points.filter((point) => point.at.getUTCDay() === weekday);
    const dates = new Set(own.map((point) => dateOf(point.at)));
    return dates.size >= fewestDatesPerWeekday ? own.map((point) => point.value) : undefined;
  });
}

function sameWeekdayEarlier(points: HistoryPoint[], at: Date): number[] {
  const own = points.filter((point) => point.at.getUTCDay() === at.getUTCDay() && dateOf(point.at) < dateOf(at));
  return own.length > 0 ? [median(own.map((point) => point.value))] : [];
}

function deviationsFromOthers(values: number[]): number[] {
  return values.map((value, index) => value - median(values.toSpliced(index, 1)));
}

/** Where most points are equal the median deviation is 0, so a high quantile stands in for it. */
function spreadOf(deviations: number[]): number {
  const sizes = deviations.map(Math.abs).sort((a, b) => a - b);
  return normalScale * median(sizes) || (sizes[Math.floor((sizes.length - 1) * 0.9)] ?? 0);
}

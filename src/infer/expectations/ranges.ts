// Expectations on the scale of numbers and the range of times.

import type { Profile } from '../profile.ts';
import { type Expectation, expectation, seenText, under } from './expectation.ts';
import { numbersOf, quantile, sortedFinite, type Variation } from './variation.ts';

/** What systems write where they have no value. */
const placeholders = [-99999, -9999, -999, -1, 0, 999, 9999, 99999, 999999];
const yearMs = 365.25 * 86_400_000;

/** To two digits of `step`, so that a bound reads as the estimate that it is. */
function rounded(value: number, step: number, direction: (value: number) => number, isWhole: boolean): number {
  const unit = Math.max(10 ** (Math.floor(Math.log10(step)) - 1), isWhole ? 1 : 0);
  return Number((direction(value / unit) * unit).toPrecision(15)) || 0;
}

function boundsOf(profile: Profile, sorted: Float64Array, variation: Variation): [number, number] | undefined {
  const { margin, drifts, cuts } = variation;
  const [numbers, moves] = [numbersOf(profile), variation.moves(profile)];
  const tail = quantile(sorted, 0.01) < quantile(sorted, 0.99) ? 0.01 : 0;
  const [bottom, top] = [quantile(sorted, tail), quantile(sorted, 1 - tail)];
  const span = top - bottom || Math.abs(top);
  if (span === 0 || span > 1e300) return undefined;

  let [down, up] = [0.5, 0.5].map((least) => span * (least + (drifts ? 0.5 : 0) + 20 / sorted.length)) as [
    number,
    number,
  ];
  for (const cut of moves ? cuts : []) {
    const medians = cut
      .map((rows) => quantile(sortedFinite(rows.map((row) => Number(numbers[row]))), 0.5))
      .filter(Number.isFinite);
    const [swing, trend] = [Math.max(...medians) - Math.min(...medians), Number(medians.at(-1)) - Number(medians[0])];
    // A trend goes on, and a swing may be half of a cycle.
    [down, up] = [down + swing + Math.max(-3 * trend, 0), up + swing + Math.max(3 * trend, 0)];
  }
  // A quantity that keeps its sign shrinks by a factor, not by an amount.
  const shrink = (drifts ? 10 : 3 + 50 / sorted.length) ** margin;
  const low = Math.max(bottom - margin * down, bottom >= 0 ? bottom / shrink : Number.NEGATIVE_INFINITY);
  // One that varies by factors as time goes on may also grow by them.
  const median = quantile(sorted, 0.5);
  const growth = moves && bottom >= 0 && top > 0 ? Math.min((top / median) ** 2, 8) ** margin : 1;
  const high = Math.min(Math.max(top + margin * up, top * growth), top < 0 ? top / shrink : Number.POSITIVE_INFINITY);
  const isWhole = profile.reading.declared.logicalType === 'integer';
  const stepAt = (bound: number): number => Math.min(high - low, Math.abs(bound) || span);
  return [
    isWhole && low > 0 && low < 1 && !drifts ? 1 : rounded(low, stepAt(low), Math.floor, isWhole),
    rounded(high, stepAt(high), Math.ceil, isWhole),
  ];
}

const shown = (number: number): number => (Number.isInteger(number) ? number : Number(number.toPrecision(5)));

/** A range that takes in zero would pass values that have shrunk, as from metres to kilometres. */
function magnitude(profile: Profile, variation: Variation): Expectation[] {
  const sizes = numbersOf(profile).map(Math.abs);
  const typical = quantile(sortedFinite(sizes), 0.5);
  if (!(typical > 0)) return [];
  const high = Number((typical / (variation.drifts ? 20 : 4) ** variation.margin).toPrecision(1));
  const band = variation.band((row) => Number(sizes[row]) > high, 0.5);
  const threshold = { operator: '>', value: Math.floor(50 * band.low) } as const;
  const rule = { kind: 'outside', low: -high, high, threshold, unit: 'percent' } as const;
  return threshold.value > 0 ? [expectation(rule, seenText(band, 'are this far from zero'), profile)] : [];
}

/** A changed unit, a swapped column and a placeholder such as -999 all put values outside the range. */
export function numberExpectations(profile: Profile, variation: Variation): Expectation[] {
  const numbers = numbersOf(profile);
  const sorted = sortedFinite(numbers);
  const bounds = boundsOf(profile, sorted, variation);
  if (!bounds) return [];
  const [low, high] = bounds;
  const filled = variation.mostFilled(profile);
  const outside = variation.band((row) => Number(numbers[row]) < low || Number(numbers[row]) > high, 0.05 * filled);
  const seen = `seen ${shown(quantile(sorted, 0))} to ${shown(quantile(sorted, 1))}, median ${shown(quantile(sorted, 0.5))}`;
  const found =
    outside.high < filled ? [expectation({ kind: 'outside', low, high, ...under(outside.high) }, seen, profile)] : [];

  // Whole numbers that shrink break their type.
  if (low <= 0 && high >= 0 && profile.reading.declared.logicalType === 'number')
    found.push(...magnitude(profile, variation));

  const distinct = new Set(sorted).size;
  const isRare = (value: number): boolean => sorted.lastIndexOf(value) - sorted.indexOf(value) < 0.002 * sorted.length;
  // Among few values, each is an ordinary one.
  const values = distinct < 100 ? [] : placeholders.filter((value) => value >= low && value <= high && isRare(value));
  const share = variation.band((row) => values.includes(Number(numbers[row])), 0.05 * filled);
  if (values.length > 0 && share.high < filled)
    found.push(
      expectation({ kind: 'share', values, ...under(share.high) }, seenText(share, 'of these placeholders'), profile),
    );
  return found;
}

/** New rows are not much older than the oldest seen, nor far in the future. */
export function timeExpectations(profile: Profile, variation: Variation): Expectation[] {
  const times = numbersOf(profile);
  const sorted = sortedFinite(times);
  const [first, last] = [quantile(sorted, 0.01), quantile(sorted, 0.99)];
  const span = Math.max(last - first, yearMs) * variation.margin;
  const yearOf = (time: number): number => new Date(time).getUTCFullYear();
  // The epoch is what a lost time reads as, so it stays outside wherever the data allows.
  const from = Math.max(yearOf(first - span), yearOf(first) > 1970 ? 1971 : 1000);
  const to = Math.min(yearOf(last + Math.max(3 * span, 20 * yearMs)), 9998);
  if (!(from <= to)) return [];
  const [low, high] = [`${from}-01-01`, `${to + 1}-01-01`];
  const [earliest, latest] = [Date.parse(low), Date.parse(high)];
  const outside = variation.band((row) => Number(times[row]) < earliest || Number(times[row]) > latest, 0.03);
  const seen = [0, 1].map((end) => new Date(quantile(sorted, end)).toISOString().slice(0, 10)).join(' to ');
  return outside.high < 1
    ? [expectation({ kind: 'outside', low, high, ...under(outside.high) }, `seen ${seen}`, profile)]
    : [];
}

// How much a measure varies inside the sample, and so how far an honest batch may stray from it.

import { parseInstant } from '../../support/instants.ts';
import type { Strictness } from '../options.ts';
import { isCalendar, isNumber, type Profile } from '../profile.ts';

const margins: Record<Strictness, number> = { loose: 2, normal: 1, strict: 0.5 };
const periods = { most: 8, fewestRows: 25 };
/** Tolerances allow for the chance variation of a batch this small. */
const smallBatch = 120;
/** Standard errors. A table has some hundred rules, so each must alarm by chance very rarely. */
const chanceReach = 4;

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/** `sorted` is in rising order. */
export const quantile = (sorted: ArrayLike<number>, fraction: number): number =>
  sorted[Math.round((sorted.length - 1) * fraction)] ?? Number.NaN;

export const sortedFinite = (numbers: number[]): Float64Array =>
  Float64Array.from(numbers.filter(Number.isFinite)).sort();

const parsed = new WeakMap<Profile, number[]>();

/** The sample as numbers, or as milliseconds for times. NaN stands for a missing value. */
export function numbersOf(profile: Profile): number[] {
  const read = isCalendar(profile) ? (text: string) => parseInstant(text)?.milliseconds ?? Number.NaN : Number;
  const numbers = parsed.get(profile) ?? profile.values.map((text) => (text === null ? Number.NaN : read(text)));
  parsed.set(profile, numbers);
  return numbers;
}

/** The column that says when each row came about. Of several, the one that the rows follow most closely. */
export function timeColumnOf(profiles: Profile[]): Profile | undefined {
  const isYear = (profile: Profile): boolean => isNumber(profile) && /^(year|yr|season)$/i.test(profile.name);
  const inOrder = (profile: Profile): number =>
    numbersOf(profile).filter((time, row, times) => time >= (times[row - 1] ?? time)).length;
  return profiles
    .filter((profile) => (isCalendar(profile) || isYear(profile)) && !profile.personal && !profile.parent)
    .filter(({ values }) => values.filter((value) => value === null).length <= 0.1 * values.length)
    .toSorted((a, b) => Number(isYear(a)) - Number(isYear(b)) || inOrder(b) - inOrder(a))[0];
}

/** The shares that an honest batch stays between, from 0 to 1. */
export interface ShareBand {
  seen: number;
  low: number;
  high: number;
  /** The extremes of the periods, where they differ by more than chance. */
  swing: [number, number] | undefined;
}

export class Variation {
  /** Multiplies every allowance. */
  readonly margin: number;
  /** The sample's rows as they came, and in order of time. */
  readonly orders: number[][];
  /** Each order, cut into periods. */
  readonly cuts: number[][][];
  /** Some column changes along the rows, so the others may come to change too. */
  readonly drifts: boolean;

  constructor(profiles: Profile[], strictness: Strictness) {
    this.margin = margins[strictness];
    const rows = [...(profiles[0]?.values.keys() ?? [])];
    const time = timeColumnOf(profiles);
    const times = time ? numbersOf(time) : [];
    const byTime = rows
      .filter((row) => Number.isFinite(times[row]))
      .sort((a, b) => Number(times[a]) - Number(times[b]));
    this.orders = byTime.some((row, at) => row < (byTime[at - 1] ?? 0)) ? [rows, byTime] : [rows];
    this.cuts = this.orders.map((order) => {
      const count = Math.max(1, Math.min(periods.most, Math.floor(order.length / periods.fewestRows)));
      const edge = (period: number): number => Math.round((order.length * period) / count);
      return Array.from({ length: count }, (_, period) => order.slice(edge(period), edge(period + 1)));
    });
    this.drifts = time !== undefined || profiles.some((profile) => this.moves(profile));
  }

  /** Whether the column's values depend on where in the table they are. */
  moves(profile: Profile): boolean {
    const { values } = profile;
    if (!isNumber(profile) && !isCalendar(profile)) {
      const middle = values[values.length >> 1];
      return this.#swingOf((row) => values[row] === middle) !== undefined;
    }
    const numbers = numbersOf(profile);
    const median = quantile(sortedFinite(numbers), 0.5);
    return this.#swingOf((row) => Number(numbers[row]) > median) !== undefined;
  }

  /** Set where the periods' shares fail a chi-squared test of being alike. */
  #swingOf(holds: (row: number) => boolean): ShareBand['swing'] {
    const unlike = this.cuts.flatMap((cut) => {
      const shares = cut.map((rows) => rows.filter(holds).length / rows.length);
      const mean = sum(shares) / shares.length;
      const chance = (mean * (1 - mean)) / (cut[0]?.length ?? 1);
      return sum(shares.map((share) => (share - mean) ** 2)) > (20 + 2 * shares.length) * chance ? shares : [];
    });
    return unlike.length > 0 ? [Math.min(...unlike), Math.max(...unlike)] : undefined;
  }

  /** For the share of rows of which `holds` is true. `novelty` allows, in a table that drifts, for change not yet seen. */
  band(holds: (row: number) => boolean, novelty: number): ShareBand {
    const rows = this.orders[0] ?? [];
    const count = rows.filter(holds).length;
    const [seen, smoothed] = [count / rows.length, (count + 1) / (rows.length + 2)];
    const swing = this.#swingOf(holds);
    const [least, most] = swing ?? [seen, seen];
    const batch = Math.min(smallBatch, rows.length / 4);
    const chance = chanceReach * Math.sqrt(smoothed * (1 - smoothed) * (1 / batch + 1 / rows.length));
    const reach = this.margin * (Math.hypot(chance, this.drifts ? novelty : 0.02) + (most - least));
    // What every period has plenty of may become much rarer, but does not vanish.
    const remnant = Math.max(0, least - chance) / 4 ** this.margin;
    return { seen, low: Math.max(remnant, least - reach), high: Math.min(1, most + reach), swing };
  }

  /** The share of rows that may have a value. Where that varies, it may yet rise to all. */
  mostFilled({ values }: Profile): number {
    const { seen, swing, high } = this.band((row) => values[row] !== null, 0.2);
    return swing ? high : seen;
  }

  /** Whether equal values lie together, as a day's rows do, so that an honest batch may hold only one. */
  isClustered({ values }: Profile): boolean {
    return this.orders.some((order) => {
      const filled = order.flatMap((row) => values[row] ?? []);
      return filled.filter((value, at) => at > 0 && value !== filled[at - 1]).length < 0.05 * filled.length;
    });
  }
}

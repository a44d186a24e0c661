// Finds a drift rule's reference, and what the next run must count, in the distributions of earlier runs.

import type { DriftReference } from '../contract/rules.ts';
import { type Distribution, fewestPoints } from './history.ts';

/** The reference is at most this many of the latest runs. */
const mostRuns = 28;
/** Rarer categories count together, as each would add only noise. */
const leastShareOfCategory = 0.005;
/** With more than this, one grouping costs less than a count for each. */
const mostCounted = 32;
/** A bin that holds one value alone is this wide, or for large values this share of the value. */
const narrowestBin = 1e-6;

export interface Past {
  /** The sum of the earlier runs' counts. Unset while there are none. */
  reference: DriftReference | undefined;
  /** How many earlier runs it rests on. */
  runs: number;
  /** What this run counts in the table's scan. */
  counted: { edges: number[] } | { categories: string[] };
  /** The run also looks for new buckets: the deciles of numbers, or every category. */
  surveys: boolean;
}

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const rising = (numbers: number[]): number[] => [...new Set(numbers)].sort((a, b) => a - b);

export const countFrom = ({ edges = [], counts }: Distribution, edge: number): number =>
  counts[edges.indexOf(edge)] ?? 0;

function binned(runs: Distribution[], edges: number[]): DriftReference | undefined {
  if (runs.length === 0 || edges.length === 0) return undefined;
  const upwards = [
    sum(runs.map(({ total }) => total)),
    ...edges.map((edge) => sum(runs.map((run) => countFrom(run, edge)))),
  ];
  return { edges, shares: upwards.map((count, index) => count - (upwards[index + 1] ?? 0)) };
}

/**
 * Without edges from the contract, one run finds the deciles and the next ones count against them. They are found anew
 * once that run has left the reference, and the old ones stay in use until enough runs have counted both.
 */
export function pastOfNumbers(sound: Distribution[], given: number[] | undefined): Past {
  const counting = (edges: number[]): Distribution[] =>
    sound.slice(-mostRuns).filter((run) => edges.every((edge) => run.edges?.includes(edge)));
  if (given) {
    const runs = counting(given);
    return { reference: binned(runs, given), runs: runs.length, counted: { edges: given }, surveys: false };
  }
  const found = sound.flatMap((run) => (run.nextEdges?.length ? { run, edges: run.nextEdges } : [])).reverse();
  const candidates = found.map(({ run, edges }) => {
    const runs = counting(edges);
    return { edges, runs, seen: new Set([run, ...runs]).size };
  });
  const [newest] = candidates;
  const { edges = [], runs = [], seen = 0 } = candidates.find((each) => each.seen >= fewestPoints) ?? newest ?? {};
  return {
    reference: binned(runs, edges),
    runs: seen,
    counted: { edges: rising([...edges, ...(newest?.edges ?? [])]) },
    surveys: !sound.slice(-mostRuns).some(({ nextEdges }) => nextEdges?.length),
  };
}

/** The share after the categories' own is that of all other values. */
export function commonCategories(runs: Distribution[]): { categories: string[]; shares: number[] } {
  const pooled = new Map<string, number>();
  for (const { categories = [], counts } of runs)
    for (const [index, name] of categories.entries()) pooled.set(name, (pooled.get(name) ?? 0) + (counts[index] ?? 0));
  const total = sum(runs.map((run) => run.total));
  const common = [...pooled].filter(([, count]) => count >= total * leastShareOfCategory);
  const counts = common.map(([, count]) => count);
  return { categories: common.map(([name]) => name), shares: [...counts, total - sum(counts)] };
}

/** Known categories are counted in the scan, for as long as the latest run, sound or not, saw no others. */
export function pastOfCategories(sound: Distribution[], latest: Distribution | undefined, isText: boolean): Past {
  const runs = sound.filter(({ categories }) => categories).slice(-mostRuns);
  const known = [...new Set([...runs, latest].flatMap((run) => run?.categories ?? []))];
  const isComplete = latest?.categories !== undefined && sum(latest.counts) === latest.total;
  const surveys = !isText || !isComplete || known.length > mostCounted;
  return {
    reference: runs.length > 0 ? commonCategories(runs) : undefined,
    runs: runs.length,
    counted: { categories: surveys ? [] : known },
    surveys,
  };
}

/** Short numbers near the deciles. A value that fills several of them gets a bin of its own. */
export function edgesNear(deciles: number[]): number[] {
  const distinct = rising(deciles.filter(Number.isFinite));
  const edges = distinct.flatMap((value, index) => {
    if (deciles.indexOf(value) !== deciles.lastIndexOf(value))
      return [value, Number((value + narrowestBin * Math.max(Math.abs(value), 1)).toPrecision(12))];
    const gap = Math.min(value - (distinct[index - 1] ?? -Infinity), (distinct[index + 1] ?? Infinity) - value);
    const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(gap)) + 2;
    return Number.isFinite(digits) ? Number(value.toPrecision(Math.min(Math.max(digits, 1), 17))) : value;
  });
  return rising(edges);
}

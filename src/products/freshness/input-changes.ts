// Which rows of an input a partition depends on, and a digest that changes when they do.

import { onlyLabelsWithKey, usesPartitionKey } from '../logic/template.ts';
import type { ProductInput } from '../manifest/inputs-schema.ts';
import { connectorInputs, type Product } from '../manifest/product.ts';
import { calendarOf, mappedPeriods, type Period } from '../partitions.ts';
import { type Contents, shortHash } from './provenance.ts';

/** One product input, with the major that it stands for. */
export interface Dependency {
  product: Product;
  input: ProductInput;
  upstream: Product;
}

/** Whether each partition is built by a run of its own. */
export const isBuiltByPartition = (product: Product): boolean =>
  calendarOf(product).field !== undefined && usesPartitionKey(product);

export const readsWholeTable = ({ input, upstream }: Dependency): boolean =>
  input.partition_mapping === 'all' || calendarOf(upstream).field === undefined;

/** The keys of the partitions that a run reads of an input. Undefined when it reads the whole table. */
export function partitionsWanted(dependency: Dependency, period: Period): string[] | undefined {
  if (readsWholeTable(dependency)) return undefined;
  const { product, input, upstream } = dependency;
  return mappedPeriods(input.partition_mapping, period, calendarOf(product), calendarOf(upstream)).map(
    ({ key }) => key,
  );
}

/** A snapshot files today's rows under the key that it is given, so an earlier partition cannot be built again. */
export const isSnapshot = (product: Product): boolean => isBuiltByPartition(product) && onlyLabelsWithKey(product);

/** A source outside Troth may no longer have an earlier partition's rows. */
export const canRebuildHistory = (product: Product): boolean =>
  !isBuiltByPartition(product) || (!isSnapshot(product) && connectorInputs(product).length === 0);

/** Whether a change to the rows that a partition read makes it stale. */
export function isTracked(dependency: Dependency): boolean {
  const { product, input } = dependency;
  if (input.on_change !== undefined) return input.on_change === 'rebuild';
  return !readsWholeTable(dependency) || canRebuildHistory(product);
}

/**
 * A partition that reads all of a partitioned input depends on what was there and on its own period.
 * Gives the last such key, or nothing when every partition counts.
 */
export function lastKeyRead(dependency: Dependency, period: Period, contents: Contents): string | undefined {
  const { product, upstream } = dependency;
  if (!readsWholeTable(dependency) || !isBuiltByPartition(product) || !calendarOf(upstream).field) return undefined;
  const own = mappedPeriods('all', period, calendarOf(product), calendarOf(upstream)).map(({ key }) => key);
  return [...own, ...contents.keys()].sort().at(-1);
}

/** For each key in order, a digest of the partitions up to it. So checking n partitions against m takes n log m. */
const prefixDigests = new WeakMap<Contents, [key: string, digest: string][]>();

function digestThrough(contents: Contents, last: string | undefined): string {
  let prefixes = prefixDigests.get(contents);
  if (!prefixes) {
    prefixes = [];
    for (const [key, { digest }] of contents)
      prefixes.push([key, shortHash(`${prefixes.at(-1)?.[1]} ${key} ${digest}`)]);
    prefixDigests.set(contents, prefixes);
  }
  let [low, high] = [0, prefixes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const [key] = prefixes[middle] as [string, string];
    if (last === undefined || key <= last) low = middle + 1;
    else high = middle;
  }
  return prefixes[low - 1]?.[1] ?? 'none';
}

/** Of the input's rows that the period depends on. `through` is what `lastKeyRead` gave when they were read. */
export function inputDigest(dependency: Dependency, period: Period, contents: Contents, through?: string): string {
  const wanted = partitionsWanted(dependency, period);
  if (!wanted) return digestThrough(contents, through);
  return shortHash(wanted.map((key) => `${key} ${contents.get(key)?.digest}`).join());
}

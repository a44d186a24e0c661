// Fetches a large remote table in batches.

import type { Batched, FileRequest } from './data-file.ts';
import { DiskBudget } from './disk-budget.ts';

const mostBytesAtOnce = 8e9;
/** The first batch stays for the whole run, and a batch may grow when it is unpacked or converted. */
const batchesThatFit = 4;

export type BatchRequest = Pick<FileRequest, 'scratch' | 'settings' | 'inBatches'>;

interface Listed {
  size: number;
  modifiedAt?: Date | undefined;
}

function split<Item extends Listed>(items: Item[], batchBytes: number): Item[][] {
  const batches: Item[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const item of items) {
    if (bytes + item.size > batchBytes) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(item);
    bytes += item.size;
  }
  return batches;
}

/** Fetches all the items, or only a first batch when they are too much to hold at once and the caller allows it. */
export async function fetchInBatches<Item extends Listed, Files>(
  items: Item[],
  request: BatchRequest,
  fetch: (some: Item[]) => Promise<Files>,
): Promise<Files & Batched<Files>> {
  const budget = request.inBatches ? DiskBudget.of(request) : undefined;
  const mostBytes = budget ? Math.min(mostBytesAtOnce, budget.available / 2) : Number.POSITIVE_INFINITY;
  const fits = items.reduce((bytes, { size }) => bytes + size, 0) <= mostBytes;
  // The first batch gives the table its columns, and the last file is the likeliest to have new ones.
  const [first = [], ...later] = fits ? [] : split(items.slice(0, -1), mostBytes / batchesThatFit);
  if (!budget || later.length === 0) return { ...(await fetch(items)), later: undefined };
  const newest = items.reduce((time, { modifiedAt }) => Math.max(time, Number(modifiedAt ?? 0)), 0);
  return {
    ...(await fetch([...first, ...items.slice(-1)])),
    later: {
      budget,
      fileCount: items.length,
      modifiedAt: newest > 0 ? new Date(newest) : undefined,
      batches: later.map((some) => () => fetch(some)),
    },
  };
}

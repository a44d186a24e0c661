// Maps asynchronously, a few items at a time.

/** `Promise.all` over `items` with at most `limit` under way. After a failure it starts no more, and waits for the rest. */
export async function mapLimited<Item, Result>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      results[index] = await work(item);
    }
  };
  await Promise.all(
    Array.from({ length: Math.min(limit, items.length) }, () => worker().catch((error) => failures.push(error))),
  );
  if (failures.length > 0) throw failures[0];
  return results;
}

/** Enough to hide a store's latency without running out of sockets or file handles. */
export const parallelRequests = 16;

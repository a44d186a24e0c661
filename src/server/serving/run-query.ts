// Has a worker process answer a caller's SQL, in the tenant's turn and under the server's limits.
import { type FileHandle, open } from 'node:fs/promises';
import type { Served } from '../../products/catalog/catalog.ts';
import { remoteActorPrefix } from '../../products/context.ts';
import type { QueryAnswer, QueryOrder } from '../../serving/analytics.ts';
import { Scratch } from '../../support/scratch.ts';
import type { Caller } from '../caller.ts';
import type { Services } from '../context.ts';
import { servingOf } from './serving.ts';

export type CallerQuery = Omit<QueryOrder, 'visitor' | 'mostRows' | 'memoryLimit' | 'file'>;

export interface QueryReply extends Omit<QueryAnswer, 'reads'> {
  /** The rows, unless the query was only described. The file has no name, and lasts until it is closed. */
  file: FileHandle | undefined;
  /** The products that were read. */
  served: Served[];
  /** As `product.column`. */
  masked: string[];
}

/** Characters. */
export const longestQuery = 100_000;
/** For what the engine allocates outside its own limit. */
const memoryHeadroom = 1.5;

/** `signal` stops the query. */
export async function runQuery(
  services: Services,
  visitor: Caller,
  query: CallerQuery,
  signal: AbortSignal,
): Promise<QueryReply> {
  const serving = servingOf(services);
  const [tenant, actor] = [visitor.tenant, remoteActorPrefix + visitor.subject];
  const { rows: mostRows, memory: memoryLimit, seconds } = serving.limits;
  const scratch = new Scratch();
  try {
    const order = { ...query, visitor, mostRows, memoryLimit, file: scratch.newPath() };
    const limits = { memory: memoryLimit * memoryHeadroom, timeoutMs: (seconds + 1) * 1000 };
    const { reads, ...answer } = await serving.inTurn(tenant, { signal }, (stop) =>
      services.workers.carryOut({ tenant, actor }, 'query', order, { ...limits, signal: stop }),
    );
    const catalog = await serving.tenant(tenant).catalog();
    return {
      ...answer,
      served: reads.flatMap(({ name, major }) => catalog.matching(`${name}@${major}`)),
      masked: reads.flatMap(({ name, masked }) => masked.map((column) => `${name}.${column}`)),
      file: query.describeOnly ? undefined : await open(order.file),
    };
  } finally {
    scratch.remove();
  }
}

// The replication slots of a tenant's `cdc` inputs.

import { openConnection } from '../../connections/connections.ts';
import type { DatabaseSource } from '../../ingest/source-config.ts';
import type { ProductContext } from '../context.ts';
import type { InputProgress } from './pull-request.ts';

type Slots = typeof import('../../ingest/cdc/slot.ts');
type Reach = Parameters<Slots['dropSlot']>[2];

/** Runs `work` on the server that has an input's slot, under the tenant's policy. */
export async function atSlotServer<Result>(
  context: ProductContext,
  { connection: name }: InputProgress,
  work: (slots: Slots, source: DatabaseSource, reach: Reach) => Promise<Result>,
): Promise<Result | undefined> {
  const connection = name === undefined ? undefined : await openConnection(context, name);
  if (connection?.type !== 'postgres') return undefined;
  const { policy } = context;
  const source = { kind: 'postgres', ...connection.config, resources: [] } as DatabaseSource;
  const slots = await import('../../ingest/cdc/slot.ts');
  const run = (signal = context.signal): Promise<Result> =>
    work(slots, source, { settings: policy.sourceSettings, signal });
  return policy.whileReading?.(run) ?? run();
}

export const slotsOf = ({ fingerprints, unusedSlot }: InputProgress): string[] =>
  [fingerprints?.replication?.slot ?? [], unusedSlot ?? []].flat();

export async function dropSlotsOf(context: ProductContext, progress: InputProgress): Promise<void> {
  for (const slot of slotsOf(progress))
    await atSlotServer(context, progress, ({ dropSlot }, source, reach) => dropSlot(source, slot, reach));
}

// Lets one server at a time feed a sink.

import { randomUUID } from 'node:crypto';
import type { Db } from '../store/open-store.ts';

export interface Lease {
  /** How far the sink had got. */
  position: string | null;
  advance(position: string): Promise<void>;
  /** Aborts if the lease passes to another server. */
  lost: AbortSignal;
}

const leaseMs = 15_000;

/** Runs `work` unless another server is feeding this sink. A dead server's lease runs out. */
export async function withLease(db: Db, name: string, work: (lease: Lease) => Promise<void>): Promise<void> {
  const holder = randomUUID();
  const held = (): { holder: string; lease_until: number } => ({ holder, lease_until: Date.now() + leaseMs });
  const taken = await db
    .insertInto('sinks')
    .values({ name, ...held() })
    .onConflict((conflict) =>
      conflict.columns(['tenant_id', 'name']).doUpdateSet(held()).where('sinks.lease_until', '<', Date.now()),
    )
    .returning('position')
    .executeTakeFirst();
  if (!taken) return;

  const losing = new AbortController();
  async function update(values: { lease_until: number; position?: string }): Promise<void> {
    const own = db.updateTable('sinks').set(values).where('name', '=', name).where('holder', '=', holder);
    if (!(await own.returning('name').executeTakeFirst())) losing.abort(new Error(`Another server took over ${name}`));
  }
  const renewal = setInterval(() => update(held()).catch((error) => losing.abort(error)), leaseMs / 3);
  try {
    await work({ ...taken, advance: (position) => update({ ...held(), position }), lost: losing.signal });
  } finally {
    clearInterval(renewal);
    await update({ lease_until: 0 });
  }
}

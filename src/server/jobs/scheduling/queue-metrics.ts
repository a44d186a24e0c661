// The queue and its dead letters, for Prometheus.

import type { Db } from '../../../store/open-store.ts';
import { openStates } from '../../../store/production-tables.ts';
import type { Family } from '../../metrics.ts';

export async function queueMetrics(db: Db, tenant: string, now: Date): Promise<Family[]> {
  const open = await db
    .selectFrom('run_queue')
    .select(({ fn }) => ['state', fn.countAll<number>().as('count'), fn.min('due_at').as('oldest')])
    .where('state', 'in', openStates)
    .groupBy('state')
    .execute();
  const dead = await db
    .selectFrom('run_queue')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('is_dead_letter', '=', 1)
    .executeTakeFirstOrThrow();
  const byState = new Map(open.map((row) => [row.state, row]));
  const delayMs = now.getTime() - (byState.get('queued')?.oldest ?? now.getTime());
  return [
    {
      name: 'troth_queue_runs',
      type: 'gauge',
      help: 'Runs that are waiting for inputs, queued for a slot or running',
      samples: openStates.map((state) => ({ labels: { tenant, state }, value: byState.get(state)?.count ?? 0 })),
    },
    {
      name: 'troth_queue_delay_seconds',
      type: 'gauge',
      help: 'How long the oldest queued run has been due',
      samples: [{ labels: { tenant }, value: Math.max(delayMs, 0) / 1000 }],
    },
    {
      name: 'troth_dead_letters',
      type: 'gauge',
      help: 'Runs that have used up their attempts and have not been replayed or dismissed',
      samples: [{ labels: { tenant }, value: dead.count }],
    },
  ];
}

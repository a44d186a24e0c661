// Deletes old runs.

import { setImmediate } from 'node:timers/promises';
import type { Db } from '../store/open-store.ts';

/** Small enough that posts are not kept waiting. */
const batchSize = 1000;

/** Deletes runs from before `cutoff`, except the newest on each server and those that open incidents show. Returns how many. */
export async function deleteOldRuns(db: Db, cutoff: number, signal?: AbortSignal): Promise<number> {
  let deleted = 0;
  for (const { name } of await db.selectFrom('contracts').select('name').execute()) {
    const shown = db
      .selectFrom('incidents')
      .select('run_id')
      .where('contract_name', '=', name)
      .where('resolved_at', 'is', null)
      .where('run_id', 'is not', null);
    const batch = db
      .selectFrom('runs')
      .select('id')
      .where('contract_name', '=', name)
      .where('validated_at', '<', cutoff)
      .where('id', 'not in', db.selectFrom('newest_runs').select('run_id').where('contract_name', '=', name))
      .where('id', 'not in', shown)
      .limit(batchSize);
    for (let count = batchSize; count === batchSize && !signal?.aborted; deleted += count) {
      count = Number((await db.deleteFrom('runs').where('id', 'in', batch).executeTakeFirst()).numDeletedRows);
      await setImmediate();
    }
  }
  return deleted;
}

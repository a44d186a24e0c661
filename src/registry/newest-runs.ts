// Each contract's newest run on each server, from which its next is due.

import type { Db } from '../store/open-store.ts';
import { clockToleranceMs } from './incidents/observation.ts';

export interface NewestRun {
  contract_name: string;
  /** Empty for runs that name none. */
  server: string;
  run_id: number;
  validated_at: number;
}

const newestFirst = (a: NewestRun, b: NewestRun): number => b.validated_at - a.validated_at || b.run_id - a.run_id;

/** Takes note of runs that were just stored. Runs may arrive in any order. */
export async function noteNewestRuns(db: Db, stored: NewestRun[]): Promise<void> {
  const believed = stored.filter(({ validated_at }) => validated_at < Date.now() + clockToleranceMs);
  const oldestFirst = believed.sort(newestFirst).reverse();
  const newest = new Map(oldestFirst.map((run) => [JSON.stringify([run.contract_name, run.server]), run]));
  if (newest.size === 0) return;
  await db
    .insertInto('newest_runs')
    .values([...newest.values()])
    .onConflict((conflict) =>
      conflict
        .columns(['tenant_id', 'contract_name', 'server'])
        .doUpdateSet(({ ref }) => ({ run_id: ref('excluded.run_id'), validated_at: ref('excluded.validated_at') }))
        .whereRef('excluded.validated_at', '>=', 'newest_runs.validated_at'),
    )
    .execute();
}

/** Newest first. */
export async function newestRunsByContract(db: Db, name?: string): Promise<Map<string, NewestRun[]>> {
  let query = db.selectFrom('newest_runs').select(['contract_name', 'server', 'run_id', 'validated_at']);
  if (name !== undefined) query = query.where('contract_name', '=', name);
  const found = new Map<string, NewestRun[]>();
  for (const run of (await query.execute()).sort(newestFirst)) {
    found.set(run.contract_name, [...(found.get(run.contract_name) ?? []), run]);
  }
  return found;
}

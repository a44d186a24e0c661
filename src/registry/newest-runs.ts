import type { Selectable } from 'kysely';
import type { Db } from '../store/open-store.ts';
import type { Tables } from '../store/tables.ts';
import type { RunStatus } from './registry.ts';

export interface NewestRun {
  contract_name: string;
  /** Empty for runs that name none. */
  server: string;
  run_id: number;
  validated_at: number;
}

export type DecidingRun = NewestRun & { status: RunStatus };

const dayMs = 86_400_000;
/** A run dated further ahead came from a wrong clock, and would otherwise hide every later one. */
const clockToleranceMs = dayMs;
/** Longer than a month, so that daily staging runs do not retire a monthly production run. */
const retiredAfterMs = 35 * dayMs;
const worstFirst: RunStatus[] = ['BREACH', 'ERROR', 'COMPLIANT'];

const newestFirst = (a: NewestRun, b: NewestRun): number => b.validated_at - a.validated_at || b.run_id - a.run_id;

/** A pass of fewer checks may have left out the one that failed. */
async function leavesFailureOpen(db: Db, row: RunRow): Promise<boolean> {
  if (row.partialChecks === undefined || row.status !== 'COMPLIANT') return false;
  const before = await db
    .selectFrom('newest_runs as n')
    .innerJoin('runs as r', 'r.id', 'n.run_id')
    .select(['r.status', 'r.checks'])
    .where('n.contract_name', '=', row.contract_name)
    .where('n.server', '=', row.server ?? '')
    .executeTakeFirst();
  return before !== undefined && before.status !== 'COMPLIANT' && before.checks > row.partialChecks;
}

/** Takes note of the rows that were just stored, whose ids are given by `run_key`. Runs may arrive in any order. */
export async function noteNewestRuns(db: Db, rows: RunRow[], ids: Map<string, number>): Promise<void> {
  const believed: NewestRun[] = [];
  for (const row of rows) {
    const { contract_name, server, validated_at } = row;
    const run_id = ids.get(row.run_key);
    if (run_id === undefined || validated_at >= Date.now() + clockToleranceMs) continue;
    if (!(await leavesFailureOpen(db, row)))
      believed.push({ contract_name, server: server ?? '', run_id, validated_at });
  }
  const oldestFirst = believed.sort(newestFirst).reverse();
  const newest = new Map(oldestFirst.map((run) => [JSON.stringify([run.contract_name, run.server]), run]));
  if (newest.size === 0) return;
  await db
    .insertInto('newest_runs')
    // In one order, so that two servers' transactions cannot wait for each other.
    .values([...newest].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, run]) => run))
    .onConflict((conflict) =>
      conflict
        .columns(['tenant_id', 'contract_name', 'server'])
        .doUpdateSet(({ ref }) => ({ run_id: ref('excluded.run_id'), validated_at: ref('excluded.validated_at') }))
        .whereRef('excluded.validated_at', '>=', 'newest_runs.validated_at'),
    )
    .execute();
}

/** Each contract's newest run on each server, newest first. */
export async function newestRunsByContract(db: Db, name?: string): Promise<Map<string, DecidingRun[]>> {
  let query = db
    .selectFrom('newest_runs as n')
    .select(['n.contract_name', 'n.server', 'n.run_id', 'n.validated_at'])
    .select(({ selectFrom }) =>
      selectFrom('runs as r').select('r.status').whereRef('r.id', '=', 'n.run_id').as('status'),
    );
  if (name !== undefined) query = query.where('n.contract_name', '=', name);
  const found = new Map<string, DecidingRun[]>();
  for (const { status, ...run } of (await query.execute()).sort(newestFirst)) {
    const own = found.get(run.contract_name) ?? [];
    found.set(run.contract_name, own);
    if (status) own.push({ ...run, status });
  }
  return found;
}

/** The worst among the servers still in use. A run that names no server gives way to any later one. */
export function decidingRun([newest, ...others]: DecidingRun[]): DecidingRun | undefined {
  if (!newest) return undefined;
  const inUse = others.filter((run) => run.server !== '' && newest.validated_at - run.validated_at <= retiredAfterMs);
  return [newest, ...inUse].sort((a, b) => worstFirst.indexOf(a.status) - worstFirst.indexOf(b.status))[0];
}

export type RunRow = Omit<Selectable<Tables['runs']>, 'id' | 'tenant_id'> & {
  /** Set when selection flags or `--metadata-only` left checks out: how many were run. */
  partialChecks: number | undefined;
};

// Reads recorded runs.

import type { Selectable } from 'kysely';
import type { Run } from '../checks/run.ts';
import { withoutDigests } from '../report/withheld-digests.ts';
import type { Db } from '../store/open-store.ts';
import type { Tables } from '../store/tables.ts';
import { TrothError } from '../support/errors.ts';
import { pageOf, readCursor } from './paging.ts';
import type { Page, PageRequest, RunFilter, RunStatus, RunSummary } from './registry.ts';
import { contractsNamedLike } from './search.ts';

export const summaryColumns = [
  'id',
  'contract_name',
  'contract_version',
  'dataset_location',
  'validated_at',
  'status',
  'row_count',
  'error_message',
  'server',
  'duration_ms',
  'checks',
  'failed_checks',
  'warnings',
  'headline',
  'scope',
  'is_draft',
] as const;

type SummaryRow = Pick<Selectable<Tables['runs']>, (typeof summaryColumns)[number]>;

export function summaryOf({ status, validated_at, is_draft, ...rest }: SummaryRow): RunSummary {
  return { ...rest, validated_at: new Date(validated_at).toISOString(), overall_status: status, draft: is_draft === 1 };
}

export interface RunQuery extends Omit<RunFilter, 'limit'>, PageRequest {
  /** Any part of the contract's name, in any letter case. */
  contractLike?: string | undefined;
  /** Milliseconds since 1970; `since` is included and `until` is not. */
  since?: number | undefined;
  until?: number | undefined;
}

/** Newest first. Each status is read through its own index, so a rare one costs no more than a common one. */
export async function pageRuns(db: Db, filter: RunQuery): Promise<Page<RunSummary>> {
  const { contract, server, since, until, cursor, limit } = filter;
  let query = db.selectFrom('runs').select(summaryColumns);
  if (contract !== undefined) query = query.where('contract_name', '=', contract);
  if (filter.contractLike !== undefined) {
    const names = await contractsNamedLike(db, filter.contractLike);
    if (names.length === 0) return { items: [], next: undefined };
    query = query.where('contract_name', 'in', names);
  }
  if (server !== undefined) query = query.where('server', '=', server);
  if (since !== undefined) query = query.where('validated_at', '>=', since);
  if (until !== undefined) query = query.where('validated_at', '<', until);
  if (cursor) {
    const [at = 0, id = 0] = readCursor(cursor, /^-?\d{1,15} \d{1,15}$/)
      .split(' ')
      .map(Number);
    query = query.where('validated_at', '<=', at).where((is) => is('validated_at', '<', at).or('id', '<', id));
  }
  const newest = query
    .orderBy('validated_at', 'desc')
    .orderBy('id', 'desc')
    .limit(limit + 1);
  const statuses: RunStatus[] = [...new Set(filter.statuses)];
  const queries = statuses.length > 0 ? statuses.map((status) => newest.where('status', '=', status)) : [newest];
  const rows = (await Promise.all(queries.map((one) => one.execute()))).flat();
  rows.sort((a, b) => b.validated_at - a.validated_at || b.id - a.id);
  return pageOf(rows, limit, summaryOf, (row) => `${row.validated_at} ${row.id}`);
}

export interface RunDetail extends RunSummary {
  run: Run;
}

/** `beforeParsing` sees the report as it is stored. */
export async function getRun(db: Db, id: number, beforeParsing?: (json: string) => void): Promise<RunDetail> {
  const row = await db
    .selectFrom('runs')
    .select(summaryColumns)
    .select('report')
    .where('id', '=', id)
    .executeTakeFirst();
  if (!row) throw new TrothError('run-not-found', `Validation result ${id} not found`);
  const { report, ...summary } = row;
  beforeParsing?.(report);
  return { ...summaryOf(summary), run: withoutDigests(JSON.parse(report)) };
}

// Stores runs, and with them what they do to incidents.

import type { Selectable } from 'kysely';
import { countResults } from '../checks/outcome.ts';
import type { Run } from '../checks/run.ts';
import type { Db } from '../store/open-store.ts';
import type { Tables } from '../store/tables.ts';
import { TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { type BeforeReading, findDrafts } from './drafts.ts';
import { lockContracts } from './incidents/incident-store.ts';
import { observe } from './incidents/observation.ts';
import { trackObservations } from './incidents/track-incidents.ts';
import { measuresOf } from './measures.ts';
import { noteNewestRuns } from './newest-runs.ts';
import type { RecordedRun } from './registry.ts';

const longestHeadline = 300;

/** A run, with the row that it is stored as. */
export type RunRow = Omit<Selectable<Tables['runs']>, 'id' | 'tenant_id' | 'is_draft'> & { run: Run };

function scopeOf({ product, filters, givenData }: Run): string | null {
  const conditions = Object.values(filters ?? {}).join(' and ');
  const parts = [
    product?.partition && `partition ${product.partition}`,
    givenData,
    conditions && `where ${conditions}`,
  ];
  return redact(parts.filter(Boolean).join(' ')).slice(0, longestHeadline) || null;
}

/** `stated` replaces what would be worked out from the run, for a poster who has said it. */
export function runRow(run: Run, stated: Partial<RunRow> = {}): RunRow {
  if (!run.dataContractId) throw new TrothError('request-invalid', 'A run needs a contract id to be recorded');
  const counts = countResults(run.checks);
  const firstWith = (result: string): string | undefined => {
    const check = run.checks.find((candidate) => candidate.result === result);
    return check && (check.reason || check.name);
  };
  const headline = firstWith('failed') ?? firstWith('error') ?? firstWith('warning');
  const errorMessage = firstWith('error');
  const holds = counts.error === 0 && (run.result === 'passed' || run.result === 'warning');
  return {
    run_key: run.runId,
    contract_name: run.dataContractId,
    contract_version: run.dataContractVersion ?? '',
    server: run.server,
    dataset_location: redact(run.datasets.map((dataset) => dataset.location).join(', ')),
    validated_at: Date.parse(run.timestampStart),
    status: counts.failed > 0 || run.result === 'failed' ? 'BREACH' : holds ? 'COMPLIANT' : 'ERROR',
    row_count: rowCountOf(run),
    duration_ms: Math.max(Date.parse(run.timestampEnd) - Date.parse(run.timestampStart), 0),
    checks: run.checks.length,
    failed_checks: counts.failed,
    warnings: counts.warning,
    headline: headline === undefined ? null : redact(headline).slice(0, longestHeadline),
    error_message: errorMessage === undefined ? null : redact(errorMessage),
    measures: JSON.stringify(measuresOf(run)),
    report: JSON.stringify(run),
    scope: scopeOf(run),
    run,
    ...stated,
  };
}

/** Other tools' reports have no `datasets`, but their checks say how many rows they saw. */
function rowCountOf(run: Run): number | null {
  const tables = new Map<string | null, number>();
  const note = (model: string | null, count: unknown): void => {
    if (Number.isSafeInteger(count)) tables.set(model, count as number);
  };
  for (const { model, rowCount } of run.datasets) note(model, rowCount);
  if (tables.size === 0) {
    for (const { model, type, diagnostics } of run.checks) {
      note(model, type === 'row_count' ? diagnostics?.value : diagnostics?.row_count);
    }
  }
  return tables.size === 0 ? null : [...tables.values()].reduce((sum, count) => sum + count);
}

/** Stores runs in one transaction, and answers for each in order. A run that is already stored keeps its id. */
export async function recordRuns(
  db: Db,
  rows: RunRow[],
  { now = Date.now(), beforeReading }: { now?: number; beforeReading?: BeforeReading | undefined } = {},
): Promise<RecordedRun[]> {
  const drafts = await findDrafts(
    db,
    rows.map(({ run }) => run),
    beforeReading,
  );
  return db.transaction().execute(async (locked) => {
    await lockContracts(
      locked,
      rows.map((row) => row.contract_name),
    );
    const stored = await locked
      .insertInto('runs')
      .values(rows.map(({ run, ...row }) => ({ ...row, is_draft: Number(drafts.has(run)) })))
      .onConflict((conflict) => conflict.doNothing())
      .returning(['id', 'run_key'])
      .execute();
    const newIds = new Map(stored.map(({ run_key, id }) => [run_key, id]));
    const recorded: RecordedRun[] = [];
    const counting: (RunRow & { id: number })[] = [];
    for (const row of rows) {
      const id = newIds.get(row.run_key);
      newIds.delete(row.run_key);
      const draft = drafts.has(row.run);
      recorded.push(id === undefined ? await storedEarlier(locked, row.run_key) : { id, draft });
      if (id !== undefined && !draft) counting.push({ ...row, id });
    }
    await noteNewestRuns(
      locked,
      counting.map(({ contract_name, server, validated_at, id }) => ({
        contract_name,
        server: server ?? '',
        validated_at,
        run_id: id,
      })),
    );
    const incidentIds = await trackObservations(
      locked,
      counting.map(({ run, id }) => observe(run, id, now)),
      now,
    );
    return recorded.map((each) => ({ ...each, incidentId: incidentIds.get(each.id) }));
  });
}

async function storedEarlier(db: Db, key: string): Promise<RecordedRun> {
  const { id, is_draft } = await db
    .selectFrom('runs')
    .select(['id', 'is_draft'])
    .where('run_key', '=', key)
    .executeTakeFirstOrThrow();
  return { id, draft: is_draft === 1 };
}

export async function recordRun(db: Db, run: Run, now = Date.now()): Promise<RecordedRun> {
  const [recorded] = await recordRuns(db, [runRow(run)], { now });
  return recorded as RecordedRun;
}

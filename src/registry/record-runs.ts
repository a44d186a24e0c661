import { countResults } from '../checks/outcome.ts';
import type { Run } from '../checks/run.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';
import { measuresOf } from './measures.ts';
import { noteNewestRuns, type RunRow } from './newest-runs.ts';
import { searchLine } from './search.ts';

const longestHeadline = 300;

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
    partialChecks: run.metadataOnly ? 0 : run.unselectedChecks > 0 ? run.checks.length : undefined,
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

/** Stores runs in one transaction and returns their ids in order. A run that is already stored keeps its id. */
export function recordRuns(db: Db, rows: RunRow[]): Promise<number[]> {
  return db.transaction().execute(async (transaction) => {
    const names = [...new Set(rows.map((row) => row.contract_name))].sort();
    await transaction
      .insertInto('contracts')
      .values(names.map((name) => ({ name, search_text: searchLine('NAME', name) })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const stored = await transaction
      .insertInto('runs')
      .values(rows.map(({ partialChecks: _, ...row }) => row))
      .onConflict((conflict) => conflict.doNothing())
      .returning(['id', 'run_key'])
      .execute();
    const ids = new Map(stored.map(({ run_key, id }) => [run_key, id]));
    await noteNewestRuns(transaction, rows, ids);
    const idOf = async ({ run_key }: RunRow): Promise<number> =>
      ids.get(run_key) ??
      (await transaction.selectFrom('runs').select('id').where('run_key', '=', run_key).executeTakeFirstOrThrow()).id;
    const ordered: number[] = [];
    for (const row of rows) ordered.push(await idOf(row));
    return ordered;
  });
}

export async function recordRun(db: Db, run: Run): Promise<number> {
  const [id] = await recordRuns(db, [runRow(run)]);
  return id as number;
}

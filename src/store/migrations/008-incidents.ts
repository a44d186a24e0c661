// Adds incidents, and opens one for whatever was failing. The JSON written here is frozen with this migration.

import { randomUUID } from 'node:crypto';
import { type ColumnDefinitionBuilder, type Kysely, sql } from 'kysely';
import type { Tables } from '../tables.ts';
import { type Migration, serialId, tenantTable } from './migration.ts';

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

export const incidents: Migration = async (db, kind) => {
  // The checks come last, so that SQLite reads the other columns without passing over them.
  await tenantTable(db, 'incidents')
    .$call(serialId(kind))
    .addColumn('uid', 'text', required)
    .addColumn('contract_name', 'text', required)
    .addColumn('server', 'text', required)
    .addColumn('major', 'integer')
    .addColumn('state', 'text', required)
    .addColumn('headline', 'text', required)
    .addColumn('failing_checks', 'integer', required)
    .addColumn('opened_at', 'bigint', required)
    .addColumn('failing_since', 'bigint', required)
    .addColumn('last_run_at', 'bigint', required)
    .addColumn('newest_run_holds', 'integer', required)
    .addColumn('run_id', 'bigint')
    .addColumn('reopenings', 'integer', required)
    .addColumn('resolved_at', 'bigint')
    .addColumn('resolution', 'text')
    .addColumn('resolution_note', 'text')
    .addColumn('acknowledged_at', 'bigint')
    .addColumn('acknowledged_by', 'text')
    .addColumn('assignee', 'text')
    .addColumn('muted_until', 'bigint')
    .addColumn('cause_id', 'bigint')
    .addColumn('is_announced', 'integer', required)
    .addColumn('last_alert_at', 'bigint')
    .addColumn('alert_due_at', 'bigint')
    .addColumn('alert_failures', 'integer', required)
    .addColumn('alert_claim', 'text')
    .addColumn('upstream', 'text', required)
    .addColumn('checks', 'text', required)
    .execute();
  await tenantTable(db, 'incident_events')
    .$call(serialId(kind))
    .addColumn('incident_id', 'bigint', required)
    .addColumn('at', 'bigint', required)
    .addColumn('kind', 'text', required)
    .addColumn('actor', 'text')
    .addColumn('text', 'text', required)
    .addColumn('run_id', 'bigint')
    .execute();
  const index = (name: string, table: string, columns: string[]) =>
    db.schema
      .createIndex(name)
      .on(table)
      .columns(['tenant_id', ...columns]);
  await index('incidents_by_id', 'incidents', ['id']).execute();
  await index('incidents_by_subject', 'incidents', ['contract_name', 'server', 'id']).execute();
  await index('incidents_by_status', 'incidents', ['resolved_at', 'contract_name']).execute();
  await index('incidents_by_alert_due', 'incidents', ['alert_due_at']).execute();
  await index('incident_events_by_incident', 'incident_events', ['incident_id', 'id']).execute();

  await db.schema
    .alterTable('runs')
    .addColumn('is_draft', 'integer', (column) => column.notNull().defaultTo(0))
    .execute();
  await db.schema.alterTable('runs').addColumn('scope', 'text').execute();

  await openIncidents(db, [...(await failingContracts(db)), ...(await failingProducts(db)), ...(await overdue(db))]);
  await db.schema.alterTable('contracts').dropColumn('missed_alert_at').execute();

  // A token named `local` published under the name that a monitor trusts. Only the API wrote to the audit log.
  await sql`update contract_versions set published_by = 'token:local'
    where published_by = 'local' and (tenant_id, name || '@' || version) in
      (select tenant_id, subject from audit_log where action = 'contract.publish' and actor = 'token:local')`.execute(
    db,
  );
};

type Db = Kysely<Tables>;

interface Subject {
  tenant_id: string;
  contract_name: string;
  server: string;
  major: number | null;
}

interface Failure {
  subject: Subject;
  check: { key: string; name: string; type: string; engine: string; model: string | null; field: string | null };
  scope: {
    location: string | null;
    filter?: string | undefined;
    partition?: string | undefined;
    state: 'breach' | 'error' | 'overdue';
    reason: string;
    since: number;
    lastAt: number;
    runId: number | null;
    version: string;
  };
}

interface StoredReport {
  checks: (Failure['check'] & { result: string; reason: string | null })[];
  datasets: { model: string; location: string }[];
  filters: Record<string, string> | null;
}

interface FailedRun {
  id: number | null;
  version: string;
  at: number;
  isBreach: boolean;
  reason: string | null;
  report: string | null;
}

const wholeRun = { key: 'run', name: 'The run holds', type: 'general', engine: 'troth', model: null, field: null };
const dayMs = 86_400_000;
const retiredAfterMs = 35 * dayMs;
/** Where a pipeline's rows were. */
const temporaryFolder = /[\\/]troth-\w{6}[\\/]/;

/** Null, which any pass of the same check covers, where it cannot be told. Empty for a server's own unopened data. */
function locationOf(
  subject: Subject,
  { type, model, reason }: Pick<StoredReport['checks'][number], 'type' | 'model' | 'reason'>,
  datasets: StoredReport['datasets'],
): string | null {
  if (subject.major !== null) return '';
  const read = datasets.find((dataset) => dataset.model === model)?.location;
  if (temporaryFolder.test(read ?? reason ?? '')) return null;
  if (type !== 'general') return read ?? null;
  return subject.server === '' ? null : '';
}

function failuresOf(subject: Subject, run: FailedRun, since: number, partition?: string): Failure[] {
  const { checks = [], datasets = [], filters }: Partial<StoredReport> = JSON.parse(run.report ?? '{}');
  const failing = checks.filter(({ result }) => result === 'failed' || result === 'error');
  const listed =
    failing.length > 0 ? failing : [{ ...wholeRun, result: run.isBreach ? 'failed' : 'error', reason: run.reason }];
  return listed.map(({ key, name, type, engine, model, field, result, reason }) => {
    const location = locationOf(subject, { type, model, reason }, datasets);
    const filter = filters?.[model ?? '']?.trim();
    const [state, text] = [result === 'failed' ? 'breach' : 'error', (reason ?? name).slice(0, 300)] as const;
    const { id: runId, version, at: lastAt } = run;
    return {
      subject,
      check: { key, name: name.slice(0, 300), type, engine, model, field },
      scope: { location, filter, partition, state, reason: text, since, lastAt, runId, version },
    };
  });
}

/** The newest run of each server in use, if it did not hold. */
async function failingContracts(db: Db): Promise<Failure[]> {
  const { rows } = await sql<Subject & Omit<FailedRun, 'isBreach'> & { status: string; newest: number }>`
    select n.tenant_id, n.contract_name, n.server, r.id, r.contract_version as version, r.validated_at as at, r.status,
      r.headline as reason, r.report,
      (select max(o.validated_at) from newest_runs o
        where o.tenant_id = n.tenant_id and o.contract_name = n.contract_name) as newest
    from newest_runs n join runs r on r.id = n.run_id
    where r.status <> 'COMPLIANT' and not exists (select 1 from product_runs p where p.tenant_id = r.tenant_id and p.id = r.run_key)
    order by r.id`.execute(db);
  const failures: Failure[] = [];
  for (const { tenant_id, contract_name, server, status, newest, ...run } of rows) {
    if (newest - run.at > (server === '' ? 0 : retiredAfterMs)) continue;
    const own = sql`from runs where tenant_id = ${tenant_id} and contract_name = ${contract_name}
      and coalesce(server, '') = ${server} and validated_at <= ${run.at}`;
    const streak = await sql<{ since: number }>`select min(validated_at) as since ${own} and status <> 'COMPLIANT'
      and validated_at >= coalesce((select max(validated_at) ${own} and status = 'COMPLIANT'), ${Number.MIN_SAFE_INTEGER})`.execute(
      db,
    );
    const subject = { tenant_id, contract_name, server, major: null };
    failures.push(...failuresOf(subject, { ...run, isBreach: status === 'BREACH' }, streak.rows[0]?.since ?? run.at));
  }
  return failures;
}

/** Each partition whose last attempt published nothing. */
async function failingProducts(db: Db): Promise<Failure[]> {
  type Row = Omit<FailedRun, 'isBreach'> & {
    tenant_id: string;
    product: string;
    status: string;
    partition_key: string | null;
  };
  const { rows } = await sql<Row>`
    select p.tenant_id, p.product, p.version, p.partition_key, p.status, p.started_at as at, p.reason, r.id, r.report
    from product_runs p left join runs r on r.tenant_id = p.tenant_id and r.run_key = p.id
    where p.status in ('failed', 'error') order by p.started_at`.execute(db);
  const byPartition = new Map<string, Failure[]>();
  for (const { tenant_id, product, partition_key, status, ...run } of rows) {
    const major = Number.parseInt(run.version, 10);
    const later = await sql`select 1 from product_runs
      where tenant_id = ${tenant_id} and product = ${product} and status = 'published' and started_at >= ${run.at}
        and version like ${`${major}.%`} and (partition_key is null or partition_key = ${partition_key ?? ''}
        ${partition_key === null ? sql`or partition_key is not null` : sql``}) limit 1`.execute(db);
    if (later.rows.length > 0) continue;
    const key = JSON.stringify([tenant_id, product, major, partition_key]);
    const since = byPartition.get(key)?.[0]?.scope.since ?? run.at;
    const subject = { tenant_id, contract_name: product, server: '', major };
    byPartition.set(
      key,
      failuresOf(subject, { ...run, isBreach: status === 'failed' }, since, partition_key ?? undefined),
    );
  }
  return [...byPartition.values()].flat();
}

/** Missed runs and stale products that have been announced. */
async function overdue(db: Db): Promise<Failure[]> {
  const now = Date.now();
  const { rows } = await sql<Subject & { since: number }>`
    select tenant_id, name as contract_name, '' as server, cast(null as integer) as major, missed_alert_at as since
      from contracts where missed_alert_at is not null
    union all select tenant_id, product, '', major, ${sql.lit(now)} from stale_products`.execute(db);
  return rows.map(({ since, ...subject }) => {
    const [key, name, reason] =
      subject.major === null
        ? ['missed_run', 'Runs arrive on time', 'A run is overdue']
        : ['stale', 'It publishes on time', `${subject.contract_name} is stale`];
    return {
      subject,
      check: { key, name, type: 'lateness', engine: 'troth', model: null, field: null },
      scope: { location: '', state: 'overdue', reason, since, lastAt: since, runId: null, version: '' },
    };
  });
}

function grouped(failures: Failure[], keyOf: (failure: Failure) => string): [Failure, ...Failure[]][] {
  const groups = new Map<string, [Failure, ...Failure[]]>();
  for (const failure of failures) {
    const group = groups.get(keyOf(failure));
    if (group) group.push(failure);
    else groups.set(keyOf(failure), [failure]);
  }
  return [...groups.values()];
}

/** Every failing run used to alert, so each incident counts as announced, and is owed reminders and a recovery. */
async function openIncidents(db: Db, failures: Failure[]): Promise<void> {
  const now = Date.now();
  const rank = ({ scope }: Failure): number => ['breach', 'error', 'overdue'].indexOf(scope.state);
  const subjectKey = ({ subject: s }: Failure): string =>
    JSON.stringify([s.tenant_id, s.contract_name, s.server, s.major]);
  for (const own of grouped(failures, subjectKey)) {
    const checks = grouped(own, ({ check }) => check.key).map((same) => ({
      ...same[0].check,
      scopes: same.map(({ scope }) => scope),
      failedRuns: same.length,
      alerted: same.every(({ scope }) => scope.state === 'error') ? 'error' : 'failure',
    }));
    const { subject, scope: worst } = own.reduce((a, b) => (rank(b) < rank(a) ? b : a));
    const { scope: last } = own.reduce((a, b) => (b.scope.lastAt > a.scope.lastAt ? b : a));
    const since = own.reduce((first, { scope }) => Math.min(first, scope.since), last.since);
    const { rows } = await sql<{ id: number }>`
      insert into incidents (tenant_id, uid, contract_name, server, major, state, headline, failing_checks, opened_at,
        failing_since, last_run_at, newest_run_holds, run_id, reopenings, is_announced, last_alert_at, alert_due_at,
        alert_failures, upstream, checks)
      values (${subject.tenant_id}, ${randomUUID()}, ${subject.contract_name}, ${subject.server}, ${subject.major},
        ${worst.state}, ${worst.reason}, ${checks.length}, ${since}, ${since}, ${last.lastAt}, 0, ${worst.runId}, 0, 1,
        ${now}, ${now + dayMs}, 0, '[]', ${JSON.stringify(checks)})
      returning id`.execute(db);
    await sql`insert into incident_events (tenant_id, incident_id, at, kind, text, run_id)
      values (${subject.tenant_id}, ${rows[0]?.id}, ${now}, 'opened', 'It was failing when Troth was upgraded', ${worst.runId})`.execute(
      db,
    );
  }
}

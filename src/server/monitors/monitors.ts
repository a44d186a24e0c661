// Monitors: published contracts that the server tests on a schedule.

import { Cron } from 'croner';
import type { Selectable } from 'kysely';
import { findConnection } from '../../connections/connections.ts';
import { assertSuits } from '../../connections/contract-server.ts';
import { chooseServer } from '../../contract/choose-server.ts';
import { parseDuration } from '../../contract/duration.ts';
import type { ProductContext } from '../../products/context.ts';
import { nextTick } from '../../products/cron.ts';
import { recordAudit } from '../../registry/access/audit.ts';
import type { BeforeReading } from '../../registry/drafts.ts';
import type { RunStatus } from '../../registry/registry.ts';
import { getVersion, readStored } from '../../registry/versions.ts';
import { requestJob } from '../../scheduler/requests.ts';
import type { Db } from '../../store/open-store.ts';
import type { Tables } from '../../store/tables.ts';
import { TrothError } from '../../support/errors.ts';
import { assertMayRun, reachOf } from './monitor-source.ts';

export type MonitorRow = Selectable<Tables['monitors']>;

export interface NewMonitor {
  contract: string;
  /** May be left out if the contract has only one. */
  server?: string | undefined;
  connection?: string | undefined;
  /** A cron expression of five fields. */
  schedule: string;
  timezone?: string | undefined;
  /** A length of time, such as `30min`. */
  timeout?: string | undefined;
  /** Takes the place of the monitor of this contract and server. */
  replace?: boolean | undefined;
}

export interface MonitorSummary {
  id: number;
  contract: string;
  server: string;
  connection: string | null;
  schedule: string;
  timezone: string;
  timeout_seconds: number;
  next_run_at: string;
  /** Set while a run is on its way. */
  activity: 'queued' | 'running' | null;
  last_run: { id: number; status: RunStatus; at: string; headline: string | null } | null;
}

const defaultTimeout = '30min';
const longestTimeoutSeconds = 86_400;

const invalid = (message: string, hint?: string): TrothError => new TrothError('monitor-invalid', message, { hint });

function checkSchedule(schedule: string, timezone: string): void {
  const hint = 'Write five fields, such as "*/15 * * * *" or "0 6 * * 1-5".';
  if (schedule.split(' ').length !== 5) throw invalid(`"${schedule}" is not a cron expression`, hint);
  let next: Date | null;
  try {
    next = new Cron(schedule).nextRun();
  } catch (error) {
    throw invalid(
      `"${schedule}" is not a cron expression: ${(error as Error).message.replace(/^CronPattern: |\.$/g, '')}`,
      hint,
    );
  }
  if (!next) throw invalid(`The schedule "${schedule}" never comes due`);
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw invalid(`"${timezone}" is not a time zone`, 'Write it like Europe/Oslo.');
  }
}

function timeoutSecondsOf(written: string): number {
  const seconds = parseDuration(written);
  if (seconds !== undefined && seconds >= 1 && seconds <= longestTimeoutSeconds) return Math.ceil(seconds);
  throw invalid(`The timeout "${written}" is not a length of time from 1s to 24h`);
}

/** Refuses now whatever would only fail at the first run, short of connecting. */
export async function addMonitor(
  context: ProductContext,
  request: NewMonitor,
  beforeReading?: BeforeReading,
): Promise<MonitorSummary> {
  const { db, actor } = context;
  const { contract: name, connection = null, timezone = 'UTC' } = request;
  const schedule = request.schedule.trim().replace(/\s+/g, ' ');
  checkSchedule(schedule, timezone);
  const published = await getVersion(db, name, undefined, beforeReading);
  const contract = readStored(published);
  if (request.server === undefined && contract.servers.length > 1) {
    throw invalid(
      `${name} has several servers`,
      `Choose one of ${contract.servers.map((each) => each.name).join(', ')}.`,
    );
  }
  const server = chooseServer(contract, request.server);
  if (!server) throw invalid(`${name} names no server, so there is nothing to test`);
  if (connection !== null) assertSuits(server, (await findConnection(context, connection)).type);

  const fields = { contract_name: name, server: server.name, connection, schedule, timezone, changed_by: actor };
  assertMayRun(server, fields, await reachOf(context, fields, published));
  const row = {
    ...fields,
    timeout_seconds: timeoutSecondsOf(request.timeout ?? defaultTimeout),
    changed_at: context.now().getTime(),
  };
  const label = `${name} on ${server.name}`;
  const stored = await db
    .insertInto('monitors')
    .values({ name: label, ...row })
    .onConflict((conflict) => {
      const byName = conflict.columns(['tenant_id', 'name']);
      return request.replace ? byName.doUpdateSet(row) : byName.doNothing();
    })
    .returning('id')
    .executeTakeFirst();
  if (!stored)
    throw new TrothError('monitor-exists', `${label} already has a monitor`, { hint: 'Add --replace to change it.' });
  await recordAudit(db, {
    actor,
    action: 'monitor.add',
    subject: `${label}: ${schedule}${connection ? ` through ${connection}` : ''}`,
  });
  return summaryById(context, stored.id);
}

const notFound = (id: number): TrothError => new TrothError('monitor-not-found', `There is no monitor ${id}`);

async function monitorById(db: Db, id: number): Promise<MonitorRow> {
  const row = await db.selectFrom('monitors').selectAll().where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(id);
  return row;
}

async function summaryById(context: ProductContext, id: number): Promise<MonitorSummary> {
  const [summary] = await listMonitors(context, { id });
  if (!summary) throw notFound(id);
  return summary;
}

/** By name. */
export async function listMonitors(
  { db, now }: Pick<ProductContext, 'db' | 'now'>,
  only: { id?: number; contract?: string | undefined } = {},
): Promise<MonitorSummary[]> {
  let query = db
    .selectFrom('monitors as m')
    .leftJoin('runs as r', 'r.id', 'm.last_run_id')
    .selectAll('m')
    .select(['r.id as run_id', 'r.status', 'r.validated_at', 'r.headline'])
    .orderBy('m.name');
  if (only.id !== undefined) query = query.where('m.id', '=', only.id);
  if (only.contract !== undefined) query = query.where('m.contract_name', '=', only.contract);
  const active = await db
    .selectFrom('run_queue')
    .select(['product', 'state'])
    .where('state', 'in', ['waiting', 'queued', 'running'])
    .where('kind', '=', 'monitor')
    .execute();
  const activities = new Map<string, MonitorSummary['activity']>();
  for (const { product, state } of active) {
    if (activities.get(product) !== 'running') activities.set(product, state === 'running' ? state : 'queued');
  }
  // Many monitors share a schedule, and working out a tick is slow.
  const ticks = new Map<string, number>();
  return (await query.execute()).map((row) => {
    const { id, server, connection, schedule, timezone, timeout_seconds, run_id, status, validated_at, headline } = row;
    const tick = ticks.get(schedule + timezone) ?? nextTick({ expression: schedule, timezone }, now().getTime());
    ticks.set(schedule + timezone, tick);
    const hasRun = run_id !== null && status !== null && validated_at !== null;
    return {
      ...{ id, contract: row.contract_name, server, connection, schedule, timezone, timeout_seconds },
      next_run_at: new Date(tick).toISOString(),
      activity: activities.get(row.name) ?? null,
      last_run: hasRun ? { id: run_id, status, at: new Date(validated_at).toISOString(), headline } : null,
    };
  });
}

/** Its incidents stay as they are. */
export async function removeMonitor({ db, actor }: ProductContext, id: number): Promise<void> {
  const { name } = await monitorById(db, id);
  await db.deleteFrom('monitors').where('id', '=', id).execute();
  await recordAudit(db, { actor, action: 'monitor.remove', subject: name });
}

/** Queues a run, unless one is queued already. */
export async function requestMonitorRun(context: ProductContext, id: number): Promise<MonitorSummary> {
  const { name } = await monitorById(context.db, id);
  await requestJob(context, 'monitor', name);
  await recordAudit(context.db, { actor: context.actor, action: 'monitor.run', subject: name });
  return summaryById(context, id);
}

// Hands each due alert to one sender, of however many runs and servers ask, and records what became of it.

import { shorten } from '../../report/wording.ts';
import type { Db } from '../../store/open-store.ts';
import { redact } from '../../support/secrets.ts';
import type { ClaimReply, ClaimRequest, DeliveryReport } from '../registry.ts';
import { type DueAlert, type DueRules, dueAlert, markSent, type Quiet } from './alert-rules.ts';
import { type FailingScope, incidentKey, type Subject, type Upstream } from './incident.ts';
import {
  changeIncident,
  incidentOf,
  readOpenIncidents,
  type StoredIncident,
  saveIncident,
  selectOfSubject,
  withContractLock,
} from './incident-store.ts';
import { reportOf } from './queries.ts';

interface HeldClaim {
  id: string;
  at: number;
  due: DueAlert;
}

/** Longer than all the tries of a channel. After it, the sender is taken to have died. */
const leaseMs = 120_000;
const firstRetryMs = 600_000;
const mostRetries = 8;
const causeRecheckMs = 3_600_000;
const scopesInAlert = 3;

const heldClaim = ({ alert_claim }: StoredIncident): HeldClaim | undefined =>
  JSON.parse(alert_claim ?? 'null') ?? undefined;

const partitionsOf = ({ checks }: StoredIncident): (string | undefined)[] =>
  checks.flatMap(({ scopes }) => scopes.filter(({ state }) => state !== 'warning').map(({ partition }) => partition));

/** A product above that fails publishes nothing. That makes this one late or short of an input, and breaks no rule. */
const isOwnFault = ({ state, code }: FailingScope): boolean =>
  state === 'breach' || (state === 'error' && code !== undefined && !/^(input-unavailable|table-missing)$/.test(code));

/** An upstream incident that people have been told of, and that accounts for every partition failing here. */
async function findCause(locked: Db, incident: StoredIncident): Promise<StoredIncident | undefined> {
  const upstream: Upstream[] = JSON.parse(incident.upstream);
  if (upstream.length === 0 || incident.state === 'warning') return undefined;
  if (incident.checks.some(({ scopes }) => scopes.some(isOwnFault))) return undefined;
  const candidates = await readOpenIncidents(
    locked,
    upstream.map(({ product }) => product),
  );
  return candidates
    .sort((a, b) => a.id - b.id)
    .find((cause) => {
      const isAbove = upstream.some(({ product, major }) => product === cause.contract_name && major === cause.major);
      if (!isAbove || !cause.is_announced || cause.state === 'warning') return false;
      const failing = new Set(partitionsOf(cause));
      if (failing.has(undefined)) return true;
      // A partition that failed long ago and was left does not explain what fails today.
      return partitionsOf(incident).every((key) => (key === undefined ? !cause.newest_run_holds : failing.has(key)));
    });
}

async function decide(locked: Db, incident: StoredIncident, rules: DueRules, now: number): Promise<DueAlert | Quiet> {
  const due = dueAlert(incident, rules, now);
  if ('reason' in due || due.kind === 'recovery') return due;
  const cause = incident.is_announced ? undefined : await findCause(locked, incident);
  const reason =
    cause && `follows from ${incidentKey(cause.id)} upstream, in ${cause.contract_name}: ${cause.headline}`;
  if (reason && cause.id !== incident.cause_id)
    incident.events.push({ at: now, kind: 'not_alerted', text: `It ${reason}` });
  incident.cause_id = cause?.id ?? null;
  return reason ? { reason, until: now + causeRecheckMs } : due;
}

/** The sender must then report its deliveries. If it does not, the alert is handed out again. */
export async function claimAlert(db: Db, request: ClaimRequest, now = Date.now()): Promise<ClaimReply> {
  const pending = (from: Db) =>
    selectOfSubject(from, request).where((where) =>
      where.or([where('resolved_at', 'is', null), where('is_announced', '=', 1), where('alert_claim', 'is not', null)]),
    );
  let reply: ClaimReply = { alert: null, reason: null };
  if (!(await pending(db).select('id').limit(1).executeTakeFirst())) return reply;

  return withContractLock(db, request.contract, async (locked) => {
    for (const incident of (await pending(locked).selectAll().orderBy('id').execute()).map(incidentOf)) {
      const held = heldClaim(incident);
      const isTaken = held && held.id !== request.claimId && now < held.at + leaseMs;
      const due = isTaken
        ? { reason: 'is being announced by another run', until: held.at + leaseMs }
        : await decide(locked, incident, request, now);
      if ('reason' in due) {
        if (!isTaken) incident.alert_claim = null;
        incident.alert_due_at = due.until;
        await saveIncident(locked, incident);
        reply = { alert: null, reason: `${incidentKey(incident.id)} ${due.reason}` };
        // Alerts go out in order, or an old incident's recovery could follow a new one's breach.
        if (isTaken) break;
        continue;
      }
      incident.alert_claim = JSON.stringify({ id: request.claimId, at: now, due } satisfies HeldClaim);
      incident.alert_due_at = now + leaseMs;
      await saveIncident(locked, incident);
      const first = due.news.map(([key]) => key);
      return {
        alert: { kind: due.kind, isReminder: due.isReminder },
        incident: reportOf(incident, scopesInAlert, first),
      };
    }
    return reply;
  });
}

/** An alert that reached any channel counts as sent. One that reached none is due again. */
export function reportDeliveries(db: Db, id: number, report: DeliveryReport, now = Date.now()): Promise<void> {
  return changeIncident(db, id, (incident) => {
    const held = heldClaim(incident);
    if (held?.id !== report.claimId) return;
    incident.alert_claim = null;
    const what = `The ${held.due.isReminder ? 'reminder' : `${held.due.kind} alert`}`;
    const sent = new Set(report.deliveries.filter(({ error }) => error === undefined).map(({ channel }) => channel));
    const faults = report.deliveries.flatMap(({ channel, error }) =>
      error === undefined ? [] : `${channel}: ${error}`,
    );
    const note = (kind: 'alerted' | 'not_alerted', text: string): void =>
      void incident.events.push({ at: now, kind, text: shorten(redact(text), 1000) });

    if (sent.size > 0) {
      markSent(incident, held.due, held.at);
      note(
        'alerted',
        `${what} was sent by ${[...sent].join(', ')}${faults.map((fault) => `. Not by ${fault}`).join('')}`,
      );
      incident.alert_failures = 0;
      incident.alert_due_at = held.due.kind === 'recovery' && incident.resolved_at !== null ? null : now;
      return;
    }
    if (incident.alert_failures === 0)
      note('not_alerted', `${what} reached nobody. ${faults.join('. ') || 'No channel is set'}`);
    const isRetried = faults.length > 0 && incident.alert_failures < mostRetries;
    incident.alert_due_at = isRetried ? now + firstRetryMs * 2 ** incident.alert_failures : null;
    incident.alert_failures++;
  });
}

/** What a server is to look at: reminders, ended mutes, recoveries that no run sent, and alerts that were lost. */
export async function subjectsDue(db: Db, now: number): Promise<Subject[]> {
  const rows = await db
    .selectFrom('incidents')
    .select(['contract_name as contract', 'server', 'major'])
    .where('alert_due_at', '<=', now)
    .orderBy('id')
    .execute();
  return [...new Map(rows.map((row) => [JSON.stringify(row), row])).values()];
}

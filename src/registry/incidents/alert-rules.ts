// Which alert an incident calls for, and what sending it changes. No I/O.

import type { Alert } from '../../notify/alert.ts';
import { counted } from '../../report/wording.ts';
import {
  type AlertLevel,
  alertLevels,
  type FailingCheck,
  flapWindowMs,
  type Incident,
  isFailing,
  stateOfCheck,
  worstFirst,
} from './incident.ts';
import { latenessType } from './observation.ts';

export interface DueRules {
  /** A check alerts once it has failed in this many runs. */
  afterFailures: number;
  /** Alerts even if nothing is new. */
  repeats: boolean;
}

export interface DueAlert {
  kind: Alert['kind'];
  isReminder: boolean;
  /** The checks that it is the first news of, with how bad each is. */
  news: [key: string, level: AlertLevel][];
}

/** Why no alert is due, and when that may change with no further run. */
export interface Quiet {
  reason: string;
  until: number | null;
}

export const reminderMs = 86_400_000;
const kindOfState = { breach: 'breach', error: 'error', overdue: 'missed', warning: 'warning' } as const;

export const isFlapping = ({ reopenings }: Pick<Incident, 'reopenings'>): boolean => reopenings >= 2;

const levelOfState = { breach: 'failure', overdue: 'failure', error: 'error', warning: 'warning' } as const;
const levelOf = (check: FailingCheck): AlertLevel => levelOfState[stateOfCheck(check)];

const isWorseThanTold = (check: FailingCheck): boolean =>
  check.alerted === undefined || alertLevels.indexOf(levelOf(check)) > alertLevels.indexOf(check.alerted);

function dueRecovery(incident: Incident, resolvedAt: number, now: number): DueAlert | Quiet {
  if (!incident.is_announced) return { reason: 'is resolved', until: null };
  // While the recovery is held back, people still take it to be failing, so the next failure needs no alert either.
  const steadyAt = isFlapping(incident) && incident.resolution === 'passed' ? resolvedAt + flapWindowMs : 0;
  if (now >= steadyAt) return { kind: 'recovery', isReminder: false, news: [] };
  return { reason: 'is flapping, so its recovery waits until it has held for 6 hours', until: steadyAt };
}

export function dueAlert(incident: Incident, { afterFailures, repeats }: DueRules, now: number): DueAlert | Quiet {
  const { resolved_at, muted_until, is_announced, last_alert_at, acknowledged_at } = incident;
  if (resolved_at !== null) return dueRecovery(incident, resolved_at, now);
  if (muted_until !== null && muted_until > now) {
    return { reason: `is muted until ${new Date(muted_until).toISOString()}`, until: muted_until };
  }
  const fresh = worstFirst(incident.checks).filter(
    (check) => isWorseThanTold(check) && (check.failedRuns >= afterFailures || check.type === latenessType),
  );
  const [worst] = fresh;
  if (worst) {
    const news = fresh.map((check): DueAlert['news'][number] => [check.key, levelOf(check)]);
    return { kind: kindOfState[stateOfCheck(worst)], isReminder: false, news };
  }
  if (!is_announced || last_alert_at === null) {
    return { reason: `alerts after ${counted(afterFailures, 'failure')} of a check`, until: null };
  }
  const again = { kind: kindOfState[incident.state], news: [] };
  if (repeats) return { ...again, isReminder: false };
  if (acknowledged_at !== null) return { reason: `was acknowledged by ${incident.acknowledged_by}`, until: null };
  if (now - last_alert_at >= reminderMs) return { ...again, isReminder: true };
  return { reason: `was announced at ${new Date(last_alert_at).toISOString()}`, until: last_alert_at + reminderMs };
}

/** The incident may have changed while the alert was on its way. This records only what the alert said. */
export function markSent(incident: Incident, { kind, news }: DueAlert, now: number): void {
  incident.last_alert_at = now;
  incident.is_announced = Number(kind !== 'recovery');
  const levels = new Map(news);
  for (const check of incident.checks) {
    check.alerted = kind === 'recovery' ? undefined : (levels.get(check.key) ?? check.alerted);
  }
  // Whoever acknowledged it had not seen these checks fail.
  if (news.length > 0 && incident.checks.some(isFailing) && (incident.acknowledged_at ?? now) < now) {
    incident.acknowledged_at = null;
    incident.acknowledged_by = null;
  }
}

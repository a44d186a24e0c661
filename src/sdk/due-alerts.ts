// Sends whatever alerts a subject's incidents call for. Runs and servers all alert through this.

import { randomUUID } from 'node:crypto';
import type { Run } from '../checks/run.ts';
import type { AlertPolicy, Contract } from '../contract/model.ts';
import type { Alert } from '../notify/alert.ts';
import type { IncidentReport } from '../notify/incident-view.ts';
import type { Delivery } from '../notify/notify.ts';
import type { Subject } from '../registry/incidents/incident.ts';
import type { AlertLedger } from '../registry/registry.ts';
import { akadStatus } from '../report/akad.ts';
import { withoutSamples } from '../report/samples.ts';
import { withoutDigests } from '../report/withheld-digests.ts';

export interface AlertRequest {
  subject: Subject;
  contract: Contract;
  policy: Required<AlertPolicy>;
  /** The run that has just been recorded, if one prompts this. */
  run?: Run | undefined;
  /** Leads the alert that tells of that run. */
  message?: string | undefined;
  send(alert: Alert): Promise<Delivery[]>;
}

/** An old incident's recovery, a new one's alert, and what other runs added while those were on their way. */
const mostAlertsAtOnce = 5;

function leadOf({
  contract,
  resolution,
  resolution_note,
  failing_since,
  state,
  headline,
}: IncidentReport): string | undefined {
  if (resolution === null) return state === 'overdue' ? headline : undefined;
  if (resolution !== 'passed') return `Resolved. ${resolution_note}`;
  return state === 'overdue'
    ? `${contract} is on time again.`
    : `The contract holds again. It did not at ${failing_since}.`;
}

/** Whether an alert of this kind is news of this run. */
function tellsOf(kind: Alert['kind'], run: Run): boolean {
  if (akadStatus(run) !== 'COMPLIANT') return kind === 'breach' || kind === 'error';
  return kind === 'recovery' || (kind === 'warning' && run.result === 'warning');
}

/** Gives the reason, if no alert was due. */
export async function sendDueAlerts(ledger: AlertLedger, request: AlertRequest): Promise<string | undefined> {
  const { subject, contract, policy, send } = request;
  let run = request.run;
  for (let count = 0; count < mostAlertsAtOnce; count++) {
    const claimId = randomUUID();
    const isFailing = run !== undefined && akadStatus(run) !== 'COMPLIANT';
    const repeats = policy.everyRun && (isFailing || (policy.onWarnings && run?.result === 'warning'));
    const claim = await ledger.claimAlert({ ...subject, claimId, afterFailures: policy.afterFailures, repeats });
    if (!claim.alert) return count === 0 ? (claim.reason ?? undefined) : undefined;

    const { incident, url } = claim;
    const own = run && tellsOf(claim.alert.kind, run) ? withoutDigests(withoutSamples(run)) : undefined;
    const message = (own && request.message) ?? leadOf(incident);
    const deliveries = await send({ ...claim.alert, contract, incident, run: own, message, url });
    await ledger.reportDeliveries(incident.id, { claimId, deliveries });
    if (deliveries.every(({ error }) => error !== undefined)) break;
    if (own) run = undefined;
  }
  return undefined;
}

// PagerDuty, through its Events API v2: one PagerDuty alert for each incident.

import { hash } from 'node:crypto';
import { shorten } from '../report/wording.ts';
import { rememberSecret } from '../support/secrets.ts';
import { type Alert, alertText, type Notifier } from './alert.ts';
import { postJson } from './post-json.ts';

/** The PagerDuty service that `pagerDutyNotifier` alerts. */
export interface PagerDutyTarget {
  /** The integration key of a service. */
  routingKey: string;
  /** For an account in the EU, `https://events.eu.pagerduty.com/v2/enqueue`. */
  url?: string | undefined;
}

export const pagerDutyUrl = 'https://events.pagerduty.com/v2/enqueue';
const longestSummary = 1024;
const severities = { breach: 'critical', error: 'error', missed: 'error', warning: 'warning' };

/** The same for every alert of an incident, so that a reminder pages nobody anew and a recovery finds what to resolve. */
function dedupKeyOf({ incident, contract, run }: Alert): string {
  return `troth-${incident?.uid ?? hash('sha256', JSON.stringify([contract.id, run?.server])).slice(0, 32)}`;
}

function eventOf(alert: Alert): Record<string, unknown> {
  const { kind, contract, incident, run, url } = alert;
  if (kind === 'recovery') return { event_action: 'resolve' };
  const { subject, facts, problems } = alertText(alert);
  return {
    event_action: 'trigger',
    payload: {
      summary: shorten([subject, problems[0]].filter(Boolean).join(' '), longestSummary),
      source: contract.id,
      // A PagerDuty alert keeps its latest severity, which a new warning must not lower.
      severity: severities[incident?.state === 'breach' ? 'breach' : kind],
      timestamp: incident?.failing_since ?? run?.timestampStart,
      component: incident?.server ?? run?.server ?? undefined,
      group: contract.owner?.team,
      class: kind,
      custom_details: { facts, problems },
    },
    client: 'Troth',
    ...(url && { client_url: url, links: [{ href: url, text: incident?.key ?? 'The run' }] }),
  };
}

/** Triggers on a failure, and resolves on its recovery. */
export function pagerDutyNotifier({ routingKey, url = pagerDutyUrl }: PagerDutyTarget): Notifier {
  rememberSecret(routingKey);
  return {
    channel: 'PagerDuty',
    async notify(alert) {
      await postJson(url, JSON.stringify({ routing_key: routingKey, dedup_key: dedupKeyOf(alert), ...eventOf(alert) }));
    },
  };
}

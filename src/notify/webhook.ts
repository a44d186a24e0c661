// Alerts to a webhook.

import { createHmac, randomUUID } from 'node:crypto';
import { toAkadResult, toAkadSummary } from '../report/akad.ts';
import { type Alert, ageOf, type Notifier } from './alert.ts';
import { postJson } from './post-json.ts';

/** Where `webhookNotifier` posts, and how it signs. */
export interface WebhookTarget {
  url: string;
  headers?: Record<string, string> | undefined;
  /** Signs each request as the Standard Webhooks specification describes. */
  secret?: string | undefined;
}

const events = {
  breach: 'DATA_CONTRACT_BREACH',
  error: 'DATA_CONTRACT_ERROR',
  warning: 'DATA_CONTRACT_WARNING',
  recovery: 'DATA_CONTRACT_RECOVERED',
  missed: 'DATA_CONTRACT_MISSED_RUN',
};

/** Akad's payload, with the incident and the run's id, server and page added. */
function payloadOf({
  kind,
  isReminder = false,
  contract,
  incident,
  run,
  message,
  url,
}: Alert): Record<string, unknown> {
  const summary = run && toAkadSummary(run);
  return {
    event: events[kind],
    contract_name: contract.id,
    contract_version: contract.version,
    dataset_location: run ? toAkadResult(run).dataset_location : '',
    validated_at: run?.timestampStart ?? new Date().toISOString(),
    overall_status: summary?.status ?? null,
    row_count: summary?.row_count ?? null,
    failed_clauses: summary?.failed_clauses ?? [],
    errored_clauses: summary?.errored_clauses ?? [],
    error_message: summary?.error_message ?? null,
    message: message ?? null,
    on_breach: contract.onBreach ?? 'fail',
    run_id: run?.runId ?? null,
    server: run?.server ?? incident?.server ?? null,
    reminder: isReminder,
    incident: incident ? { ...incident, age_seconds: Math.floor(ageOf(incident) / 1000) } : null,
    url: url ?? null,
  };
}

function sign(secret: string, content: string): string {
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  return `v1,${createHmac('sha256', key).update(content).digest('base64')}`;
}

/** Posts each alert as JSON. */
export function webhookNotifier({ url, headers, secret }: WebhookTarget): Notifier {
  return {
    channel: 'webhook',
    async notify(alert) {
      const body = JSON.stringify(payloadOf(alert));
      // The same on every retry, so that a receiver can drop repeats.
      const id = randomUUID();
      const timestamp = String(Math.floor(Date.now() / 1000));
      await postJson(url, body, {
        ...headers,
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        ...(secret && { 'webhook-signature': sign(secret, `${id}.${timestamp}.${body}`) }),
      });
    },
  };
}

// How a server alerts for a tenant: from its incidents, to the hosts that the operator allows.

import type { Run } from '../checks/run.ts';
import type { Settings } from '../config/settings.ts';
import type { AlertPolicy, Contract } from '../contract/model.ts';
import { contractFromDocument } from '../contract/read-contract.ts';
import { type Alert, type Delivery, sendAlert } from '../notify/notify.ts';
import { alertPolicy, defaultPolicy } from '../notify/policy.ts';
import type { Subject } from '../registry/incidents/incident.ts';
import { storeLedger } from '../registry/incidents/ledger.ts';
import { findVersion, readStored } from '../registry/versions.ts';
import { sendDueAlerts } from '../sdk/due-alerts.ts';
import { type Db, defaultTenant } from '../store/open-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import type { Services } from './context.ts';
import { incidentPage } from './dashboard/links.ts';
import { alertSettings } from './isolation/tenant-variables.ts';

const usualHosts =
  'hooks.slack.com,events.pagerduty.com,events.eu.pagerduty.com,*.api.powerplatform.com,*.logic.azure.com';

/** Leaves out each channel whose host the operator has not allowed, so that no tenant reaches the server's network. */
function withAllowedHosts(contract: Contract, variables: Settings, allowed: string[], refused: Delivery[]): Contract {
  const allows = (
    channel: string,
    written: string,
    hostOf = (url: string): string => new URL(url).hostname,
  ): boolean => {
    try {
      const host = hostOf(variables.expand(written)).toLowerCase();
      if (allowed.some((entry) => (entry.startsWith('*.') ? host.endsWith(entry.slice(1)) : entry === host)))
        return true;
      throw new TrothError('alert-host-refused', `${host} is not in TROTH_ALERT_HOSTS`);
    } catch (error) {
      refused.push({ channel, error: describeError(error) });
      return false;
    }
  };
  const { webhook, slack, teams, pagerduty, email } = contract.notifications;
  return {
    ...contract,
    notifications: {
      ...(webhook && allows('webhook', webhook.url) && { webhook }),
      ...(slack && allows('Slack', slack.webhookUrl) && { slack }),
      ...(teams && allows('Teams', teams.webhookUrl) && { teams }),
      ...(pagerduty && (pagerduty.url === undefined || allows('PagerDuty', pagerduty.url)) && { pagerduty }),
      ...(email && allows('email', email.smtpHost, String) && { email }),
    },
    consumers: contract.consumers.map(({ slackWebhook, ...consumer }) =>
      slackWebhook && allows('Slack', slackWebhook) ? { ...consumer, slackWebhook } : consumer,
    ),
  };
}

/** It logs each delivery and never throws. */
async function sendTenantAlert(
  services: Pick<Services, 'settings' | 'log'>,
  tenant: string,
  alert: Alert,
): Promise<Delivery[]> {
  const settings = alertSettings(services.settings, tenant);
  const hosts = (services.settings.get('TROTH_ALERT_HOSTS') ?? usualHosts).toLowerCase().split(/[\s,]+/);
  const deliveries: Delivery[] = [];
  const contract =
    tenant === defaultTenant ? alert.contract : withAllowedHosts(alert.contract, settings, hosts, deliveries);
  deliveries.push(...(await sendAlert({ ...alert, contract }, { settings })));
  const about = { tenant, contract: contract.id, kind: alert.kind };
  if (deliveries.length === 0) services.log('warn', 'an alert has no channel to go to', about);
  for (const delivery of deliveries) {
    services.log(delivery.error ? 'error' : 'info', delivery.error ? 'an alert failed' : 'sent an alert', {
      ...about,
      ...delivery,
    });
  }
  return deliveries;
}

/** A product's newest version of that major, or a contract's current one. One that was never published has only its name. */
async function contractFor(db: Db, { contract: name, major }: Subject): Promise<Contract> {
  const ofMajor = db
    .selectFrom('contract_versions')
    .select('version')
    .where('name', '=', name)
    .where('version', 'like', `${major}.%`);
  const version = major === null ? undefined : await ofMajor.orderBy('id', 'desc').limit(1).executeTakeFirst();
  const stored = await findVersion(db, name, version?.version);
  if (stored) return readStored(stored);
  const blank = { apiVersion: 'v3.1.0', kind: 'DataContract', id: name, version: '0', status: 'active' };
  return { ...contractFromDocument(blank, { location: `<${name}>` }), version: '' };
}

/** A mistake in a setting is logged, and holds back no alert. */
function tenantAlertPolicy(
  { settings, log }: Pick<Services, 'settings' | 'log'>,
  tenant: string,
  contract: Contract,
): Required<AlertPolicy> {
  try {
    return alertPolicy(contract, alertSettings(settings, tenant));
  } catch (error) {
    log('error', 'alerts follow their defaults', { tenant, error: describeError(error) });
    return defaultPolicy;
  }
}

export interface TenantAlertRequest {
  subject: Subject;
  /** The published one unless it is given. */
  contract?: Contract | undefined;
  run?: Run | undefined;
  message?: string | undefined;
  now?: (() => number) | undefined;
}

/** Sends what is due for a subject. It logs what goes wrong and never throws. */
export async function sendTenantAlerts(services: Services, tenant: string, request: TenantAlertRequest): Promise<void> {
  const db = services.store.tenant(tenant);
  const dashboard = services.dashboardUrl();
  const ledger = storeLedger(db, { now: request.now, pageOf: (id) => dashboard && dashboard + incidentPage(id) });
  try {
    const contract = request.contract ?? (await contractFor(db, request.subject));
    const policy = tenantAlertPolicy(services, tenant, contract);
    await sendDueAlerts(ledger, {
      ...request,
      contract,
      policy,
      send: (alert) => sendTenantAlert(services, tenant, alert),
    });
  } catch (error) {
    services.log('error', 'an alert failed', {
      tenant,
      contract: request.subject.contract,
      error: describeError(error),
    });
  }
}

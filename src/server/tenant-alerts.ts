import { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { type Alert, type Delivery, sendAlert } from '../notify/notify.ts';
import { defaultTenant } from '../store/open-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import type { Services } from './context.ts';
import { TenantVariables } from './isolation/tenant-variables.ts';

/** Adds the operator's channels, which a contract may use but not read: mail for all, the rest for `default`. */
function alertSettings(server: Settings, tenant: string): Settings {
  const own = new TenantVariables(server, tenant);
  const shared = tenant === defaultTenant ? /^TROTH_(SMTP|WEBHOOK|SLACK)_/ : /^TROTH_SMTP_/;
  return Object.assign(new Settings(), {
    get: (name: string) => own.get(name) ?? (shared.test(name) ? server.get(name) : undefined),
    require: (name: string) => own.require(name),
    expand: (text: string) => own.expand(text),
  });
}

/** Leaves out each channel whose host the operator has not allowed, so that no tenant reaches the server's network. */
function withAllowedHosts(contract: Contract, variables: Settings, allowed: string[], refused: Delivery[]): Contract {
  const allows = (
    channel: string,
    written: string,
    hostOf = (url: string): string => new URL(url).hostname,
  ): boolean => {
    try {
      const host = hostOf(variables.expand(written)).toLowerCase();
      if (allowed.includes(host)) return true;
      throw new TrothError('alert-host-refused', `${host} is not in TROTH_ALERT_HOSTS`);
    } catch (error) {
      refused.push({ channel, error: describeError(error) });
      return false;
    }
  };
  const { webhook, slack, email } = contract.notifications;
  return {
    ...contract,
    notifications: {
      ...(webhook && allows('webhook', webhook.url) && { webhook }),
      ...(slack && allows('Slack', slack.webhookUrl) && { slack }),
      ...(email && allows('email', email.smtpHost, String) && { email }),
    },
    consumers: contract.consumers.map(({ slackWebhook, ...consumer }) =>
      slackWebhook && allows('Slack', slackWebhook) ? { ...consumer, slackWebhook } : consumer,
    ),
  };
}

/** How the server sends any alert about a tenant's contract. It logs each delivery and never throws. */
export async function sendTenantAlert(
  services: Pick<Services, 'settings' | 'log'>,
  tenant: string,
  alert: Alert,
): Promise<Delivery[]> {
  const settings = alertSettings(services.settings, tenant);
  const hosts = (services.settings.get('TROTH_ALERT_HOSTS') ?? 'hooks.slack.com').toLowerCase().split(/[\s,]+/);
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

// Finds the alert channels that a contract and the settings name.

import type { Settings } from '../config/settings.ts';
import type { Contract, Notifications } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';
import { rememberSecret } from '../support/secrets.ts';
import type { Notifier } from './alert.ts';
import { emailNotifier, type MailServer, parseSmtpUrl } from './email.ts';
import { pagerDutyNotifier } from './pagerduty.ts';
import { slackNotifier } from './slack.ts';
import { teamsNotifier } from './teams.ts';
import { webhookNotifier } from './webhook.ts';

/** Settings are read when the alert is sent, so that an unset variable fails only its own channel. */
function deferred(channel: string, make: () => Notifier): Notifier {
  return { channel, notify: (alert) => make().notify(alert) };
}

function refuseVariable(name: string, instead: string): never {
  throw new TrothError('alert-fetched-contract', `A fetched contract may not read the variable ${name}`, {
    hint: `Set ${instead} where Troth runs`,
  });
}

/**
 * The channels that a contract names, then those of the settings. A fetched contract reads no variable, or its author
 * could have any secret sent to them; where it would need one, the settings' channel of that kind stands in.
 */
export function notifiersFor(contract: Contract, settings: Settings): Notifier[] {
  const { webhook, slack, teams, pagerduty, email } = contract.notifications;
  const { fetched } = contract.origin;
  const variableIn = (value: unknown): string | undefined => /\$\{(\w+)/.exec(JSON.stringify(value))?.[1];
  const expand = (text: string): string => {
    const value = fetched ? text : settings.expand(text);
    if (value !== text) rememberSecret(value);
    return value;
  };
  const ownChannel = (channel: string, written: unknown, instead: string, make: () => Notifier): Notifier[] => {
    const variable = fetched ? variableIn(written) : undefined;
    if (variable === undefined) return [deferred(channel, make)];
    return settings.get(instead) ? [] : [deferred(channel, () => refuseVariable(variable, instead))];
  };

  const notifiers: Notifier[] = [];
  const webhookUrl = settings.get('TROTH_WEBHOOK_URL');
  if (webhook) {
    const make = (): Notifier =>
      webhookNotifier({
        url: expand(webhook.url),
        headers: Object.fromEntries(Object.entries(webhook.headers).map(([name, value]) => [name, expand(value)])),
        secret: webhook.secret && expand(webhook.secret),
      });
    notifiers.push(...ownChannel('webhook', webhook, 'TROTH_WEBHOOK_URL', make));
  }
  if (
    webhookUrl &&
    webhookUrl !== webhook?.url &&
    variableIn(fetched ? '' : (webhook?.url ?? '')) !== 'TROTH_WEBHOOK_URL'
  ) {
    notifiers.push(webhookNotifier({ url: webhookUrl, secret: settings.get('TROTH_WEBHOOK_SECRET') }));
  }

  // Two consumers may share a channel, and it gets one message.
  const posted = new Map<string, void | Promise<void>>();
  const once = (address: string, make: (address: string) => Notifier): Notifier => ({
    notify(alert) {
      if (!posted.has(address)) posted.set(address, make(address).notify(alert));
      return posted.get(address);
    },
  });
  const addChats = (
    channel: string,
    setting: string,
    own: (string | undefined)[],
    make: (url: string) => Notifier,
  ): void => {
    for (const url of new Set(own)) {
      if (url) notifiers.push(...ownChannel(channel, url, setting, () => once(expand(url), make)));
    }
    const shared = settings.get(setting);
    if (shared) notifiers.push(deferred(channel, () => once(shared, make)));
  };
  const slackUrls = [slack?.webhookUrl, ...contract.consumers.map((consumer) => consumer.slackWebhook)];
  addChats('Slack', 'TROTH_SLACK_WEBHOOK_URL', slackUrls, slackNotifier);
  addChats('Teams', 'TROTH_TEAMS_WEBHOOK_URL', [teams?.webhookUrl], teamsNotifier);

  const pager = (key: string, url = settings.get('TROTH_PAGERDUTY_URL')): Notifier =>
    once(key, (routingKey) => pagerDutyNotifier({ routingKey, url }));
  if (pagerduty) {
    const make = (): Notifier => pager(expand(pagerduty.routingKey), pagerduty.url && expand(pagerduty.url));
    notifiers.push(...ownChannel('PagerDuty', pagerduty, 'TROTH_PAGERDUTY_ROUTING_KEY', make));
  }
  const routingKey = settings.get('TROTH_PAGERDUTY_ROUTING_KEY');
  if (routingKey) notifiers.push(deferred('PagerDuty', () => pager(routingKey)));

  const smtpUrl = settings.get('TROTH_SMTP_URL');
  const ownServer = (own: NonNullable<Notifications['email']>): MailServer => {
    const variable = own.smtpPasswordEnv ?? variableIn(own);
    if (fetched && variable) refuseVariable(variable, 'TROTH_SMTP_URL');
    return {
      host: fetched ? own.smtpHost : settings.expand(own.smtpHost),
      port: own.smtpPort,
      user: own.smtpUser && (fetched ? own.smtpUser : settings.expand(own.smtpUser)),
      password: own.smtpPasswordEnv && settings.require(own.smtpPasswordEnv),
    };
  };
  const mailThrough = (server: () => MailServer): Notifier =>
    deferred('email', () =>
      emailNotifier({
        ...server(),
        from: settings.get('TROTH_SMTP_FROM'),
        recipients: email?.recipients.map((address) => (fetched ? address : settings.expand(address))),
      }),
    );
  if (smtpUrl && (fetched || !email)) notifiers.push(mailThrough(() => parseSmtpUrl(smtpUrl)));
  else if (email) notifiers.push(mailThrough(() => ownServer(email)));
  return notifiers;
}

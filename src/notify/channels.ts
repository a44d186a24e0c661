import type { Settings } from '../config/settings.ts';
import type { Contract, Notifications } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';
import { rememberSecret } from '../support/secrets.ts';
import type { Notifier } from './alert.ts';
import { emailNotifier, type MailServer, parseSmtpUrl } from './email.ts';
import { slackNotifier } from './slack.ts';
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
  const { webhook, slack, email } = contract.notifications;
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
  const posted = new Set<string>();
  const slackOnce = (url: string): Notifier => {
    if (posted.has(url)) return { notify: () => {} };
    posted.add(url);
    return slackNotifier(url);
  };
  for (const url of new Set([slack?.webhookUrl, ...contract.consumers.map((consumer) => consumer.slackWebhook)])) {
    if (url) notifiers.push(...ownChannel('Slack', url, 'TROTH_SLACK_WEBHOOK_URL', () => slackOnce(expand(url))));
  }
  const slackUrl = settings.get('TROTH_SLACK_WEBHOOK_URL');
  if (slackUrl) notifiers.push(deferred('Slack', () => slackOnce(slackUrl)));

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

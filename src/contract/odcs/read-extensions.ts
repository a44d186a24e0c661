// Reads Troth's custom properties.

import * as z from 'zod/mini';
import { closest } from '../../support/suggest.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { durationHint, parseDuration } from '../duration.ts';
import { stated } from '../fields.ts';
import type { ContractBody, Findings } from '../findings.ts';
import type { Notifications } from '../model.ts';
import type { CustomProperty } from './common-schema.ts';
import { type Extension, type ExtensionValue, extensionSchemas, sharedExtensions } from './extension-schema.ts';

export type CustomProperties = YamlNode<CustomProperty[] | null | undefined>;

const fold = (property: string): string => property.toLowerCase().replaceAll('_', '');

/**
 * The value of one of Troth's custom properties, if it is there and fits its schema. Where another tool may use
 * the same name, a value of another shape is passed over with a warning.
 */
export function readExtension<Name extends Extension>(
  list: CustomProperties,
  property: Name,
  findings: Findings,
): YamlNode<ExtensionValue<Name>> | undefined {
  const schema: z.ZodMiniType = extensionSchemas[property];
  const shared = sharedExtensions.includes(property);
  const entry = list.items().findLast(({ value }) => fold(value.property) === fold(property));
  if (!entry) {
    const near = list.items().find(({ value }) => closest(value.property, [property]));
    if (near && (!shared || schema.safeParse(near.value.value).success)) {
      const message = `Unknown custom property "${near.value.property}"`;
      findings[shared ? 'flaw' : 'error'](
        'misspelt-key',
        message,
        near.get('property').place,
        `Did you mean "${property}"?`,
      );
    }
    return undefined;
  }
  const { problems } = findProblems(entry, z.object({ value: schema }), { looseTypes: 'accept' });
  for (const { code, message, place, hint } of problems) {
    const isTolerated = code === 'unknown-key' || (shared && code !== 'misspelt-key');
    findings[isTolerated ? 'warn' : 'error'](code, message.replace(/\bvalue\b/, property), place, hint);
  }
  return problems.every(({ code }) => code === 'unknown-key')
    ? (entry.get('value') as YamlNode<ExtensionValue<Name>>)
    : undefined;
}

export function toNotifications(written: ExtensionValue<'notifications'>): Notifications {
  const { webhook, slack, teams, pagerduty, policy, email } = written;
  return stated({
    webhook: webhook && { url: webhook.url, headers: webhook.headers ?? {}, ...stated({ secret: webhook.secret }) },
    slack: slack && { webhookUrl: slack.webhookUrl },
    teams: teams && { webhookUrl: teams.webhookUrl },
    pagerduty: pagerduty && { routingKey: pagerduty.routingKey, ...stated({ url: pagerduty.url }) },
    policy:
      policy &&
      stated({ afterFailures: policy.afterFailures, onWarnings: policy.onWarnings, everyRun: policy.everyRun }),
    email: email && {
      smtpHost: email.smtpHost,
      smtpPort: email.smtpPort ?? 587,
      recipients: email.recipients ?? [],
      ...stated({ smtpUser: email.smtpUser, smtpPasswordEnv: email.smtpPasswordEnv }),
    },
  });
}

export function readContractExtensions(
  list: CustomProperties,
  findings: Findings,
): Pick<ContractBody, 'onBreach' | 'consumers' | 'notifications' | 'expectedRunSeconds'> {
  const interval = readExtension(list, 'expectedRunInterval', findings);
  const expectedRunSeconds = interval && parseDuration(interval.value);
  if (interval && !expectedRunSeconds) {
    findings.flaw('invalid-duration', `"${interval.value}" is not a length of time`, interval.place, durationHint);
  }
  const consumers = readExtension(list, 'consumers', findings)?.value ?? [];
  const notifications = readExtension(list, 'notifications', findings);
  return {
    consumers: consumers.map(({ name, type, url, team, email, slackWebhook, dependsOn, through }) => ({
      ...stated({ name, type, url, team, email, slackWebhook, through }),
      dependsOn: dependsOn ?? [],
    })),
    notifications: toNotifications(notifications?.value ?? {}),
    ...stated({
      onBreach: readExtension(list, 'onBreach', findings)?.value,
      expectedRunSeconds,
    }),
  };
}

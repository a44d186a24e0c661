// The values of Troth's custom properties.

import * as z from 'zod/mini';
import { flag, integer, mappingOf, name, section, text, texts } from '../fields.ts';

const consumers = z.array(
  z.strictObject({
    name: text,
    type: text,
    url: text,
    team: text,
    email: text,
    slackWebhook: text,
    dependsOn: texts,
    through: mappingOf(z.array(z.string())),
  }),
);
const notifications = z.strictObject({
  webhook: section({ url: name, headers: mappingOf(z.string()), secret: text }),
  slack: section({ webhookUrl: name }),
  teams: section({ webhookUrl: name }),
  pagerduty: section({ routingKey: name, url: text }),
  policy: section({ afterFailures: z.nullish(z.int().check(z.gte(1))), onWarnings: flag, everyRun: flag }),
  email: section({ smtpHost: name, smtpPort: integer, smtpUser: text, smtpPasswordEnv: text, recipients: texts }),
});

const digits = z.int().check(z.gte(0));

export const extensionSchemas = {
  onBreach: z.enum(['warn', 'fail']),
  expectedRunInterval: z.string(),
  noExtraColumns: z.literal([true, false, 'warn']),
  consumers,
  notifications,
  matching: z.enum(['standard', 'dataframe']),
  precision: digits,
  scale: digits,
};
export type Extension = keyof typeof extensionSchemas;
export type ExtensionValue<Name extends Extension> = z.output<(typeof extensionSchemas)[Name]>;

/** Other tools may use these names too. */
export const sharedExtensions: Extension[] = ['consumers', 'notifications', 'matching', 'precision', 'scale'];

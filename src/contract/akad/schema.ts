// The keys of Akad's format.

import * as z from 'zod/mini';
import {
  count,
  exactNumber,
  flag,
  integer,
  listOf,
  mappingOf,
  name,
  scalars,
  section,
  text,
  texts,
} from '../fields.ts';

const apiVersion = z.optional(z.literal('datacontract/v1'));
const limit = z.nullish(exactNumber);

export const akadTypes = ['string', 'integer', 'float', 'boolean', 'date', 'timestamp', 'decimal'] as const;

const columns = section({
  enforce_no_extra_columns: flag,
  columns: z.array(
    z.strictObject({ name, type: z.enum(akadTypes), nullable: flag, description: text, allowed_values: scalars }),
  ),
});

export const akadSchema = z.strictObject({
  apiVersion,
  api_version: apiVersion,
  kind: z.literal('DataContract'),
  metadata: z.strictObject({
    name,
    version: name,
    description: text,
    owner: z.strictObject({ team: z.string(), email: z.string() }),
    tags: texts,
  }),
  dataset: z.strictObject({
    format: z.enum(['parquet', 'sql', 'csv', 'json', 'delta']),
    location: text,
    connection_string: text,
    table_name: text,
    partition_column: text,
    catalog_uri: text,
    catalog_type: text,
    namespace: text,
  }),
  on_breach: z.nullish(z.enum(['warn', 'fail'])),
  consumers: listOf(z.strictObject({ team: z.string(), email: z.string(), slack_webhook: text, depends_on: texts })),
  schema: columns,
  schema_: columns,
  freshness: section({ max_age_hours: z.number(), check_column: text }),
  volume: section({ min_rows: count, max_rows: count }),
  quality: listOf(
    z.strictObject({
      column: name,
      max_null_percentage: limit,
      max_duplicate_percentage: limit,
      min_value: limit,
      max_value: limit,
    }),
  ),
  business_rules: listOf(z.strictObject({ name, expression: z.string(), description: text })),
  notifications: section({
    webhook: section({ url: name, headers: mappingOf(z.string()), secret: text }),
    slack: section({ webhook_url: name }),
    teams: section({ webhook_url: name }),
    pagerduty: section({ routing_key: name, url: text }),
    policy: section({ after_failures: z.nullish(z.int().check(z.gte(1))), on_warnings: flag, every_run: flag }),
    email: section({
      smtp_host: name,
      smtp_port: integer,
      smtp_user: text,
      smtp_password_env: text,
      recipients: texts,
    }),
  }),
});
export type AkadDocument = z.output<typeof akadSchema>;

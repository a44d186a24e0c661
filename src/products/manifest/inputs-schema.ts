// The keys of `inputs.yaml`.

import * as z from 'zod';
import { fileKeys } from '../../connections/source-keys.ts';
import { restResourceSchema, restSourceSchema } from '../../ingest/source-config.ts';
import {
  columnType,
  description,
  duration,
  header,
  innerPath,
  listOf,
  optionalText,
  productName,
  severity,
  text,
} from './fields.ts';

export const strategies = ['full_refresh', 'incremental', 'snapshot_diff', 'api_poll', 'cdc'] as const;
/** Akili's other strategies. They parse, so that validation can refuse them by name. */
export const absentStrategies = ['file_watch', 'stream', 'event'] as const;

/** The keys of every type of connection. Which ones apply is known once the connection is. */
function ingestionConfigSchema() {
  const { name: _name, contract: _contract, ...rest } = restResourceSchema().shape;
  const { rate_limit_rps, max_attempts } = restSourceSchema().shape;
  const name = optionalText();
  return z.strictObject({
    cursor_field: name,
    primary_key: z.union([text(), z.array(text()).min(1)]).optional(),
    ...rest,
    rate_limit_rps,
    max_attempts,
    ...fileKeys(),
    contract: innerPath().optional(),
    path: innerPath().optional(),
    on_rewrite: z.enum(['fail', 'append']).optional(),
    table: name,
    schema: name,
    topic: name,
  });
}

export const inputsSchema = () => {
  const name = text();
  const waiting = { timeout: duration().optional(), fallback: z.enum(['fail', 'skip', 'use_cached']).optional() };
  const common = { description: description(), optional: z.boolean().default(false), ...waiting };
  const fitness = <Type extends string, Keys extends z.ZodRawShape>(type: Type, keys: Keys) =>
    z.strictObject({ type: z.literal(type), severity: severity(), ...keys });
  return z.strictObject({
    ...header('Inputs'),
    defaults: z.strictObject(waiting).optional(),
    inputs: listOf(() =>
      z.discriminatedUnion('type', [
        z.strictObject({
          id: productName(),
          type: z.literal('data_product'),
          ...common,
          version: name.default('latest'),
          partition_mapping: z.enum(['all', 'same_day', 'same_period', 'previous_period']).default('all'),
          on_change: z
            .enum(['rebuild', 'keep'])
            .optional()
            .describe('Whether a published partition is rebuilt when the rows that it read change'),
          semantic_contract: z.strictObject({ intents: listOf(text), tier_refs: listOf(text) }).optional(),
        }),
        z.strictObject({
          id: z.string().regex(/^[a-z0-9][a-z0-9_-]{0,62}$/, 'use lower-case letters, digits, hyphens and underscores'),
          type: z.literal('connector'),
          ...common,
          connector_ref: name.optional(),
          connection: z
            .discriminatedUnion('type', [
              z.strictObject({
                type: z.literal('file'),
                path: innerPath().regex(
                  /\.(csv|tsv|txt|json|jsonl|ndjson)$/i,
                  'name a CSV or JSON file; other formats need a connection',
                ),
              }),
              z.strictObject({ type: z.literal('http'), base_url: name }),
              z.strictObject({ type: z.literal('pipeline'), name }),
            ])
            .optional()
            .describe('In place of connector_ref, for a source that needs no credentials'),
          ingestion_strategy: z.enum([...strategies, ...absentStrategies]).default('full_refresh'),
          ingestion_config: z.lazy(ingestionConfigSchema).default({}),
          columns: z.array(z.strictObject({ name, type: columnType(), description: description() })).optional(),
          fitness: listOf(() =>
            z.discriminatedUnion('type', [
              fitness('row_count_min', { threshold: z.int().min(0) }),
              fitness('schema_match', {}),
              fitness('null_ratio_max', { column: name, threshold: z.number().min(0).max(1) }),
              fitness('freshness', { column: name, max_age: duration() }),
            ]),
          ),
        }),
      ]),
    ),
  });
};

export type InputsManifest = z.output<ReturnType<typeof inputsSchema>>;
export type Input = InputsManifest['inputs'][number];
export type ProductInput = Extract<Input, { type: 'data_product' }>;
export type ConnectorInput = Extract<Input, { type: 'connector' }>;

/** What SQL calls an input or a product. */
export function tableName(id: string): string {
  return id.replaceAll('-', '_');
}

export function inputKey({ ingestion_config }: ConnectorInput): string[] {
  return [ingestion_config.primary_key ?? ingestion_config.load_hints?.primary_key ?? []].flat();
}

/** The second table of a `snapshot_diff` input. */
export function changesTable(id: string): string {
  return `${tableName(id)}__changes`;
}

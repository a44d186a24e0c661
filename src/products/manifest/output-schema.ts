// The keys of `output.yaml`.

import * as z from 'zod';
import { columnType, description, header, listOf, optionalText, scalar, text } from './fields.ts';

export const granularities = ['hour', 'day', 'month', 'year'] as const;
export type Granularity = (typeof granularities)[number];

const snakeCase = () => z.string().regex(/^[a-z_][a-z0-9_]{0,127}$/, 'use snake_case');

export const outputSchema = () =>
  z.strictObject({
    ...header('Output'),
    schema: z
      .array(
        z.strictObject({
          name: snakeCase(),
          type: columnType(),
          primary_key: z.boolean().default(false),
          nullable: z.boolean().optional(),
          role: z.enum(['identity', 'attribute', 'measure', 'event_key']).default('attribute'),
          references: z
            .string()
            .regex(/^[a-z0-9-]+\.\w+$/, 'write PRODUCT.COLUMN')
            .optional()
            .describe("The upstream identity that an event_key points to. The default is an input's of the same name"),
          description: description(),
          deprecated: z.boolean().default(false),
          deprecated_message: z.string().optional(),
          classification: optionalText(),
        }),
      )
      .min(1),
    format: z.literal('parquet').optional(),
    partitioning: z
      .array(
        z.strictObject({
          field: text(),
          granularity: z.enum(granularities).default('day'),
          on_absent: z
            .enum(['empty', 'keep'])
            .optional()
            .describe(
              'For logic that builds every partition at once: what becomes of one that it no longer has rows for. The default is empty',
            ),
        }),
      )
      .max(1, 'a product is partitioned by one date or timestamp column')
      .default([]),
    semantic_intents: listOf(() =>
      z.strictObject({
        name: snakeCase(),
        column: text(),
        description: description(),
        tiers: z.record(z.string(), z.array(scalar()).min(1)),
      }),
    ),
  });

export type OutputManifest = z.output<ReturnType<typeof outputSchema>>;
export type OutputColumn = OutputManifest['schema'][number];

export function isRequired(column: OutputColumn): boolean {
  return column.primary_key || column.nullable === false;
}

// The keys of `quality.yaml`.

import * as z from 'zod';
import {
  columnType,
  description,
  duration,
  header,
  innerPath,
  listOf,
  productName,
  scalar,
  severity,
  text,
} from './fields.ts';

export const qualitySchema = () => {
  const name = text();
  const common = { name, description: description(), severity: severity() };
  const check = <Type extends string, Config extends z.ZodRawShape>(type: Type, config: Config) =>
    z.strictObject({ ...common, type: z.literal(type), config: z.strictObject(config) });
  const share = z.number().min(0).max(1, 'give a share from 0 to 1').default(1);
  const bound = z.union([z.number(), z.string()]).optional();
  const count = z.int().min(0).optional();
  const rows = () =>
    z
      .union([innerPath(), z.array(z.record(z.string(), z.unknown()))])
      .describe('A CSV or JSON file in tests/fixtures/, or the rows themselves');
  return z.strictObject({
    ...header('Quality'),
    checks: listOf(() =>
      z.discriminatedUnion('type', [
        check('completeness', { column: name, threshold: share }),
        check('freshness', { column: name, max_age: duration() }),
        check('volume', { min_rows: count, max_rows: count }),
        check('uniqueness', { columns: z.array(name).min(1) }),
        check('range', { column: name, min: bound, max: bound }),
        check('accepted_values', { column: name, values: z.array(scalar()).min(1) }),
        check('referential', { column: name, reference_product: productName(), reference_column: name }),
        check('custom_expression', { expression: name, threshold: share }),
        check('regex', { column: name, pattern: name }),
        z.strictObject({ ...common, type: z.literal('custom_sql'), sql: name, expect: name }),
        z.strictObject({ ...common, type: z.literal('custom_python'), entrypoint: innerPath() }),
      ]),
    ),
    fixtures: listOf(() =>
      z.strictObject({
        name,
        partition: z.union([z.string(), z.int()]).optional(),
        inputs: z.record(z.string(), rows()),
        expected: rows(),
      }),
    ),
    contract_tests: listOf(() =>
      z.strictObject({
        name,
        producer: name,
        columns: z
          .array(z.strictObject({ name, type: columnType().optional(), nullable: z.boolean().optional() }))
          .min(1),
        primary_key: z.array(name).min(1).optional(),
      }),
    ),
  });
};

export type QualityManifest = z.output<ReturnType<typeof qualitySchema>>;
export type QualityCheck = QualityManifest['checks'][number];
export type Fixture = QualityManifest['fixtures'][number];
export type ContractTest = QualityManifest['contract_tests'][number];

// The keys of ODCS quality rules, and of Troth's own.

import * as z from 'zod/mini';
import { name, number, numberOrText, scalar, scalars, section, text, texts } from '../fields.ts';
import { authoritativeDefinitions, customProperties, stableId } from './common-schema.ts';

/** A number is text when a double would round it. */
const limitText = /^([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|\$\{[A-Za-z_]\w*(:[^}]*)?\})$/;
const numberOrVariable = z.union([
  z.number(),
  z.string().check(z.regex(limitText, 'must be a number or one variable')),
]);
const limit = z.nullish(numberOrVariable);
const range = z.nullish(z.array(numberOrVariable).check(z.length(2)));

export const operators = {
  mustBe: z.optional(scalar),
  mustNotBe: z.optional(scalar),
  mustBeGreaterThan: limit,
  mustBeGreaterOrEqualTo: limit,
  mustBeLessThan: limit,
  mustBeLessOrEqualTo: limit,
  mustBeBetween: range,
  mustNotBeBetween: range,
};

const measuring = {
  arguments: section({ validValues: scalars, missingValues: scalars, pattern: text, properties: texts }),
  unit: text,
  ...operators,
};

const share = z.number().check(z.gte(0));
const oneOrMore = z.nullish(z.union([name, z.array(name).check(z.minLength(1))]));

export const metrics = ['nullValues', 'missingValues', 'invalidValues', 'duplicateValues', 'rowCount'] as const;

/** The `implementation` of a rule with `engine: troth`. */
export const trothImplementation = z.strictObject({
  expression: text,
  predicate: text,
  statistic: z.nullish(z.enum(['min', 'max', 'mean', 'sum', 'stddev', 'median', 'percentile', 'distinctCount'])),
  percentile: z.nullish(z.number().check(z.gte(0), z.lte(100))),
  share: scalars,
  outside: z.nullish(z.array(z.union([z.number(), z.string()])).check(z.length(2))),
  varies: z.nullish(z.literal(true)),
  increasesWith: z.nullish(name),
  gaps: z.nullish(z.enum(['hour', 'day', 'week', 'month'])),
  drift: z.nullish(z.union([z.literal('history'), z.array(share), z.record(z.string(), share)])),
  bins: z.nullish(z.array(z.number()).check(z.minLength(1), z.maxLength(1000))),
  since: z.nullish(z.string().check(z.regex(/^\d{4}-\d\d-\d\d$/, 'must be a date, such as 2026-03-01'))),
  columns: z.nullish(z.union([z.int().check(z.gte(0)), z.array(name)])),
  match: z.nullish(z.enum(['all', 'only', 'ordered', 'none'])),
  references: oneOrMore,
  server: z.nullish(name),
  reconcile: z.nullish(name),
  by: z.nullish(z.enum(['rows', 'sums', 'rowCount'])),
  table: z.nullish(name),
  key: oneOrMore,
  metric: z.nullish(z.enum([...metrics, 'surplusRows'])),
  freshness: numberOrText,
  retention: numberOrText,
  anomaly: z.nullish(z.enum(['rowCount', 'nullRate', 'mean'])),
  sensitivity: number,
  column: text,
  where: text,
  groupBy: oneOrMore,
  warn: section(operators),
  ...measuring,
});
export type TrothImplementation = z.output<typeof trothImplementation>;

export const qualityShape = {
  id: stableId,
  name: text,
  description: text,
  type: z.nullish(z.enum(['text', 'library', 'sql', 'custom'])),
  metric: z.nullish(z.enum(metrics)),
  /** ODCS 3.0 names the metric here, and lists `validValues` beside it. */
  rule: text,
  validValues: scalars,
  query: text,
  engine: text,
  implementation: z.nullish(z.union([z.string(), z.record(z.string(), z.unknown())])),
  ...measuring,
  dimension: z.nullish(
    z.enum(['accuracy', 'completeness', 'conformity', 'consistency', 'coverage', 'timeliness', 'uniqueness']),
  ),
  severity: text,
  method: text,
  businessImpact: text,
  schedule: text,
  scheduler: text,
  tags: texts,
  authoritativeDefinitions,
  customProperties,
};

export const qualityRule = z.strictObject(qualityShape);
export type QualityRule = Omit<z.output<typeof qualityRule>, 'dimension'> & { dimension?: string | null | undefined };

// The forms in which a run can be posted.

import { z } from '@hono/zod-openapi';
import { newCheck, newRun, resultOf } from '../../checks/outcome.ts';
import type { Check, CheckResult, Run } from '../../checks/run.ts';
import { longestName } from '../../registry/publish.ts';
import { runStatuses } from '../../store/registry-tables.ts';
import { redact } from '../../support/secrets.ts';
import { assertModestJson } from '../request-body.ts';
import { instant, name } from './shapes.ts';

const optional = <Schema extends z.ZodType>(schema: Schema) => schema.nullable().default(null);
const text = optional(z.string());
const count = optional(z.number().int().nonnegative());
const version = z.string().max(longestName);

const mostChecks = 50_000;

/** The length is tested first, or a long list of wrong items would have each one's faults described. */
const checkList = <Schema extends z.ZodType>(check: Schema) =>
  z.preprocess((list, context) => {
    if (Array.isArray(list) && list.length > mostChecks)
      context.addIssue(`A run may have at most ${mostChecks} checks`);
    return list;
  }, z.array(check));

export const clause = z.object({
  clause_type: z.string(),
  clause_target: text,
  status: z.enum(['PASS', 'FAIL', 'SKIPPED', 'ERROR']),
  expected: z.coerce.string().default(''),
  observed: z.coerce.string().default(''),
  message: z.string().default('').overwrite(redact),
});

export const akadResult = z.object({
  contract_name: name,
  contract_version: version,
  dataset_location: z.string(),
  validated_at: instant,
  overall_status: z.enum(runStatuses),
  row_count: count,
  clause_results: checkList(clause),
  error_message: text,
});

const result = z.enum(['passed', 'warning', 'failed', 'error', 'info', 'skipped', 'unknown']).nullish();
const samples = z.array(z.union([z.record(z.string(), z.unknown()), z.string()])).nullish();
const band = z.object({ low: z.number(), high: z.number() });
const numbers = z.array(z.number()).max(1000);
export const distribution = z.object({
  total: z.number().positive(),
  categories: z.array(z.string().max(1000)).max(1000).optional(),
  edges: numbers.optional(),
  counts: numbers,
  nextEdges: numbers.optional(),
  rows: z.string().max(100).optional(),
});
const place = { file: z.string().optional(), line: z.number().optional() };
const variableDigests = z.record(z.string(), z.string()).optional();

const postedCheck = z.object({
  id: z.string().nullish(),
  key: z.string().nullish(),
  category: optional(z.enum(['schema', 'quality', 'servicelevel', 'custom']))
    .catch('custom')
    .openapi({ type: 'string' }),
  type: z.string(),
  name: z.string().nullish(),
  model: text,
  field: text,
  qualityId: z.string().nullish(),
  quality_id: z.string().nullish(),
  tags: optional(z.array(z.string())),
  engine: z.string().nullish(),
  language: text,
  implementation: text,
  result,
  reason: text,
  diagnostics: optional(
    z.looseObject({
      expected_band: band.optional(),
      distribution: distribution.optional(),
      threshold: z.coerce.string().optional(),
    }),
  ),
  failedSamples: samples,
  failed_samples: samples,
  sampleLocations: z.array(z.object({ ...place, row: z.number().optional() })).optional(),
  dimension: z.string().nullish(),
  ruleName: z.string().optional(),
  place: z.object({ ...place, column: z.number().optional() }).optional(),
  expected: z.string().optional(),
  observed: z.string().optional(),
  variableDigests,
});

/** Troth's run report, or the Data Contract CLI's, which is a part of it. */
export const postedRun = z.object({
  runId: name.optional(),
  datacontractCliVersion: z.string().nullish(),
  dataContractId: name,
  dataContractVersion: optional(version),
  dataProductId: text,
  server: optional(z.string().max(longestName)),
  filters: optional(z.record(z.string(), z.string())),
  timestampStart: instant,
  timestampEnd: instant.nullish(),
  result,
  checks: checkList(postedCheck).nullish(),
  logs: z.array(z.object({ level: z.string(), message: z.string(), timestamp: z.string() })).nullish(),
  contractLocation: z.string().optional(),
  datasets: z
    .array(
      z.object({
        model: z.string(),
        location: z.string(),
        rowCount: count,
        notes: z.array(z.string()).default([]),
        rejectedRows: z.number().optional(),
      }),
    )
    .default([]),
  unselectedChecks: z.number().default(0),
  metadataOnly: z.boolean().optional(),
  dryRun: z.literal(false, 'A dry run checked nothing, so it is not recorded').nullish(),
  givenData: z.string().optional(),
  variableDigests,
  contractDigests: z.object({ document: z.string(), rules: z.string() }).optional(),
  warningsOpenIncidents: z.boolean().optional(),
});

/** A check with no verdict was not shown to hold. */
function verdictOf(stated: z.infer<typeof result>): CheckResult {
  if (stated === 'info') return 'skipped';
  return !stated || stated === 'unknown' ? 'error' : stated;
}

/** The Data Contract CLI sends each sample as JSON inside a string. */
function sampleOf(sample: Record<string, unknown> | string): Record<string, unknown> {
  if (typeof sample !== 'string') return sample;
  try {
    assertModestJson(sample);
    return sample.startsWith('{') ? JSON.parse(sample) : { sample };
  } catch {
    return { sample };
  }
}

export function runOf(posted: z.infer<typeof postedRun>): Run {
  const uses = new Map<string, number>();
  /** From what it checks rather than from its place in the list, so that an incident can follow it from run to run. */
  const keyOf = ({ model, field, type }: z.infer<typeof postedCheck>): string => {
    const key = [model, field, type].filter(Boolean).join('__');
    const use = (uses.get(key) ?? 0) + 1;
    uses.set(key, use);
    return use === 1 ? key : `${key}_${use}`;
  };
  const checks = (posted.checks ?? []).map(({ quality_id, failed_samples, id, ...check }) =>
    newCheck({
      ...check,
      ...(id && { id }),
      reason: check.reason && redact(check.reason),
      key: check.key ?? keyOf(check),
      name: check.name ?? check.type,
      engine: check.engine ?? 'unknown',
      result: verdictOf(check.result),
      qualityId: check.qualityId ?? quality_id ?? null,
      failedSamples: (check.failedSamples ?? failed_samples)?.map(sampleOf) ?? null,
    } as Check),
  );
  const stated = posted.result ? verdictOf(posted.result) : resultOf(checks);
  return newRun(checks, {
    ...posted,
    checks,
    logs: (posted.logs ?? []).map((entry) => ({ ...entry, message: redact(entry.message) })),
    datacontractCliVersion: posted.datacontractCliVersion ?? '',
    timestampEnd: posted.timestampEnd ?? posted.timestampStart,
    result: stated === 'skipped' ? 'error' : stated,
  } as Partial<Run>);
}

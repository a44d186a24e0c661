// The API's shared reply schemas.

import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { contractStates } from '../../registry/health.ts';
import { largestPage } from '../../registry/paging.ts';
import { longestName } from '../../registry/publish.ts';
import type { Page } from '../../registry/registry.ts';
import { runStatuses } from '../../store/registry-tables.ts';
import { parseInstant } from '../../support/instants.ts';

export const name = z.string().min(1).max(longestName);
export const named = z.object({ name });

/** A time without a zone is UTC. */
export const instant = z
  .string()
  .regex(/^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/, 'Expected an ISO 8601 time')
  .transform((text, context) => {
    const { milliseconds, fraction = '' } = parseInstant(text) ?? {};
    if (milliseconds !== undefined)
      return new Date(milliseconds + Number(fraction.slice(1, 4).padEnd(3, '0'))).toISOString();
    context.addIssue('There is no such time');
    return z.NEVER;
  });

export function paging(usual: number, most = largestPage) {
  return {
    limit: z.coerce.number().int().min(1).max(most).default(usual),
    cursor: z.string().optional().describe('The X-Next-Cursor header of the page before'),
  };
}

/** Akad's lists are bare arrays, so the way to the next page goes in the headers. */
export function itemsOf<Item>(c: Context, { items, next }: Page<Item>): Item[] {
  if (next !== undefined) {
    const url = new URL(c.req.url);
    url.searchParams.set('cursor', next);
    c.header('x-next-cursor', next);
    c.header('link', `<${url.search}>; rel="next"`);
  }
  return items;
}

export const contractSummary = z
  .object({
    id: z.number(),
    name: z.string(),
    version: z.string(),
    published_at: z.string(),
    is_current: z.boolean(),
    published_by: z.string(),
    forced: z.boolean().describe('It broke consumers without a new major version'),
  })
  .meta({ id: 'ContractSummary' });

export const resultSummary = z
  .object({
    id: z.number(),
    contract_name: z.string(),
    contract_version: z.string(),
    dataset_location: z.string(),
    validated_at: z.string(),
    overall_status: z.enum(runStatuses),
    row_count: z.number().nullable(),
    error_message: z.string().nullable(),
    server: z.string().nullable(),
    duration_ms: z.number(),
    checks: z.number(),
    failed_checks: z.number(),
    warnings: z.number(),
    headline: z.string().nullable(),
    scope: z.string().nullable().describe('Its partition, its filters or the data that it was given'),
    draft: z.boolean().describe("Its content differed from the published version's, so it changed no health"),
  })
  .meta({ id: 'ResultSummary' });

export const contractHealth = z
  .object({
    name: z.string(),
    title: z.string().nullable(),
    owner: z.string().nullable(),
    version: z.string().nullable(),
    state: z.enum(contractStates),
    run_id: z.number().nullable(),
    server: z.string().nullable(),
    last_run_at: z.string().nullable(),
    due_at: z.string().nullable(),
    due_on: z.string().nullable(),
    failing_since: z.string().nullable(),
    incident_id: z.number().nullable().describe('The worst of its open incidents'),
    open_incidents: z.number(),
    newest_run_holds: z.boolean().describe('The newest run had no failure, and earlier ones still stand'),
    recent: z.array(resultSummary.pick({ id: true, overall_status: true, validated_at: true })),
  })
  .meta({ id: 'ContractHealth' });

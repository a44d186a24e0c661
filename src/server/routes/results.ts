// The routes of recorded runs.

import { hash } from 'node:crypto';
import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { type RunRow, runRow } from '../../registry/record-runs.ts';
import { RunWriter } from '../../registry/run-writer.ts';
import { getRun, pageRuns, summaryOf } from '../../registry/runs.ts';
import { fromAkadResult, toAkadResult } from '../../report/akad.ts';
import { runStatuses } from '../../store/registry-tables.ts';
import { redact } from '../../support/secrets.ts';
import { type ApiEnv, jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { runPage } from '../dashboard/links.ts';
import { leaveIfLargeContract, leaveIfLargeJson } from '../large-requests.ts';
import { akadResult, clause, postedRun, runOf } from './posted-runs.ts';
import { instant, itemsOf, name, paging, resultSummary } from './shapes.ts';

const tags = ['Runs'];
const status = z.enum(runStatuses);

const stored = resultSummary.extend({
  incident_id: z.number().optional().describe('The incident that is open on its contract and server'),
});

const postAkad = route('developer', {
  method: 'post',
  path: '/validation-results',
  tags,
  summary: "Record a run in Akad's form",
  description: 'The same body, or the same Idempotency-Key header, is stored once.',
  request: { body: jsonBody(akadResult) },
  responses: { 201: jsonReply(stored, 'Stored') },
});

const postRun = route('developer', {
  method: 'post',
  path: '/api/test-results',
  tags,
  summary: 'Record a run report of Troth or the Data Contract CLI',
  description: "The same runId is stored once. The Location-Html header names the run's page.",
  request: { body: jsonBody(postedRun) },
  responses: { 200: jsonReply(stored, 'Stored') },
});

const list = route('viewer', {
  method: 'get',
  path: '/validation-results',
  tags,
  summary: 'List runs, newest first',
  request: {
    query: z.object({
      contract_name: name.optional(),
      contract_like: name.optional().describe("Any part of the contract's name, in any letter case"),
      status: z.union([status, z.array(status)]).optional(),
      server: z.string().optional(),
      since: instant.optional(),
      until: instant.optional(),
      ...paging(50),
    }),
  },
  responses: { 200: jsonReply(z.array(resultSummary), 'One page of runs') },
});

const detail = route('viewer', {
  method: 'get',
  path: '/validation-results/{id}',
  tags,
  summary: 'Fetch a run, as clauses and as the whole report',
  request: { params: z.object({ id: z.coerce.number().int() }) },
  responses: { 200: jsonReply(resultSummary.extend({ clause_results: z.array(clause), run: z.unknown() }), 'The run') },
});

export const resultRoutes: RouteGroup = (api, { dashboardUrl }) => {
  const writer = new RunWriter(leaveIfLargeContract);

  async function store(c: Context<ApiEnv>, row: RunRow): Promise<z.infer<typeof stored>> {
    const { id, draft, incidentId } = await writer.write(c.get('db'), row);
    const { run_key: _key, report: _report, measures: _measures, run: _run, ...summary } = row;
    return { ...summaryOf({ ...summary, id, is_draft: Number(draft) }), incident_id: incidentId };
  }
  const retryKey = async (c: Context): Promise<string> =>
    hash('sha256', c.req.header('idempotency-key') ?? (await c.req.text()), 'base64url');

  api.openapi(postAkad, async (c) => {
    const posted = c.req.valid('json');
    const error_message = posted.error_message && redact(posted.error_message);
    const dataset_location = redact(posted.dataset_location);
    const run = { ...fromAkadResult({ ...posted, error_message, dataset_location }), givenData: dataset_location };
    return c.json(await store(c, runRow(run, { run_key: await retryKey(c), error_message })), 201);
  });

  api.openapi(postRun, async (c) => {
    const posted = c.req.valid('json');
    const summary = await store(c, runRow(runOf(posted), { run_key: posted.runId ?? (await retryKey(c)) }));
    const dashboard = dashboardUrl(new URL(c.req.url).origin);
    if (dashboard) c.header('location-html', dashboard + runPage(summary.id));
    return c.json(summary, 200);
  });

  api.openapi(list, async (c) => {
    const { contract_name, contract_like, status, since, until, ...rest } = c.req.valid('query');
    const page = await pageRuns(c.get('db'), {
      ...rest,
      contract: contract_name,
      contractLike: contract_like,
      statuses: status && [status].flat(),
      since: since === undefined ? undefined : Date.parse(since),
      until: until === undefined ? undefined : Date.parse(until),
    });
    return c.json(itemsOf(c, page));
  });

  api.openapi(detail, async (c) => {
    const found = await getRun(c.get('db'), c.req.valid('param').id, leaveIfLargeJson);
    return c.json({ ...found, clause_results: toAkadResult(found.run).clause_results });
  });
};

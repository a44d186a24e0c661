// Routes to list and work on incidents, and those through which a run takes its turn to alert.

import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { alertKinds } from '../../notify/alert.ts';
import { actOnIncident, longestNote } from '../../registry/incidents/actions.ts';
import { storeLedger } from '../../registry/incidents/ledger.ts';
import { getIncident, pageIncidents } from '../../registry/incidents/queries.ts';
import { longestName } from '../../registry/publish.ts';
import type { IncidentAction } from '../../registry/registry.ts';
import { incidentEventKinds, incidentStates, resolutions } from '../../store/incident-tables.ts';
import { type ApiEnv, jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { incidentPage } from '../dashboard/links.ts';
import { authorOf } from './changes.ts';
import { instant, itemsOf, name, paging } from './shapes.ts';

const tags = ['Incidents'];
const state = z.enum(incidentStates);
const [text, number] = [z.string().nullable(), z.number().nullable()];

const summary = z
  .object({
    id: z.number(),
    key: z.string(),
    uid: z.string(),
    contract: z.string(),
    server: text,
    major: number.describe('Set for a product'),
    status: z.enum(['open', 'acknowledged', 'resolved']),
    state,
    headline: z.string(),
    failing_checks: z.number(),
    opened_at: z.string(),
    failing_since: z.string(),
    last_run_at: z.string(),
    newest_run_holds: z.boolean().describe('The newest run had no failure, and earlier ones still stand'),
    run_id: number,
    is_flapping: z.boolean(),
    resolved_at: text,
    resolution: z.enum(resolutions).nullable(),
    resolution_note: text,
    acknowledged_at: text,
    acknowledged_by: text,
    assignee: text,
    muted_until: text,
    cause_id: number.describe("The upstream incident whose alert stands for this one's"),
    last_alert_at: text.describe('Null while nobody has been alerted'),
  })
  .meta({ id: 'Incident' });

const scope = z.object({
  ...{ label: z.string(), location: text, filter: text, partition: text },
  ...{ state, reason: z.string(), since: z.string(), last_failed_at: z.string(), run_id: number },
});
const check = z.object({
  ...{ key: z.string(), name: z.string(), type: z.string(), model: text, field: text },
  ...{ state, failed_runs: z.number(), scope_count: z.number(), scopes: z.array(scope) },
});
const report = summary.extend({ checks: z.array(check) });
const event = z.object({
  at: z.string(),
  kind: z.enum(incidentEventKinds),
  actor: text,
  text: z.string(),
  run_id: number,
});
const detail = report.extend({ timeline: z.array(event) });

const params = z.object({
  id: z
    .string()
    .regex(/^(INC-)?\d{1,15}$/i, 'Expected a number, or a key such as INC-12')
    .transform((key) => Number(key.replace(/^INC-/i, ''))),
});

const list = route('viewer', {
  method: 'get',
  path: '/api/incidents',
  tags,
  summary: 'List incidents, newest first',
  request: {
    query: z.object({
      status: z.enum(['open', 'resolved', 'all']).default('open').describe('open includes those that are acknowledged'),
      contract: name.optional(),
      assignee: name.optional(),
      ...paging(50),
    }),
  },
  responses: { 200: jsonReply(z.array(summary), 'One page of incidents') },
});

const show = route('viewer', {
  method: 'get',
  path: '/api/incidents/{id}',
  tags,
  summary: 'Fetch an incident with its failing checks, their scopes and its timeline',
  request: { params },
  responses: { 200: jsonReply(detail, 'The incident') },
});

const note = z.string().max(longestNote);

function actionRoute<const Action extends IncidentAction['action'], Body extends z.ZodType>(
  action: Action,
  what: string,
  body: Body,
) {
  return route('developer', {
    method: 'post',
    path: `/api/incidents/{id}/${action}` as const,
    tags,
    summary: what,
    request: { params, body: jsonBody(body) },
    responses: { 200: jsonReply(detail, 'The incident') },
  });
}

const acknowledge = actionRoute(
  'acknowledge',
  'Acknowledge an incident, which stops its reminders',
  z.strictObject({ note: note.optional() }).meta({ example: { note: 'Looking into it' } }),
);
const assign = actionRoute(
  'assign',
  'Assign an incident, or with null unassign it',
  z
    .strictObject({ assignee: z.string().max(longestName).nullable(), note: note.optional() })
    .meta({ example: { assignee: 'data-platform' } }),
);
const mute = actionRoute(
  'mute',
  "Hold back an incident's alerts until a time, or with null end that",
  z
    .strictObject({ until: instant.nullable(), note: note.optional() })
    .meta({ example: { until: `${new Date(Date.now() + 180 * 86_400_000).toISOString().slice(0, 10)}T09:00:00Z` } }),
);
const resolve = actionRoute(
  'resolve',
  'Resolve an incident by hand',
  z.strictObject({ note }).meta({ example: { note: 'The file was withdrawn' } }),
);

const claimId = z.string().min(1).max(100).describe('Any unique text. A repeated request with it gets the same alert');

const claim = route('developer', {
  method: 'post',
  path: '/api/alert-claims',
  tags,
  summary: 'Take the alert that is due for a contract and server, in order to send it',
  description: 'Report its deliveries within two minutes, or it is handed out again.',
  request: {
    body: jsonBody(
      z
        .object({
          claimId,
          contract: name,
          server: z.string().max(longestName).default(''),
          major: z.int32().nullable().default(null),
          afterFailures: z.int().min(1).default(1),
          repeats: z.boolean().default(false).describe('Alert even if nothing is new'),
        })
        .meta({ example: { claimId: 'run-1', contract: 'orders', server: 'production' } }),
    ),
  },
  responses: {
    200: jsonReply(
      z.object({
        alert: z.object({ kind: z.enum(alertKinds), isReminder: z.boolean().optional() }).nullable(),
        incident: report.optional(),
        url: z.string().optional(),
        reason: text.optional().describe('Why none is due'),
      }),
      'The alert, if one is due',
    ),
  },
});

const delivery = z.object({ channel: z.string().max(200), error: z.string().optional() });
const deliveries = route('developer', {
  method: 'post',
  path: '/api/incidents/{id}/deliveries',
  tags,
  summary: 'Report where a claimed alert was sent',
  request: {
    params,
    body: jsonBody(
      z
        .object({ claimId, deliveries: z.array(delivery).max(1000) })
        .meta({ example: { claimId: 'run-1', deliveries: [{ channel: 'Slack' }] } }),
    ),
  },
  responses: { 204: { description: 'Recorded' } },
});

export const incidentRoutes: RouteGroup = (api, { dashboardUrl }) => {
  const act = (c: Context<ApiEnv>, { id }: { id: number }, action: IncidentAction) =>
    actOnIncident(c.get('db'), id, action, { actor: authorOf(c).actor, name: c.get('caller').subject });

  api.openapi(list, async (c) => c.json(itemsOf(c, await pageIncidents(c.get('db'), c.req.valid('query')))));
  api.openapi(show, async (c) => c.json(await getIncident(c.get('db'), c.req.valid('param').id)));
  api.openapi(acknowledge, async (c) =>
    c.json(await act(c, c.req.valid('param'), { action: 'acknowledge', ...c.req.valid('json') })),
  );
  api.openapi(assign, async (c) =>
    c.json(await act(c, c.req.valid('param'), { action: 'assign', ...c.req.valid('json') })),
  );
  api.openapi(mute, async (c) =>
    c.json(await act(c, c.req.valid('param'), { action: 'mute', ...c.req.valid('json') })),
  );
  api.openapi(resolve, async (c) =>
    c.json(await act(c, c.req.valid('param'), { action: 'resolve', ...c.req.valid('json') })),
  );

  api.openapi(claim, async (c) => {
    const dashboard = dashboardUrl(new URL(c.req.url).origin);
    const ledger = storeLedger(c.get('db'), { pageOf: (id) => dashboard && dashboard + incidentPage(id) });
    return c.json(await ledger.claimAlert(c.req.valid('json')));
  });
  api.openapi(deliveries, async (c) => {
    await storeLedger(c.get('db')).reportDeliveries(c.req.valid('param').id, c.req.valid('json'));
    return c.body(null, 204);
  });
};

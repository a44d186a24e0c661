// Routes to add, list, run and remove monitors.

import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import type { ProductContext } from '../../products/context.ts';
import { pageOfList } from '../../registry/paging.ts';
import { runStatuses } from '../../store/registry-tables.ts';
import { type ApiEnv, jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { leaveIfLargeContract } from '../large-requests.ts';
import { addMonitor, listMonitors, removeMonitor, requestMonitorRun } from '../monitors/monitors.ts';
import { tenantContext } from '../tenant-context.ts';
import { authorOf } from './changes.ts';
import { itemsOf, name, paging } from './shapes.ts';

const tags = ['Monitors'];
const params = z.object({ id: z.coerce.number().int() });

const summary = z
  .object({
    id: z.number(),
    contract: z.string(),
    server: z.string(),
    connection: z.string().nullable(),
    schedule: z.string(),
    timezone: z.string(),
    timeout_seconds: z.number(),
    next_run_at: z.string(),
    activity: z.enum(['queued', 'running']).nullable(),
    last_run: z
      .object({ id: z.number(), status: z.enum(runStatuses), at: z.string(), headline: z.string().nullable() })
      .nullable(),
  })
  .meta({ id: 'Monitor' });

const list = route('viewer', {
  method: 'get',
  path: '/api/monitors',
  tags,
  summary: 'List the monitors',
  request: { query: z.object({ contract: name.optional(), ...paging(100) }) },
  responses: { 200: jsonReply(z.array(summary), 'One page, by contract') },
});

const add = route('developer', {
  method: 'post',
  path: '/api/monitors',
  tags,
  summary: 'Have the server test a published contract on a schedule',
  request: {
    body: jsonBody(
      z
        .strictObject({
          contract: name,
          server: name.optional().describe('May be left out if the contract has only one'),
          connection: name.optional(),
          schedule: name.describe('A cron expression of five fields'),
          timezone: name.optional().describe('UTC unless set'),
          timeout: name.optional().describe('30min unless set'),
          replace: z.boolean().optional(),
        })
        .meta({ example: { contract: 'sample-orders', schedule: '0 6 * * *', replace: true } }),
    ),
  },
  responses: { 201: jsonReply(summary, 'Stored') },
});

const run = route('developer', {
  method: 'post',
  path: '/api/monitors/{id}/run',
  tags,
  summary: 'Run a monitor now',
  request: { params },
  responses: { 202: jsonReply(summary, 'Queued') },
});

const remove = route('developer', {
  method: 'delete',
  path: '/api/monitors/{id}',
  tags,
  summary: 'Remove a monitor',
  request: { params },
  responses: { 204: { description: 'Removed' } },
});

export const monitorRoutes: RouteGroup = (api, services) => {
  const contextOf = (c: Context<ApiEnv>): ProductContext =>
    tenantContext(services, c.get('caller').tenant, authorOf(c));
  const wake = (c: Context<ApiEnv>): void => services.wakeScheduler(c.get('caller').tenant);

  api.openapi(list, async (c) => {
    const query = c.req.valid('query');
    const monitors = await listMonitors(contextOf(c), { contract: query.contract });
    return c.json(
      itemsOf(
        c,
        pageOfList(monitors, query, ({ id }) => String(id)),
      ),
    );
  });
  api.openapi(add, async (c) => {
    const added = await addMonitor(contextOf(c), c.req.valid('json'), leaveIfLargeContract);
    wake(c);
    return c.json(added, 201);
  });
  api.openapi(run, async (c) => {
    const queued = await requestMonitorRun(contextOf(c), c.req.valid('param').id);
    wake(c);
    return c.json(queued, 202);
  });
  api.openapi(remove, async (c) => {
    await removeMonitor(contextOf(c), c.req.valid('param').id);
    wake(c);
    return c.body(null, 204);
  });
};

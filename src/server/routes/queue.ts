// Routes for queued and finished runs, dead letters and schedules.

import { z } from '@hono/zod-openapi';
import { readStale } from '../../products/staleness.ts';
import { pageOfList } from '../../registry/paging.ts';
import {
  cancelRun,
  dismissDeadLetter,
  getRun,
  pageRuns,
  queuedRunOf,
  replayDeadLetter,
  requestRun,
} from '../../scheduler/requests.ts';
import { entryKinds, queueStates, triggers } from '../../store/production-tables.ts';
import { hasRole, jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { tenantContext } from '../tenant-context.ts';
import { audit, authorOf, idempotencyHeader as headers, once } from './changes.ts';
import { itemsOf, name, named, paging } from './shapes.ts';

const tags = ['Scheduling'];
const text = z.string();
const params = z.object({ id: z.coerce.number().int().min(1) });
const queuedRun = z
  .object({
    id: z.number(),
    kind: z.enum(entryKinds),
    product: text.describe('The name of the product, monitor or pipeline'),
    major: z.number(),
    partition: text.nullable(),
    trigger: z.enum(triggers),
    cause: text.nullable().describe('Why it was queued'),
    local: z.boolean().describe('Whether a command ran it, and not a server'),
    state: z.enum(queueStates),
    attempts: z.number(),
    dead_letter: z.boolean(),
    reason: text.nullable(),
    created_at: text,
    due_at: text,
    finished_at: text.nullable(),
    result: z.any().optional().describe("The last attempt, with its gate's report. For developers"),
    log: z.array(text).optional().describe('For developers'),
  })
  .meta({ id: 'QueuedRun' });
const page = jsonReply(z.array(queuedRun), 'One page');

const start = route('developer', {
  method: 'post',
  path: '/api/v1/products/{name}/runs',
  tags,
  summary: 'Queue a run, a range of partitions, or a run with all that is upstream',
  request: {
    params: named,
    headers,
    body: jsonBody(
      z
        .strictObject({
          partition: name,
          from: name,
          to: name,
          upstream: z.boolean(),
          forceReload: z.boolean(),
          stale: z.boolean().describe("Only this product's stale, missing and failed partitions"),
        })
        .partial()
        .meta({ example: {} }),
    ),
  },
  responses: { 202: jsonReply(z.object({ request: text, runs: z.number() }), 'Follow it at /api/v1/runs?request=') },
});

const list = route('viewer', {
  method: 'get',
  path: '/api/v1/runs',
  tags,
  summary: "List queued and finished runs, newest first, or one request's in order and with results",
  request: {
    query: z.object({
      ...paging(50),
      product: name.optional(),
      state: z.enum(queueStates).optional(),
      request: name.optional(),
    }),
  },
  responses: { 200: page },
});

const one = route('viewer', {
  method: 'get',
  path: '/api/v1/runs/{id}',
  tags,
  summary: 'Fetch a run',
  request: { params },
  responses: { 200: jsonReply(queuedRun, 'The run') },
});

const cancel = route('developer', {
  method: 'post',
  path: '/api/v1/runs/{id}/cancel',
  tags,
  summary: 'Cancel a run that is waiting, queued or running',
  request: { params, headers },
  responses: { 202: jsonReply(queuedRun, 'The run. One that is running stops within seconds') },
});

const deadLetters = route('viewer', {
  method: 'get',
  path: '/api/v1/dead-letters',
  tags,
  summary: 'List the runs that have used up their attempts',
  request: { query: z.object({ ...paging(50), product: name.optional() }) },
  responses: { 200: page },
});

const replay = route('developer', {
  method: 'post',
  path: '/api/v1/dead-letters/{id}/replay',
  tags,
  summary: 'Run a dead letter again',
  request: {
    params,
    headers,
    query: z.object({
      refetch: z.stringbool().optional().describe('Read the connector inputs again from their start'),
    }),
  },
  responses: { 202: jsonReply(queuedRun, 'The new run') },
});

const dismiss = route('developer', {
  method: 'delete',
  path: '/api/v1/dead-letters/{id}',
  tags,
  summary: 'Take a dead letter off the list',
  request: { params },
  responses: { 204: { description: 'Dismissed' } },
});

const schedules = route('viewer', {
  method: 'get',
  path: '/api/v1/schedules',
  tags,
  summary: 'List the cron schedules, with the next run of each',
  request: { query: z.object(paging(100)) },
  responses: {
    200: jsonReply(
      z.array(
        z.object({
          kind: z.enum(entryKinds),
          product: text,
          major: z.number(),
          cron: text,
          next_at: text,
          stale: z.boolean(),
        }),
      ),
      'One page',
    ),
  },
});

export const queueRoutes: RouteGroup = (api, services) => {
  api.openapi(start, async (c) => {
    const { tenant } = c.get('caller');
    const request = { ...c.req.valid('json'), product: c.req.valid('param').name };
    const [queued] = await once(c, async () => {
      const result = await requestRun(tenantContext(services, tenant, authorOf(c)), request);
      await audit(c, 'product.run', JSON.stringify(request));
      services.wakeScheduler(tenant);
      return [result, 202];
    });
    return c.json(queued, 202);
  });
  api.openapi(list, async (c) => {
    const listing = c.req.valid('query');
    const withResults = listing.request !== undefined && hasRole(c.get('caller'), 'developer');
    return c.json(itemsOf(c, await pageRuns(c.get('db'), listing, withResults)));
  });
  api.openapi(one, async (c) =>
    c.json(queuedRunOf(await getRun(c.get('db'), c.req.valid('param').id), hasRole(c.get('caller'), 'developer'))),
  );
  api.openapi(cancel, async (c) => {
    const [{ tenant }, { id }] = [c.get('caller'), c.req.valid('param')];
    const [run] = await once(c, async () => {
      const entry = await cancelRun(tenantContext(services, tenant, authorOf(c)), id);
      await audit(c, 'run.cancel', String(id));
      services.wakeScheduler(tenant);
      return [queuedRunOf(entry), 202];
    });
    return c.json(run, 202);
  });
  api.openapi(deadLetters, async (c) =>
    c.json(itemsOf(c, await pageRuns(c.get('db'), { ...c.req.valid('query'), deadLetters: true }))),
  );
  api.openapi(replay, async (c) => {
    const [{ tenant }, { id }] = [c.get('caller'), c.req.valid('param')];
    const [run] = await once(c, async () => {
      const entry = await replayDeadLetter(
        tenantContext(services, tenant, authorOf(c)),
        id,
        c.req.valid('query').refetch,
      );
      await audit(c, 'dead-letter.replay', String(id));
      services.wakeScheduler(tenant);
      return [queuedRunOf(entry), 202];
    });
    return c.json(run, 202);
  });
  api.openapi(dismiss, async (c) => {
    const { id } = await dismissDeadLetter(c.get('db'), c.req.valid('param').id);
    await audit(c, 'dead-letter.dismiss', String(id));
    return c.body(null, 204);
  });
  api.openapi(schedules, async (c) => {
    const rows = await c.get('db').selectFrom('schedules').selectAll().orderBy('product').orderBy('major').execute();
    const isStale = await readStale(c.get('db'));
    const all = rows.map(({ kind, product, major, cron, next_at }) => ({
      ...{ kind, product, major, cron },
      next_at: new Date(next_at).toISOString(),
      stale: kind === 'product' && isStale(product, major),
    }));
    return c.json(
      itemsOf(
        c,
        pageOfList(all, c.req.valid('query'), ({ kind, product, major }) => `${product}@${major} ${kind}`),
      ),
    );
  });
};

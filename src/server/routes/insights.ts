// The routes that the dashboard reads its summaries from.

import { z } from '@hono/zod-openapi';
import { contractStates, overview, runSeries, standingOf, withHealth } from '../../registry/health.ts';
import { checkHistory } from '../../registry/measures.ts';
import { contractPath } from '../../registry/remote/client.ts';
import { searchContracts } from '../../registry/search.ts';
import { jsonReply, type RouteGroup, route } from '../context.ts';
import { distribution } from './posted-runs.ts';
import { contractHealth, itemsOf, named, paging, resultSummary } from './shapes.ts';

const tags = ['Insights'];
const state = z.enum(contractStates);
const server = z.string().optional();

const overviewRoute = route('viewer', {
  method: 'get',
  path: '/api/overview',
  tags,
  summary: 'Count contracts by state, and list them with the worst first',
  request: { query: z.object({ state: state.optional(), ...paging(25, 100) }) },
  responses: {
    200: jsonReply(
      z.object({
        counts: z.record(state, z.number()),
        contracts: z.array(contractHealth),
        next_cursor: z.string().nullable(),
      }),
      'The counts and one page',
    ),
  },
});

const health = route('viewer', {
  method: 'get',
  path: '/api/contracts/{name}/health',
  tags,
  summary: "A contract's state, and since when it has been failing",
  request: { params: named },
  responses: { 200: jsonReply(contractHealth.extend({ badge_path: z.string() }), 'The state') },
});

const series = route('viewer', {
  method: 'get',
  path: '/api/contracts/{name}/series',
  tags,
  summary: 'The latest runs with their measures, oldest first',
  request: { params: named, query: z.object({ server, limit: paging(60).limit }) },
  responses: { 200: jsonReply(z.array(resultSummary.extend({ measures: z.unknown() })), 'The runs') },
});

const history = route('viewer', {
  method: 'get',
  path: '/api/contracts/{name}/history',
  tags,
  summary: 'Earlier values of one check, oldest first',
  request: {
    params: named,
    query: z.object({ check: z.string().describe("The check's key"), server, filtered: z.stringbool().optional() }),
  },
  responses: {
    200: jsonReply(
      z.array(
        z.object({
          at: z.string(),
          value: z.number(),
          failed: z.boolean().optional(),
          distribution: distribution.optional(),
        }),
      ),
      'The values',
    ),
  },
});

const hit = contractHealth
  .pick({ name: true, title: true, owner: true })
  .extend({ matches: z.array(z.object({ kind: z.string(), text: z.string() })) });

const search = route('viewer', {
  method: 'get',
  path: '/api/search',
  tags,
  summary: 'Find contracts by name, column, owner or tag',
  request: { query: z.object({ q: z.string().max(500).default(''), ...paging(50) }) },
  responses: { 200: jsonReply(z.array(hit), 'One page of contracts') },
});

export const insightRoutes: RouteGroup = (api, { authenticator }) => {
  api.openapi(overviewRoute, async (c) => {
    const query = c.req.valid('query');
    return c.json(await overview(c.get('db'), query, query.state));
  });
  api.openapi(health, async (c) => {
    const { name } = c.req.valid('param');
    const key = authenticator.badgeKey(c.get('caller').tenant, name);
    const found = await withHealth(c.get('db'), await standingOf(c.get('db'), name));
    return c.json({ ...found, badge_path: `/api${contractPath(name)}/badge.svg?key=${key}` });
  });
  api.openapi(series, async (c) => {
    const query = c.req.valid('query');
    return c.json(await runSeries(c.get('db'), c.req.valid('param').name, query.limit, query.server));
  });
  api.openapi(history, async (c) => {
    const query = c.req.valid('query');
    return c.json(await checkHistory(c.get('db'), c.req.valid('param').name, query.check, query));
  });
  api.openapi(search, async (c) => {
    const query = c.req.valid('query');
    return c.json(itemsOf(c, await searchContracts(c.get('db'), query.q, query)));
  });
};

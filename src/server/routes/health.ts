// The route of the server's own health.

import { createRoute, z } from '@hono/zod-openapi';
import { describeError } from '../../support/errors.ts';
import { jsonReply, type RouteGroup } from '../context.ts';

const state = z.object({ status: z.enum(['ok', 'degraded']), db: z.string() });

const health = createRoute({
  method: 'get',
  path: '/health',
  tags: ['Operations'],
  summary: 'Whether the server can reach its store',
  responses: { 200: jsonReply(state, 'It can'), 503: jsonReply(state, 'It cannot') },
});

export const healthRoute: RouteGroup = (api, { store, log }) => {
  api.openapi(health, async (c) => {
    try {
      await store.system.selectFrom('schema_migrations').select('version').limit(1).execute();
      return c.json({ status: 'ok' as const, db: 'connected' }, 200);
    } catch (error) {
      log('error', 'the store is unreachable', { error: describeError(error) });
      return c.json({ status: 'degraded' as const, db: 'unreachable' }, 503);
    }
  });
};

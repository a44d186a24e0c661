// The route that says where the SQL port is.

import { z } from '@hono/zod-openapi';
import { jsonReply, type RouteGroup, route } from '../context.ts';
import { tags } from './row-routes.ts';

const sqlPort = route('viewer', {
  method: 'get',
  path: '/api/v1/sql-port',
  tags,
  summary: "The address of this server's SQL port",
  responses: {
    200: jsonReply(z.object({ url: z.string().nullable().describe('Null without --sql-port') }), 'The address'),
  },
});

export const sqlPortRoute: RouteGroup = (api, services) => {
  api.openapi(sqlPort, (c) => c.json({ url: services.sqlUrl?.() ?? null }));
};

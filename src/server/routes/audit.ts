// The route of the audit log.

import { z } from '@hono/zod-openapi';
import { pageAudit } from '../../registry/access/audit.ts';
import { jsonReply, type RouteGroup, route } from '../context.ts';
import { itemsOf, paging } from './shapes.ts';

const entry = z.object({ at: z.string(), actor: z.string(), action: z.string(), subject: z.string() });

const list = route('admin', {
  method: 'get',
  path: '/api/v1/audit',
  tags: ['Access'],
  summary: "List the tenant's changes, newest first",
  request: { query: z.object(paging(100)) },
  responses: { 200: jsonReply(z.array(entry), 'One page') },
});

export const auditRoutes: RouteGroup = (api) => {
  api.openapi(list, async (c) => c.json(itemsOf(c, await pageAudit(c.get('db'), c.req.valid('query')))));
};

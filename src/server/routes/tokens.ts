// The routes of API tokens.

import { z } from '@hono/zod-openapi';
import { createToken, listTokens, revokeToken } from '../../registry/access/tokens.ts';
import { pageOfList } from '../../registry/paging.ts';
import { roles } from '../../store/tables.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { audit } from './changes.ts';
import { itemsOf, name, paging } from './shapes.ts';

const tags = ['Access'];
const role = z.enum(roles);
const time = z.string().nullable();
const summary = z
  .object({ id: z.string(), name: z.string(), role, created_at: z.string(), expires_at: time, revoked_at: time })
  .meta({ id: 'Token' });

const me = route('viewer', {
  method: 'get',
  path: '/api/me',
  tags,
  summary: 'Whom the token stands for',
  responses: { 200: jsonReply(z.object({ tenant: z.string(), role, subject: z.string() }), 'The caller') },
});

const list = route('admin', {
  method: 'get',
  path: '/api/tokens',
  tags,
  summary: "List the tenant's tokens",
  request: { query: z.object(paging(500)) },
  responses: { 200: jsonReply(z.array(summary), 'One page, oldest first and without their secrets') },
});

const create = route('admin', {
  method: 'post',
  path: '/api/tokens',
  tags,
  summary: 'Create a token in the same tenant',
  request: {
    body: jsonBody(z.object({ role, name: name.optional(), days: z.number().positive().max(36_500).optional() })),
  },
  responses: { 201: jsonReply(summary.extend({ token: z.string() }), 'The token, shown this once') },
});

const revoke = route('admin', {
  method: 'delete',
  path: '/api/tokens/{id}',
  tags,
  summary: 'Revoke a token',
  request: { params: z.object({ id: z.string() }) },
  responses: { 200: jsonReply(summary, 'Revoked') },
});

export const tokenRoutes: RouteGroup = (api, { store }) => {
  api.openapi(me, (c) => c.json(c.get('caller')));
  api.openapi(list, async (c) => {
    const page = pageOfList(await listTokens(c.get('db')), c.req.valid('query'), ({ id }) => id);
    return c.json(itemsOf(c, page));
  });
  api.openapi(create, async (c) => {
    const token = await createToken(store, { ...c.req.valid('json'), tenant: c.get('caller').tenant });
    await audit(c, 'token.create', `${token.id} (${token.role})`);
    return c.json(token, 201);
  });
  api.openapi(revoke, async (c) => {
    const token = await revokeToken(c.get('db'), c.req.valid('param').id);
    await audit(c, 'token.revoke', token.id);
    return c.json(token);
  });
};

// The routes that say who may read a product.

import { z } from '@hono/zod-openapi';
import { pageOfList } from '../../registry/paging.ts';
import { listReaders, setReader } from '../../serving/access.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { itemsOf, name, paging } from '../routes/shapes.ts';

const tags = ['Access'];
const grants = {
  teams: z
    .array(name)
    .max(1000)
    .default([])
    .describe('Clears it for the confidential columns that these teams may read'),
  products: z.array(name).max(1000).default([]).describe('Clears it for every column of these products'),
};
const reader = z.object({ subject: z.string(), ...grants }).meta({ id: 'Reader' });

const list = route('admin', {
  method: 'get',
  path: '/api/v1/readers',
  tags,
  summary: 'Who is cleared for guarded columns',
  request: { query: z.object(paging(500)) },
  responses: { 200: jsonReply(z.object({ data: z.array(reader) }), 'One page, by subject') },
});

const put = route('admin', {
  method: 'put',
  path: '/api/v1/readers/{subject}',
  tags,
  summary: "Replace what a token's name or an OIDC subject is cleared for",
  request: { params: z.object({ subject: name }), body: jsonBody(z.strictObject(grants)) },
  responses: { 200: jsonReply(z.object({ data: reader }), 'The reader') },
});

export const readerRoutes: RouteGroup = (api) => {
  api.openapi(list, async (c) => {
    const page = pageOfList(await listReaders(c.get('db')), c.req.valid('query'), ({ subject }) => subject);
    return c.json({ data: itemsOf(c, page) });
  });
  api.openapi(put, async (c) => {
    const data = { ...c.req.valid('param'), ...c.req.valid('json') };
    await setReader(c.get('db'), data, c.get('caller').subject);
    return c.json({ data });
  });
};

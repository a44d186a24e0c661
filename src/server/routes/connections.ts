// The routes of stored connections.

import { z } from '@hono/zod-openapi';
import { listConnections } from '../../connections/connections.ts';
import { deleteConnection } from '../../products/delete-connection.ts';
import { pageOfList } from '../../registry/paging.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { tenantContext } from '../tenant-context.ts';
import { audit, authorOf, idempotencyHeader, once } from './changes.ts';
import { itemsOf, name, named, paging } from './shapes.ts';

const tags = ['Connections'];
const config = z.record(z.string(), z.unknown());
const summary = z
  .object({ name: z.string(), type: z.string(), config, createdAt: z.string() })
  .meta({ id: 'Connection' });

const list = route('developer', {
  method: 'get',
  path: '/api/v1/connections',
  tags,
  summary: 'List the connections, without their secrets',
  request: { query: z.object(paging(100)) },
  responses: { 200: jsonReply(z.array(summary), 'One page, by name') },
});

const create = route('developer', {
  method: 'post',
  path: '/api/v1/connections',
  tags,
  summary: 'Store a connection, encrypted',
  request: {
    headers: idempotencyHeader,
    body: jsonBody(z.strictObject({ name, type: name, config, replace: z.boolean().optional() })),
  },
  responses: { 201: jsonReply(summary, 'Stored') },
});

const remove = route('developer', {
  method: 'delete',
  path: '/api/v1/connections/{name}',
  tags,
  summary: 'Remove a connection that no deployed product uses',
  request: { params: named },
  responses: { 204: { description: 'Removed' } },
});

export const connectionRoutes: RouteGroup = (api, services) => {
  api.openapi(list, async (c) => {
    const connections = await listConnections({ db: c.get('db') });
    return c.json(
      itemsOf(
        c,
        pageOfList(connections, c.req.valid('query'), (connection) => connection.name),
      ),
    );
  });
  api.openapi(create, async (c) => {
    const [created] = await once(c, async () => {
      const request = c.req.valid('json');
      const connection = await services.workers.answer(authorOf(c), 'connect', request);
      await audit(c, request.replace ? 'connection.replace' : 'connection.create', connection.name);
      return [connection, 201];
    });
    return c.json(created, 201);
  });
  api.openapi(remove, async (c) => {
    const { name } = c.req.valid('param');
    await deleteConnection(tenantContext(services, c.get('caller').tenant), name);
    await audit(c, 'connection.delete', name);
    return c.body(null, 204);
  });
};

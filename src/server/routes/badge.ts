// The route of the status badge.

import { createRoute, z } from '@hono/zod-openapi';
import { standingOf } from '../../registry/health.ts';
import { tokenOf } from '../authenticator.ts';
import { badgeSvg } from '../badge-svg.ts';
import { problemReplies, type RouteGroup } from '../context.ts';
import { named } from './shapes.ts';

const badge = createRoute({
  method: 'get',
  path: '/api/contracts/{name}/badge.svg',
  tags: ['Insights'],
  summary: "A contract's state as an image",
  description: "In place of a token it takes the key from the contract's health, which opens only this image.",
  security: [{ token: [] }],
  request: { params: named, query: z.object({ key: z.string().optional() }) },
  responses: {
    200: { description: 'The badge', content: { 'image/svg+xml': { schema: z.string() } } },
    ...problemReplies,
  },
});

export const badgeRoute: RouteGroup = (api, { authenticator, store }) => {
  api.openapi(badge, async (c) => {
    const [{ name }, { key }] = [c.req.valid('param'), c.req.valid('query')];
    const tenant = key
      ? authenticator.tenantOfBadgeKey(key, name)
      : (await authenticator.authenticate(tokenOf((header) => c.req.header(header)))).tenant;
    const { state } = await standingOf(store.tenant(tenant), name);
    return c.body(badgeSvg(state), 200, { 'content-type': 'image/svg+xml', 'cache-control': 'no-cache' });
  });
};

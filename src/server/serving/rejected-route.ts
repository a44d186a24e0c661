// The route that shows why a product's gate refused a run.

import { z } from '@hono/zod-openapi';
import { jsonReply, type RouteGroup, route } from '../context.ts';
import { authorOf } from '../routes/changes.ts';
import { name } from '../routes/shapes.ts';
import { productNamed, tags } from './row-routes.ts';
import { servingOf } from './serving.ts';

/** For what the engine allocates outside its own limit. */
const memoryHeadroom = 1.5;

const rejectedRows = route('developer', {
  method: 'get',
  path: '/api/v1/products/{name}/rejected-rows',
  tags,
  summary: 'The first hundred rows that failed a check in a rejected run',
  description: 'It needs clearance for every column. The rows are judged by the checks that are deployed now.',
  request: { params: productNamed, query: z.object({ run: name.optional().describe('The newest unless set') }) },
  responses: {
    200: jsonReply(
      z.object({
        run_id: z.string(),
        partition: z.string().nullable(),
        started_at: z.string(),
        row_count: z.number(),
        offending_count: z.number().describe('At 0 no single row is at fault, and the rows are simply the first'),
        columns: z.array(z.string()),
        rows: z.array(z.array(z.string().nullable())),
      }),
      'The rows, as text',
    ),
  },
});

export const rejectedRoute: RouteGroup = (api, services) => {
  const serving = servingOf(services);
  api.openapi(rejectedRows, async (c) => {
    const visitor = c.get('caller');
    const { memory: memoryLimit, seconds } = serving.limits;
    const order = { reference: c.req.valid('param').name, runId: c.req.valid('query').run, visitor, memoryLimit };
    const limits = { memory: memoryLimit * memoryHeadroom, timeoutMs: (seconds + 1) * 1000 };
    const rows = await serving.inTurn(visitor.tenant, c.req.raw, (signal) =>
      services.workers.carryOut(authorOf(c), 'rejectedRows', order, { ...limits, signal }),
    );
    return c.json(rows, 200, { 'cache-control': 'no-store' });
  });
};

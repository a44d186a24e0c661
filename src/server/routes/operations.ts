// Routes that roll back, undeploy, reset, vacuum, erase and repair. A worker does each, and audits it.

import { z } from '@hono/zod-openapi';
import type { OperationName } from '../../operations/operations.ts';
import { withoutServerPaths } from '../../products/server-paths.ts';
import type { Role } from '../../store/tables.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { tenantContext } from '../tenant-context.ts';
import { authorOf, idempotencyHeader as headers, once } from './changes.ts';
import { name, named } from './shapes.ts';

const tags = ['Deployments'];
const limits = { timeoutMs: 3_600_000, memory: 4 * 2 ** 30 };
const condition = z.string().min(1).max(100_000);
const responses = { 200: jsonReply(z.looseObject({ messages: z.array(z.string()) }), 'What was done') };

const operations: [OperationName, Role, summary: string, body: z.ZodObject][] = [
  [
    'deployment-rollback',
    'developer',
    'Make an earlier version the one that runs',
    z.strictObject({ to: name.optional().describe('The default is the version before') }).meta({ example: {} }),
  ],
  [
    'reset',
    'developer',
    "Drop a connector input's kept rows and cursor",
    z.strictObject({ input: name.optional().describe('The default is every one') }).meta({ example: {} }),
  ],
  [
    'vacuum',
    'developer',
    'Delete the files that no retained table version needs',
    z
      .strictObject({ retain: name.optional().describe("The default is the product's retention") })
      .meta({ example: { retain: '7d' } }),
  ],
  [
    'erase',
    'admin',
    'Remove rows from every copy that the server holds',
    z
      .strictObject({
        where: condition,
        inputs: z.record(name, condition).optional().describe('By input id, a condition on its own columns'),
        dryRun: z.boolean().optional(),
      })
      .meta({ example: { where: 'false', dryRun: true } }),
  ],
  [
    'pipeline-erase',
    'admin',
    "Remove rows from a pipeline's table, quarantine and raw payloads",
    z
      .strictObject({
        table: name.optional().describe('Needed when the pipeline loads several'),
        where: condition,
        dryRun: z.boolean().optional(),
      })
      .meta({ example: { where: 'false', dryRun: true } }),
  ],
  ['repair', 'admin', 'Reconcile the store with the lake after a restore', z.strictObject({}).meta({ example: {} })],
  ['undeploy', 'developer', 'Stop running and serving a product', z.strictObject({}).meta({ example: {} })],
];

export const operationRoutes: RouteGroup = (api, services) => {
  for (const [operation, role, summary, body] of operations) {
    const owner = operation === 'repair' ? undefined : operation.startsWith('pipeline-') ? 'pipeline' : 'product';
    const path = `/api/v1/${owner ? `${owner}s/{name}/` : ''}${operation.replace('pipeline-', '')}`;
    const request = { ...(owner && { params: named }), headers, body: jsonBody(body) };
    api.openapi(route(role, { method: 'post', path, tags, summary, request, responses }), async (c) => {
      const author = authorOf(c);
      const order = { operation, request: { ...c.req.valid('json'), ...(owner && { [owner]: c.req.param('name') }) } };
      const [report] = await once(c, async () => {
        const done = await services.workers.answer(author, 'operate', order, limits);
        services.wakeScheduler(author.tenant);
        const context = tenantContext(services, author.tenant);
        return [{ ...done, messages: done.messages.map((line) => withoutServerPaths(line, context)) }, 200];
      });
      return c.json(report, 200);
    });
  }
};

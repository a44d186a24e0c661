// The routes of deployments.

import { z } from '@hono/zod-openapi';
import { Deployments } from '../../products/deployments.ts';
import { rollBack } from '../../products/table-versions.ts';
import { DeployRefusedError } from '../../products/validate/deploy-report.ts';
import { pageOfList } from '../../registry/paging.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { tenantContext } from '../tenant-context.ts';
import { audit, authorOf, idempotencyHeader as headers, once } from './changes.ts';
import { itemsOf, name, named, paging } from './shapes.ts';

const tags = ['Deployments'];
const text = z.string();
const query = z.object(paging(100));
const path = text
  .max(500)
  .refine(
    (written) => !/[\\\0]|^[A-Za-z]:/.test(written) && written.split('/').every((step) => !/^\.{0,2}$/.test(step)),
    "Give a path inside the product's folder",
  );
const upload = z.strictObject({ folder: text.max(500).describe('What messages call it'), files: z.record(path, text) });
const report = z.object({
  deployed: z.array(
    z.object({
      name: text,
      version: text,
      hash: text,
      outcome: z.enum(['deployed', 'unchanged']),
      notes: z.array(text).optional(),
    }),
  ),
  validations: z.array(z.record(text, z.unknown())).describe('Those that found a problem'),
  text: text.describe('The same, as the command line prints them'),
});

const deploy = route('developer', {
  method: 'post',
  path: '/api/v1/deployments',
  tags,
  summary: 'Deploy all of these products or none',
  request: { headers, body: jsonBody(z.strictObject({ products: z.array(upload).min(1).max(1000) })) },
  responses: { 201: jsonReply(report, 'Deployed') },
});

const list = route('viewer', {
  method: 'get',
  path: '/api/v1/deployments',
  tags,
  summary: 'List every deployed version',
  request: { query },
  responses: {
    200: jsonReply(
      z.array(
        z.object({
          name: text,
          version: text,
          domain: text,
          hash: text,
          deployed_at: text,
          deployed_by: text,
          running: z.boolean(),
        }),
      ),
      'One page, by name',
    ),
  },
});

const rollback = route('developer', {
  method: 'post',
  path: '/api/v1/products/{name}/rollback',
  tags,
  summary: 'Make earlier rows current again, as a new version',
  request: { params: named, headers, body: jsonBody(z.strictObject({ to: name.optional() })) },
  responses: { 201: jsonReply(z.object({ product: text, restored: z.number(), version: z.number() }), 'Restored') },
});

export const deploymentRoutes: RouteGroup = (api, services) => {
  api.openapi(deploy, async (c) => {
    const [deployed] = await once(c, async () => {
      const result = await services.workers.answer(authorOf(c), 'deploy', c.req.valid('json').products);
      if (result.deployed.length === 0) throw new DeployRefusedError(result);
      for (const { name, version, outcome } of result.deployed) {
        if (outcome === 'deployed') await audit(c, 'product.deploy', `${name}@${version}`);
      }
      services.wakeScheduler(c.get('caller').tenant);
      return [result, 201];
    });
    return c.json(deployed, 201);
  });
  api.openapi(list, async (c) => {
    const deployments = await Deployments.open(c.get('db'));
    const all = deployments.everyName
      .flatMap((product) => deployments.versions(product))
      .map((deployment) => ({
        ...deployment,
        running: deployments.current(deployment.name).includes(deployment),
        deployed_at: new Date(deployment.deployed_at).toISOString(),
      }));
    return c.json(
      itemsOf(
        c,
        pageOfList(all, c.req.valid('query'), (each) => `${each.name}@${each.version}`),
      ),
    );
  });
  api.openapi(rollback, async (c) => {
    const { tenant, actor } = authorOf(c);
    const [done] = await once(c, async () => {
      const result = await rollBack(
        tenantContext(services, tenant, { actor }),
        c.req.valid('param').name,
        c.req.valid('json').to,
      );
      services.wakeScheduler(tenant);
      return [result, 201];
    });
    return c.json(done, 201);
  });
};

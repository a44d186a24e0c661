// Routes that deploy, list, run and remove pipelines.

import { z } from '@hono/zod-openapi';
import { listPipelines, requirePipeline } from '../../pipelines/deploy/deployed-pipelines.ts';
import { readersOfPipelines } from '../../products/catalog/pipeline-readers.ts';
import { pageOfList } from '../../registry/paging.ts';
import { requestJob } from '../../scheduler/requests.ts';
import { jsonBody, jsonReply, type RouteGroup, route } from '../context.ts';
import { tenantContext } from '../tenant-context.ts';
import { audit, authorOf, idempotencyHeader as headers, once } from './changes.ts';
import { itemsOf, named, paging } from './shapes.ts';

const tags = ['Pipelines'];
const text = z.string();
const innerPath = text
  .max(500)
  .refine(
    (path) => !/[\\\0:]/.test(path) && path.split('/').every((step) => !/^\.{0,2}$/.test(step)),
    'Give a path inside the dbt project',
  );
const bundle = z.strictObject({
  pipeline: text.describe('The text of pipeline.yml'),
  contracts: z.record(text, text).default({}).describe("Each contract's text, under the path that a resource gives"),
  dbt: z.record(innerPath, text).default({}).describe('The files of the dbt project, and profiles.yml'),
});
const summary = z
  .object({
    name: text,
    schedule: z.record(text, z.unknown()),
    tables: z.array(text),
    connections: z.array(text),
    readBy: z.array(text).optional().describe('The products that read its tables, each as NAME@MAJOR'),
    deployedAt: text,
    deployedBy: text,
  })
  .meta({ id: 'Pipeline' });

const deploy = route('developer', {
  method: 'post',
  path: '/api/v1/pipelines',
  tags,
  summary: 'Deploy a pipeline, in place of any with its name',
  request: { headers, body: jsonBody(bundle) },
  responses: { 201: jsonReply(summary, 'Deployed') },
});

const list = route('viewer', {
  method: 'get',
  path: '/api/v1/pipelines',
  tags,
  summary: 'List the deployed pipelines, with the products that read each',
  request: { query: z.object(paging(100)) },
  responses: { 200: jsonReply(z.array(summary), 'One page, by name') },
});

const start = route('developer', {
  method: 'post',
  path: '/api/v1/pipelines/{name}/runs',
  tags,
  summary: 'Queue a run of a pipeline',
  request: {
    params: named,
    headers,
    body: jsonBody(z.strictObject({ forceReload: z.boolean().optional() }).meta({ example: {} })),
  },
  responses: { 202: jsonReply(z.object({ id: z.number() }), 'Follow it at /api/v1/runs/{id}') },
});

const remove = route('developer', {
  method: 'delete',
  path: '/api/v1/pipelines/{name}',
  tags,
  summary: 'Remove a pipeline that no product reads. Its warehouse stays',
  request: { params: named },
  responses: { 204: { description: 'Removed' } },
});

export const pipelineRoutes: RouteGroup = (api, services) => {
  api.openapi(deploy, async (c) => {
    const [deployed] = await once(c, async () => {
      const pipeline = await services.workers.answer(authorOf(c), 'deployPipeline', c.req.valid('json'));
      await audit(c, 'pipeline.deploy', pipeline.name);
      services.wakeScheduler(c.get('caller').tenant);
      return [pipeline, 201];
    });
    return c.json(deployed, 201);
  });
  api.openapi(list, async (c) => {
    const readers = await readersOfPipelines(c.get('db'));
    const pipelines = (await listPipelines(c.get('db'))).map((pipeline) => ({
      ...pipeline,
      readBy: readers.get(pipeline.name) ?? [],
    }));
    return c.json(
      itemsOf(
        c,
        pageOfList(pipelines, c.req.valid('query'), ({ name }) => name),
      ),
    );
  });
  api.openapi(start, async (c) => {
    const { tenant, actor } = authorOf(c);
    const [queued] = await once(c, async () => {
      const { name } = await requirePipeline(c.get('db'), c.req.valid('param').name);
      const { id } = await requestJob(
        tenantContext(services, tenant, { actor }),
        'pipeline',
        name,
        c.req.valid('json').forceReload,
      );
      await audit(c, 'pipeline.run', name);
      services.wakeScheduler(tenant);
      return [{ id }, 202];
    });
    return c.json(queued, 202);
  });
  api.openapi(remove, async (c) => {
    const { name } = c.req.valid('param');
    await services.workers.answer(authorOf(c), 'undeployPipeline', name);
    await audit(c, 'pipeline.undeploy', name);
    services.wakeScheduler(c.get('caller').tenant);
    return c.body(null, 204);
  });
};

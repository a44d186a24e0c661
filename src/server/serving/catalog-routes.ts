// Routes that describe products and hold none of their rows.

import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { exportContract } from '../../convert/export/export-contract.ts';
import type { Catalog, Served } from '../../products/catalog/catalog.ts';
import { referenceTo } from '../../products/catalog/lineage.ts';
import { partitionStates, partitionStatuses } from '../../products/freshness/partition-states.ts';
import { LakeView } from '../../products/freshness/provenance.ts';
import { classifications } from '../../products/manifest/fields.ts';
import { contractOf } from '../../products/manifest/to-contract.ts';
import { openTable } from '../../products/product-table.ts';
import { tableVersions } from '../../products/table-versions.ts';
import { pageOfList } from '../../registry/paging.ts';
import { clearanceOf, maskedColumns, masksPartitions, maskVersion } from '../../serving/access.ts';
import { detailOf, partitionsOf } from '../../serving/catalog/detail.ts';
import { productHealths } from '../../serving/catalog/shapes.ts';
import { summarise } from '../../serving/catalog/summaries.ts';
import { type ApiEnv, jsonReply, type RouteGroup, route } from '../context.ts';
import { itemsOf, paging } from '../routes/shapes.ts';
import { announceSunset } from './replies.ts';
import { productNamed, tags } from './row-routes.ts';
import { servingOf } from './serving.ts';

const [text, texts] = [z.string(), z.array(z.string())];
const summary = z
  .object({
    ...{ name: text, version: text, domain: text, owner: text, description: text, tags: texts },
    major: z.number(),
    served_version: text.nullable(),
    sql_name: text,
    classification: z.enum(classifications),
    health: z.enum(productHealths),
    reason: text.nullable(),
    last_published_at: text.nullable(),
    quality_score: z.number().nullable(),
    ...{
      endpoints: texts,
      column_names: texts,
      upstream: texts,
      upstream_refs: texts,
      blocked_by: texts,
      sources: texts,
    },
  })
  .meta({ id: 'ProductSummary' });

const list = route('viewer', {
  method: 'get',
  path: '/api/v1/products',
  tags,
  summary: 'List the products by name, with health and lineage',
  request: { query: z.object({ ...paging(500), majors: z.enum(['highest', 'all']).default('highest') }) },
  responses: { 200: jsonReply(z.array(summary), 'One page') },
});

const describe = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}',
  tags,
  summary: "A product's summary, with its columns, endpoints, versions, partitions and runs",
  request: { params: productNamed },
  responses: { 200: jsonReply(z.object(summary.shape), 'The product') },
});

const partitions = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}/partitions',
  tags,
  summary: "List a product's partitions with their states, newest first, including those that are missing",
  request: { params: productNamed, query: z.object({ ...paging(100), state: z.enum(partitionStates).optional() }) },
  responses: {
    200: jsonReply(
      z.array(
        z.object({
          key: text,
          state: z.enum(partitionStates),
          reason: text.nullable(),
          run_id: text.nullable(),
          row_count: z.number().nullable(),
          bytes: z.number(),
          written_at: text.nullable(),
        }),
      ),
      'One page',
    ),
  },
});

const versions = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}/table-versions',
  tags,
  summary: "List the versions of a product's table, newest first",
  request: { params: productNamed, query: z.object(paging(100)) },
  responses: { 200: jsonReply(z.array(z.object({ version: z.number(), committedAt: text })), 'One page') },
});

const types = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}/types',
  tags,
  summary: "A TypeScript interface for a product's rows",
  request: { params: productNamed },
  responses: { 200: { description: 'A module', content: { 'text/plain': { schema: text } } } },
});

export const catalogRoutes: RouteGroup = (api, services) => {
  const serving = servingOf(services);

  async function find(c: Context<ApiEnv>, reference: string): Promise<[Catalog, Served]> {
    const catalog = await serving.tenant(c.get('caller').tenant).catalog();
    const [served] = catalog.matching(reference);
    if (!served) throw catalog.unknown(reference);
    announceSunset(c, [served]);
    return [catalog, served];
  }

  api.openapi(list, async (c) => {
    const { limit, cursor, majors } = c.req.valid('query');
    const tenant = serving.tenant(c.get('caller').tenant);
    const all = await summarise(tenant.context, await tenant.catalog(), majors);
    return c.json(itemsOf(c, pageOfList(all, { limit, cursor }, referenceTo)));
  });

  api.openapi(partitions, async (c) => {
    const [catalog, served] = await find(c, c.req.valid('param').name);
    const caller = c.get('caller');
    const isMasked = masksPartitions(served.product, maskedColumns(served, await clearanceOf(c.get('db'), caller)));
    const lake = new LakeView(serving.tenant(caller.tenant).context);
    const all = partitionsOf(await partitionStatuses(lake, catalog, served.product), isMasked);
    // A cursor counts from the oldest partition, since a key may be masked.
    const places = new Map(all.map((partition, index) => [partition, String(all.length - index)]));
    const { state, ...page } = c.req.valid('query');
    const chosen = all.filter((partition) => state === undefined || partition.state === state);
    return c.json(
      itemsOf(
        c,
        pageOfList(chosen, page, (partition) => places.get(partition) as string),
      ),
    );
  });

  api.openapi(describe, async (c) => {
    const [catalog, served] = await find(c, c.req.valid('param').name);
    const caller = c.get('caller');
    const masked = maskedColumns(served, await clearanceOf(c.get('db'), caller));
    return c.json(await detailOf(serving.tenant(caller.tenant).context, catalog, served, masked));
  });

  api.openapi(versions, async (c) => {
    const [, served] = await find(c, c.req.valid('param').name);
    const caller = c.get('caller');
    const masked = maskedColumns(served, await clearanceOf(c.get('db'), caller));
    const all = await tableVersions(await openTable(serving.tenant(caller.tenant).context, served.product));
    const page = pageOfList(all, c.req.valid('query'), ({ version }) => String(version));
    return c.json(itemsOf(c, page).map((entry) => maskVersion(served.product, masked, entry)));
  });

  api.openapi(types, async (c) => {
    const [, { product }] = await find(c, c.req.valid('param').name);
    return c.text(exportContract(contractOf(product), 'typescript').text);
  });
};

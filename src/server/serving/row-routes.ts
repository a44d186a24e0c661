// The routes that serve a product's rows.

import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { assertNotRetired } from '../../products/catalog/catalog.ts';
import { templateColumns } from '../../products/manifest/serving-schema.ts';
import { assertUnmasked } from '../../serving/access.ts';
import { endpointOf, noEndpoint } from '../../serving/endpoints.ts';
import { lookUp, lookUpHistory } from '../../serving/lookup/look-up.ts';
import { rowJson, unpack } from '../../serving/lookup/shape.ts';
import { includedColumns } from '../../serving/realtime.ts';
import type { Published } from '../../serving/tenant-serving.ts';
import { aggregates, readSeries } from '../../serving/timeseries.ts';
import { storedText } from '../../serving/values.ts';
import { TrothError } from '../../support/errors.ts';
import { type ApiEnv, jsonReply, type RouteGroup, route } from '../context.ts';
import { InvalidRequestError } from '../problems.ts';
import { announceSunset, dataReply, filtersIn } from './replies.ts';
import { servingOf } from './serving.ts';

export const tags = ['Serving'];
export const productNamed = z.object({ name: z.string().max(200).describe('`orders`, or `orders@1` for one major') });

const row = z.record(z.string(), z.unknown());
const meta = z
  .object({
    product: z.string(),
    version: z.string(),
    table_version: z.number(),
    masked: z.array(z.string()).describe('Columns that are null because the caller is not cleared for them'),
    next_cursor: z.string().optional(),
  })
  .meta({ id: 'RowsMeta' });
const rowsReply = { 200: jsonReply(z.object({ data: z.array(row), meta }), 'Rows of one table version') };
const filter = z.unknown().optional().meta({ type: 'string', description: '`column:value`; or write `?column=value`' });
const usualLimit = 100;
const paging = { limit: z.coerce.number().int().min(1).max(1000).default(usualLimit), cursor: z.string().optional() };
const pageQuery = z.object(paging);

function limitIn(written: string | undefined): number {
  if (written === undefined) return usualLimit;
  const { data, error } = pageQuery.safeParse({ limit: written });
  if (error) throw new InvalidRequestError('query', error.issues);
  return data.limit;
}

const lookupRoute = (path: string, summary: string) =>
  route('viewer', {
    method: 'get',
    path: `/api/v1/products/{name}/${path}`,
    tags,
    summary,
    request: { params: productNamed, query: z.object({ filter, ...paging }) },
    responses: rowsReply,
  });

const realtime = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}/realtime/{key}',
  tags,
  summary: 'One row by its realtime key',
  request: { params: productNamed.extend({ key: z.string() }) },
  responses: { 200: jsonReply(z.object({ data: row, meta }), 'The row') },
});

const time = z.union(
  [z.iso.date(), z.iso.datetime({ offset: true, local: true })],
  'Expected an ISO 8601 date or time',
);
const names = z.string().transform((text) => [...new Set(text.split(',').map((name) => name.trim()))]);
const seriesParameters = {
  from: time.optional(),
  to: time.optional().describe('Not included'),
  bucket: z.string().optional().describe('Such as 15m, 1h, day, week, month or year'),
  aggregate: z.enum(aggregates).default('sum'),
  measures: names.optional(),
  group_by: names.optional(),
  last: z.coerce.number().int().min(1).max(100_000).optional().describe('Only the newest this many'),
};

const timeseries = route('viewer', {
  method: 'get',
  path: '/api/v1/products/{name}/timeseries',
  tags,
  summary: 'The rows in a time range, or their measures by bucket',
  request: { params: productNamed, query: z.object({ filter, ...seriesParameters }) },
  responses: rowsReply,
});

export const rowRoutes: RouteGroup = (api, services) => {
  const serving = servingOf(services);

  async function open(c: Context<ApiEnv>, reference: string): Promise<[Published, masked: string[]]> {
    const caller = c.get('caller');
    const tenant = serving.tenant(caller.tenant);
    const published = await tenant.resolve(reference);
    const { served } = published;
    if (served.sunset) {
      announceSunset(c, [served]);
      assertNotRetired(served, services.now());
    }
    return [published, await tenant.admit(served, caller)];
  }

  const lookups = [
    ['data', 'Look rows up by key and index columns', lookUp],
    ['latest', "The same as /data, under Akili's name", lookUp],
    ['history', 'Every state of one row, under history_mode type_2', lookUpHistory],
  ] as const;
  for (const [path, summary, read] of lookups) {
    // Validating middleware would cost as much as the lookup, so only what a request has is checked.
    api.openAPIRegistry.registerPath(lookupRoute(path, summary));
    api.get(`/api/v1/products/:name/${path}`, async (c) => {
      const [{ served, product, shape, version, lookups: table }, masked] = await open(c, c.req.param('name'));
      if (!shape || !endpointOf(product, 'lookup')) throw noEndpoint(product, 'lookup');
      if (path === 'history' && shape.history !== 'type_2') throw noEndpoint(product, 'type_2 lookup');
      const query = c.req.queries();
      const filters = filtersIn(query, ['limit', 'cursor']);
      const [limit, cursor] = [limitIn(query.limit?.[0]), query.cursor?.[0]];
      await table.ready(product, shape, version);
      const page = await read(table, { product, masked, filters, limit, cursor });
      return dataReply(c, `[${page.rows.join(',')}]`, served, { version: page.version, masked, next: page.next });
    });
  }

  api.openapi(realtime, async (c) => {
    const { name, key } = c.req.valid('param');
    const [published, masked] = await open(c, name);
    const { served, product, shape, version, lookups: table } = published;
    if (!shape?.template) throw noEndpoint(product, 'realtime');
    assertUnmasked(product, masked, templateColumns(shape.template));
    const redis = masked.length === 0 ? await serving.redis() : undefined;
    const cached = await redis?.get(c.get('caller').tenant, published, key);
    if (cached) return dataReply(c, cached, served, { version, masked });

    await table.ready(product, shape, version);
    const found = await table.find(({ template }) => {
      if (template === shape.template) return { where: [['rt', [storedText(key)]]], limit: 1, descending: true };
      throw new TrothError('serving-unavailable', `The realtime keys of ${product.name} are still being loaded`);
    });
    if (!found.rows[0]) throw new TrothError('row-not-found', `${product.name} has no row with this key`);
    const cells = unpack(found.state.shape, found.rows[0].doc);
    const included = includedColumns(product, shape).map(({ name }): [string, string] => [
      name,
      cells.get(name) ?? 'null',
    ]);
    return dataReply(c, rowJson(included, masked), served, { version: found.version, masked });
  });

  api.openapi(timeseries, async (c) => {
    const [published, masked] = await open(c, c.req.valid('param').name);
    const { served, product, version } = published;
    if (!endpointOf(product, 'timeseries') && !product.manifests.serving.visualization?.enabled) {
      throw noEndpoint(product, 'timeseries');
    }
    const { group_by: groupBy = [], ...given } = c.req.valid('query');
    const request = { ...given, groupBy, masked, filters: filtersIn(c.req.queries(), Object.keys(seriesParameters)) };
    const { tenant } = c.get('caller');
    const data = await serving.inTurn(tenant, c.req.raw, (signal) =>
      readSeries(published, request, { signal, memoryLimit: serving.limits.memory }),
    );
    return dataReply(c, data, served, { version, masked });
  });
};

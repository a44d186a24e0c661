// SQL over HTTP.
import assert from 'node:assert';
import { Readable } from 'node:stream';
import { z } from '@hono/zod-openapi';
import { parametersOf } from '../../products/query/parameters.ts';
import { TrothError } from '../../support/errors.ts';
import { hasRole, jsonBody, type RouteGroup, route } from '../context.ts';
import { announceSunset } from './replies.ts';
import { tags } from './row-routes.ts';
import { longestQuery, runQuery } from './run-query.ts';

const mediaTypes = {
  json: 'application/json',
  csv: 'text/csv; charset=utf-8',
  parquet: 'application/vnd.apache.parquet',
};
/** Node's own client refuses a reply whose headers pass 16 KiB. */
const longestHeader = 6000;

const scalar = z.union([
  z.string(),
  z.number().refine((value) => Math.abs(value) <= Number.MAX_SAFE_INTEGER, 'send a number of this size as a string'),
  z.boolean(),
  z.null(),
]);
const parameter = z.union([scalar, z.array(scalar)]);

const query = route('viewer', {
  method: 'post',
  path: '/api/v1/query',
  tags,
  summary: 'One read-only query over the products',
  request: {
    body: jsonBody(
      z.strictObject({
        sql: z.string().min(1).max(longestQuery),
        parameters: z
          .union([z.array(parameter), z.record(z.string(), parameter)])
          .optional()
          .describe('A list for $1, $2 and so on, or an object for $name'),
        as_of: z
          .union([z.string(), z.int().min(0)])
          .optional()
          .describe('A table version, a product version or a time'),
        rejected: z.boolean().default(false).describe('Read what the gate last turned away. Needs the developer role'),
        format: z.enum(['json', 'csv', 'parquet']).default('json'),
      }),
    ),
  },
  responses: {
    200: {
      description: 'The rows. X-Masked-Columns lists the columns that were null for this caller',
      content: {
        'application/json': { schema: z.array(z.record(z.string(), z.unknown())) },
        'text/csv': { schema: z.string() },
        [mediaTypes.parquet]: { schema: z.string().meta({ format: 'binary' }) },
      },
    },
  },
});

export const queryRoute: RouteGroup = (api, services) => {
  api.openapi(query, async (c) => {
    const { sql, parameters = [], as_of, rejected, format } = c.req.valid('json');
    const caller = c.get('caller');
    if (rejected && !hasRole(caller, 'developer'))
      throw new TrothError('forbidden', 'Rejected rows need the developer role');
    if (rejected && as_of !== undefined) throw new TrothError('request-invalid', 'Rejected rows have no as_of');
    const request = { sql, parameters: parametersOf(parameters), asOf: as_of?.toString(), rejected, format };
    const { file, served, masked } = await runQuery(services, caller, request, c.req.raw.signal);
    assert(file);
    announceSunset(c, served);
    const { size } = await file.stat();
    return c.body(Readable.toWeb(file.createReadStream()) as ReadableStream, 200, {
      'content-type': mediaTypes[format],
      'content-length': String(size),
      'cache-control': 'no-store',
      ...(masked.length > 0 && { 'x-masked-columns': masked.join(', ').slice(0, longestHeader) }),
    }) as never;
  });
};

// The keys that a stored connection shares with a pipeline's source.

import * as z from 'zod';

export const text = () => z.string().min(1);
export const parameters = () => z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
export const seconds = () => z.number().positive().max(86_400);

export function authSchema() {
  return z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('bearer'), token: text() }),
    z.strictObject({ type: z.literal('basic'), username: text(), password: z.string().optional() }),
    z.strictObject({
      type: z.literal('api_key'),
      key: text(),
      name: text().optional(),
      in: z.enum(['header', 'query']).optional(),
    }),
    z.strictObject({
      type: z.literal('oauth2_client_credentials'),
      token_url: text(),
      client_id: text(),
      client_secret: text(),
      scope: text().optional(),
      audience: text().optional(),
      in: z.enum(['body', 'header']).optional(),
    }),
  ]);
}

export function paginationSchema() {
  const checked = { check_total: z.boolean().optional() };
  const sent = {
    ...checked,
    param: text().optional(),
    size_param: text().optional(),
    size: z.int().positive().optional(),
    in: z.enum(['query', 'body']).optional(),
  };
  return z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('none') }),
    z.strictObject({ type: z.literal('link_header'), ...checked }),
    z.strictObject({ type: z.literal('next_link'), ...checked, next_path: text().optional() }),
    z.strictObject({
      type: z.literal('page'),
      ...sent,
      start: z.int().min(0).optional(),
      total_pages_path: text().optional(),
    }),
    z.strictObject({
      type: z.literal('offset'),
      ...sent,
      start: z.int().min(0).optional(),
      total_path: text().optional(),
    }),
    z.strictObject({ type: z.literal('cursor'), ...sent, cursor_path: text() }),
  ]);
}

/** How to reach a host. A resource's own `auth`, `headers` and `timeout_seconds` win. */
export function httpShape() {
  return {
    auth: authSchema().optional(),
    headers: parameters().optional(),
    timeout_seconds: seconds().optional(),
    rate_limit_rps: z.number().positive().optional(),
    max_attempts: z.int().min(1).max(100).optional(),
  };
}

/** How files are read, as a connection or a product's input says it. */
export const fileKeys = () => ({
  format: text().optional(),
  delimiter: text().optional(),
  quote: text().optional(),
  encoding: text().optional(),
  skip_rows: z.int().min(0).optional(),
  sheet: text().optional(),
  records_path: text().optional(),
});

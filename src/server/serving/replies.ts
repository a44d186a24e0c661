// Replies and filters that the serving routes share.

import type { Context } from 'hono';
import type { Served } from '../../products/catalog/catalog.ts';
import type { Sunset } from '../../products/lifecycle.ts';
import type { Filters } from '../../serving/lookup/look-up.ts';
import { TrothError } from '../../support/errors.ts';

const mostFilterValues = 1000;

/** RFC 8594 and RFC 9745, for the major that retires first. */
export function announceSunset(c: Context, read: Served[]): void {
  const [first] = read
    .filter((served): served is Served & { sunset: Sunset } => served.sunset !== undefined)
    .sort((a, b) => a.sunset.retiresAt.getTime() - b.sunset.retiresAt.getTime());
  if (!first) return;
  const { retiresAt, deprecatedAt, successor } = first.sunset;
  c.header('sunset', retiresAt.toUTCString());
  c.header('deprecation', `@${Math.floor(deprecatedAt.getTime() / 1000)}`);
  c.header('link', `</api/v1/products/${first.product.name}@${successor}>; rel="successor-version"`);
}

/** `data` is JSON text already, so that no number passes through a double. */
export function dataReply(
  c: Context,
  data: string,
  { product, sunset }: Served,
  { version, masked, next }: { version: number; masked: string[]; next?: string | undefined },
): never {
  const meta = { product: product.name, version: product.version, table_version: version, masked, next_cursor: next };
  const headers = { 'content-type': 'application/json', 'cache-control': 'no-store' };
  const body = `{"data":${data},"meta":${JSON.stringify(meta)}}`;
  // A plain response skips the slow merging of headers, which only a sunset needs.
  return (sunset ? c.body(body, 200, headers) : new Response(body, { headers })) as never;
}

/** Every parameter but the route's own names a column. `filter=column:value` can name any. */
export function filtersIn(query: Record<string, string[]>, own: string[]): Filters {
  const filters = new Map<string, string[]>();
  let count = 0;
  for (const [parameter, values] of Object.entries(query)) {
    if (own.includes(parameter)) continue;
    for (const text of values) {
      const colon = parameter === 'filter' ? text.indexOf(':') : undefined;
      if (colon === -1) throw new TrothError('request-invalid', 'Write a filter as column:value');
      if (++count > mostFilterValues)
        throw new TrothError('request-invalid', `Filter on at most ${mostFilterValues} values`);
      const column = colon === undefined ? parameter : text.slice(0, colon);
      filters.set(column, [...(filters.get(column) ?? []), colon === undefined ? text : text.slice(colon + 1)]);
    }
  }
  return filters;
}

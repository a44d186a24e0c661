// Reading and building http(s) URLs.

import { TrothError } from '../support/errors.ts';

export interface Endpoint {
  /** An IPv6 address has no brackets. */
  host: string;
  port: number;
}

export function endpointOf({ hostname, port, protocol }: URL): Endpoint {
  return { host: hostname.replace(/[[\]]/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

export function parseHttpUrl(text: string, what: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  // A key may be in the query under any name.
  const shown = text.replace(/\?.*/s, '');
  throw new TrothError('location-invalid', `${what} "${shown}" is not an http:// or https:// URL`);
}

/** `base`, then the key with each step escaped. */
export function urlBelow(base: string, key: string, query: Record<string, string> = {}): URL {
  const path = key.split('/').map(encodeURIComponent).join('/');
  const pairs = Object.entries(query).map((pair) => pair.map(encodeURIComponent).join('='));
  return new URL(`${base.replace(/\/$/, '')}${path && '/'}${path}${pairs.length > 0 ? '?' : ''}${pairs.join('&')}`);
}

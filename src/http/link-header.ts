// Reads the next page from a `Link` header.

/** The target of `rel="next"` in a reply's `Link` header, as written. */
export function nextLinkOf(headers: Pick<Headers, 'get'>): string | undefined {
  for (const [, target, parameters = ''] of headers.get('link')?.matchAll(/<([^>]*)>([^<]*)/g) ?? []) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? [];
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes('next')) return target;
  }
  return undefined;
}

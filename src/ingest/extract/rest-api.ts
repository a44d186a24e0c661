// Reads a REST resource, page by page.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { encodingsOf } from '../../support/secrets.ts';
import type { PageRequest, RestApiSource, RestResource, SourceRecord } from '../source-config.ts';
import { parseExactJson, stringifyExactJson } from './exact-json.ts';
import { assertSameOrigin, type Extraction, type ExtractRequest, type Fingerprints } from './extraction.ts';
import { asTexts, HttpClient, parseUrl, type Reply, shownUrl } from './http-client.ts';
import { type Page, Pager } from './paging.ts';
import { normalise, selectRecords } from './records.ts';

export const largestJsonDocument = 256 * 2 ** 20;

// A shorter secret could be a word of the data.
const shortestMaskedInPayload = 8;

async function readText({ body, url }: Reply): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > largestJsonDocument) {
      throw new TrothError('reply-too-large', `The reply from ${shownUrl(url)} is larger than 256 MiB`, {
        hint: 'Ask for smaller pages.',
      });
    }
  }
  return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
}

/** Some APIs report a failure under status 200. Loaded as a record, it would replace a whole table. */
function assertNoFailure(body: unknown, url: URL): void {
  if (!isRecord(body)) return;
  const isReported = [body.error, body.errors].flat().some(Boolean);
  const isEnvelope = Object.keys(body).every((key) =>
    /^(errors?|data|extensions|message|ok|success|status|code)$/.test(key),
  );
  if (isReported && isEnvelope) throw new TrothError('api-error', `The reply from ${shownUrl(url)} reports an error`);
}

/** A notice such as `{"message": "Slow down"}` has no fixed form, but it is not the list that came before. */
function assertStillList({ body, records, url }: Page, seen: Fingerprints): void {
  if (records[0] !== body) seen.isList = true;
  else if (seen.isList) {
    const keys =
      Object.keys(body as object)
        .slice(0, 20)
        .join(', ') || 'none';
    throw new TrothError(
      'records-missing',
      `The reply from ${shownUrl(url)} has no list of records, unlike earlier ones`,
      {
        hint: `Its keys are: ${keys}. If the API has changed, set records_path, or pass --force-reload once.`,
      },
    );
  }
}

function firstRequest(source: RestApiSource, resource: RestResource, start: string | undefined): PageRequest {
  const base = source.base_url ? `${source.base_url.replace(/\/+$/, '')}/` : undefined;
  const endpoint = resource.endpoint ?? resource.endpoint_path ?? '';
  const cursorName = resource.incremental?.param;
  return {
    method: (resource.http_method ?? (resource.body ? 'POST' : 'GET')).toUpperCase(),
    url: parseUrl(endpoint, base && parseUrl(base)).href,
    headers: asTexts({ accept: 'application/json, */*;q=0.5' }, source.headers, resource.headers),
    query_params: asTexts(resource.query_params, cursorName && start !== undefined ? { [cursorName]: start } : {}),
    body: resource.body,
    timeout_seconds: resource.timeout_seconds ?? source.timeout_seconds ?? 30,
  };
}

export function readRestApi(source: RestApiSource, resource: RestResource, request: ExtractRequest): Extraction {
  const origin = shownUrl(
    parseUrl(source.base_url || new URL('/', firstRequest(source, resource, undefined).url).href),
  ).replace(/\/+$/, '');
  assertSameOrigin(request, origin);
  const fingerprints = { isList: request.known?.isList, origin };
  return { kind: 'records', batches: readPages(source, resource, request, fingerprints), fingerprints };
}

/** The records of one resource, a page at a time. */
async function* readPages(
  source: RestApiSource,
  resource: RestResource,
  { start, fetch, signal, keepPage }: ExtractRequest,
  seen: Fingerprints,
): AsyncIterable<SourceRecord[]> {
  const pager = new Pager(resource.pagination ?? source.pagination, resource.pagination_strategy);
  const first = pager.first(firstRequest(source, resource, start));
  const stop = new AbortController();
  const client = new HttpClient({
    home: parseUrl(source.base_url || first.url),
    source,
    auth: resource.auth ?? source.auth,
    authHook: resource.auth_hook,
    fetch,
    signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
  });
  const fetchPage = (request: PageRequest): Promise<Page & { text: string }> =>
    client.request(request, async (reply) => {
      const { url, headers } = reply;
      if (reply.status === 204) return { request, url, headers, text: '', body: [], records: [] };
      const text = await readText(reply);
      const body = parseExactJson(text);
      assertNoFailure(body, url);
      const records = selectRecords(body, resource.records_path, `the reply from ${shownUrl(url)}`);
      return { request, url, headers, text, body, records };
    });
  const withoutSecrets = (text: string): string =>
    [...client.credentials.secrets]
      .filter((secret) => secret.length >= shortestMaskedInPayload)
      .flatMap(encodingsOf)
      .sort((first, second) => second.length - first.length)
      .reduce((masked, secret) => masked.replaceAll(secret, '***'), text);

  try {
    for (let coming: ReturnType<typeof fetchPage> | undefined = fetchPage(first); coming; ) {
      const page: Page & { text: string } = await coming;
      assertStillList(page, seen);
      const { next, isKept } = pager.read(page);
      // The API works on the next page while this one is staged. Its failure is thrown when it is awaited.
      coming = next && fetchPage(next);
      coming?.catch(() => {});
      await nextTurn();
      if (!isKept) continue;
      const records = normalise(page.records, resource.resource_normaliser);
      // What a normaliser strips must not be kept either.
      if (page.text)
        await keepPage?.(withoutSecrets(resource.resource_normaliser ? stringifyExactJson(records) : page.text));
      yield records;
    }
  } finally {
    stop.abort();
  }
}

// Azure Blob Storage, as a bucket.

import { addAbortSignal, pipeline, Readable, Transform } from 'node:stream';
import type { ContainerClient, RestError } from '@azure/storage-blob';
import { defaultIdleTimeoutMs, webStreamOf } from '../../http/client.ts';
import { TrothError } from '../../support/errors.ts';
import type { StoreAccess } from '../data-file.ts';
import { type AzureLocation, containerClient, findAccount } from './azure-account.ts';
import type { BucketRequest, BucketService } from './bucket.ts';

/** `scheme://container/key`, `scheme://container@account.host/key` or `scheme://account.host/container/key`. */
export function parseAzureLocation(location: string): AzureLocation {
  const forms = [
    /^(?<name>\w+:\/\/(?<container>[\w$-]+)(?:@(?<host>[\w.-]+))?)(?:\/|$)(?<key>.*)/s,
    /^(?<name>\w+:\/\/(?<host>[\w.-]+)\/(?<container>[\w$-]+))(?:\/|$)(?<key>.*)/s,
  ];
  const { name, host, container, key = '' } = forms.map((form) => form.exec(location)?.groups).find(Boolean) ?? {};
  if (!name || !container) throw new TrothError('location-invalid', `${location} names no Azure container`);
  const blobHost = host?.includes('.') ? host.replace('.dfs.', '.blob.') : host && `${host}.blob.core.windows.net`;
  return { name, host: blobHost, container, key: /^https:/i.test(location) ? decodeURIComponent(key) : key };
}

const objectHeaders = ['content-length', 'content-range', 'etag', 'last-modified', 'retry-after'];

interface Answer {
  response: { status: number; headers: { get(name: string): string | undefined } };
  content: NodeJS.ReadableStream | string;
}

/** One page, as JSON for `readListing`. */
async function listBlobs(
  client: ContainerClient,
  query: Record<string, string>,
  abortSignal: AbortSignal,
): Promise<Answer> {
  const { prefix, delimiter, marker } = query;
  const options = { prefix, includeMetadata: true, abortSignal };
  const blobs = delimiter ? client.listBlobsByHierarchy(delimiter, options) : client.listBlobsFlat(options);
  for await (const { segment, continuationToken, _response } of blobs.byPage({ continuationToken: marker })) {
    // A Data Lake account lists each folder as an empty blob with this mark.
    const files = segment.blobItems.filter(({ metadata }) => metadata?.hdi_isfolder !== 'true');
    const objects = files.map(({ name, properties: { contentLength, lastModified, etag } }) => ({
      key: name,
      size: contentLength,
      modifiedAt: lastModified,
      etag: etag?.replace(/^[^"].*/, '"$&"'),
    }));
    return { response: _response, content: JSON.stringify({ objects, nextPage: continuationToken || undefined }) };
  }
  throw new Error('the listing has no page');
}

async function ask(client: ContainerClient, request: BucketRequest, abortSignal: AbortSignal): Promise<Answer> {
  const { method, key, query, headers = {} } = request;
  if (query) return listBlobs(client, query, abortSignal);
  const blob = client.getBlobClient(key);
  if (method === 'HEAD') return { response: (await blob.getProperties({ abortSignal }))._response, content: '' };
  const [first = 0, last] = headers.range?.match(/\d+/g)?.map(Number) ?? [];
  const { _response, readableStreamBody } = await blob.download(first, last === undefined ? last : last - first + 1, {
    conditions: { ifMatch: headers['if-match'] },
    maxRetryRequests: 0,
    abortSignal,
  });
  return { response: _response, content: readableStreamBody ?? '' };
}

/** The client throws on a refusal, and waits for ever on a silent server. `Bucket` wants a reply or a failure. */
async function replyTo(
  client: ContainerClient,
  request: BucketRequest,
  signal: AbortSignal | undefined,
): Promise<Response> {
  const idle = new AbortController();
  const timer = setTimeout(
    () => idle.abort(new Error(`no answer within ${defaultIdleTimeoutMs / 1000} s`)),
    defaultIdleTimeoutMs,
  );
  const stop = AbortSignal.any([idle.signal, ...(signal ? [signal] : [])]);
  const { response, content } = await ask(client, request, stop).catch((error: RestError): Answer => {
    const { response } = error;
    if (response && response.status >= 300) return { response, content: response.bodyAsText ?? '' };
    clearTimeout(timer);
    throw stop.reason ?? error;
  });
  const stream = new Transform({
    transform(chunk, _, done) {
      timer.refresh();
      done(null, chunk);
    },
  });
  const source = typeof content === 'string' ? Readable.from([content]) : content;
  pipeline(source, addAbortSignal(stop, stream), () => clearTimeout(timer));
  const headers = new Headers();
  for (const name of objectHeaders) {
    const value = response.headers.get(name);
    if (value !== undefined) headers.set(name, value);
  }
  return new Response(webStreamOf(stream), { status: response.status, headers });
}

/** Blob Storage through Microsoft's client, which also serves Data Lake Storage accounts. */
export function azureService(location: AzureLocation, access: StoreAccess): BucketService {
  const account = findAccount(location, access);
  let client: Promise<ContainerClient> | undefined;
  return {
    name: location.name,
    async send(request) {
      client ??= containerClient(account, location.container);
      return replyTo(await client, request, access.signal);
    },
    listQuery: (prefix, { shallow }, pageToken) => ({
      ...(prefix && { prefix }),
      ...(shallow && { delimiter: '/' }),
      ...(pageToken && { marker: pageToken }),
    }),
    readListing: (json) => JSON.parse(json, (name, value) => (name === 'modifiedAt' ? new Date(value) : value)),
    accessHint: () => account.accessHint,
  };
}

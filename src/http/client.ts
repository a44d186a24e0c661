// The one HTTP client. Every request takes the environment's proxy and passes the tenants' network guard.

import { setMaxListeners } from 'node:events';
import { pipeline, type Readable, type Transform } from 'node:stream';
import type { ConnectionOptions } from 'node:tls';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { trothVersion } from '../support/package.ts';

export interface HttpRequest {
  method?: string | undefined;
  headers?: Headers | Record<string, string> | undefined;
  body?: string | Uint8Array | Readable | undefined;
  signal?: AbortSignal | undefined;
  /** How long the server may be silent. A slow download that keeps coming is left alone. */
  idleTimeoutMs?: number | undefined;
  /** Requests that share this object share connections. */
  tls?: ConnectionOptions | undefined;
  /** Leaves the reply's content encoding on, as a byte range of a stored object needs. */
  raw?: boolean | undefined;
}

export const defaultIdleTimeoutMs = 60_000;

const statusesWithoutBody = new Set([204, 205, 304]);
const decoders: Record<string, () => Transform> = {
  gzip: createUnzip,
  'x-gzip': createUnzip,
  deflate: createUnzip,
  br: createBrotliDecompress,
};

/** Sends one request, and follows no redirect. Unlike `fetch`, it takes a certificate authority and can give raw bytes. */
export async function send(target: URL | string, request: HttpRequest = {}): Promise<Response> {
  const { method = 'GET', body, signal, idleTimeoutMs = defaultIdleTimeoutMs, tls, raw } = request;
  const url = new URL(target);
  const given = Object.fromEntries(new Headers(request.headers));
  const rethrow = (error: NodeJS.ErrnoException): never => {
    const isSilence = error.code === 'UND_ERR_HEADERS_TIMEOUT' || error.code === 'UND_ERR_BODY_TIMEOUT';
    throw isSilence ? new Error(`no answer within ${idleTimeoutMs / 1000} s`) : error;
  };
  const { dispatcherFor } = await import('./dispatcher.ts');
  signal?.throwIfAborted();
  const sent = dispatcherFor(url, tls).request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    // Unless gzip is accepted, Google Cloud Storage unpacks gzipped objects and ignores ranges.
    headers: { 'user-agent': `troth/${trothVersion}`, accept: '*/*', 'accept-encoding': 'gzip', ...given },
    body,
    signal,
    headersTimeout: idleTimeoutMs,
    bodyTimeout: idleTimeoutMs,
  });
  const reply = await unlessAborted(sent, signal).catch(rethrow);
  const init = { status: reply.statusCode, statusText: reply.statusText, headers: headersOf(reply) };
  if (method === 'HEAD' || statusesWithoutBody.has(init.status)) {
    await reply.body.dump();
    return new Response(null, init);
  }
  const decoder = raw ? undefined : decoders[String(init.headers.get('content-encoding')).toLowerCase()];
  return new Response(webStreamOf(decoder ? pipeline(reply.body, decoder(), () => {}) : reply.body, rethrow), init);
}

/** undici notices an abort only once it has connected. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    // Many requests at once may share a signal, which Node would report as a leak.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

function headersOf({ headers }: Dispatcher.ResponseData): Headers {
  return new Headers(
    Object.entries(headers).flatMap(([name, values = []]) => [values].flat().map((value) => [name, value])),
  );
}

/** `Readable.toWeb` copies every chunk, and on Node 20 crashes the process when it is cancelled in mid flow. */
export function webStreamOf(stream: Readable, onError?: (error: Error) => never): ReadableStream<Uint8Array> {
  // An error that comes before the first read is thrown by that read.
  const chunks = stream.on('error', () => {})[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next().catch(onError);
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void stream.destroy(),
  });
}

/** A reply's bytes as they arrive. Reading throws if the reply is cut short. */
export function chunksOf({ body }: Response): AsyncIterable<Uint8Array> {
  return body ?? new Blob().stream();
}

export function modifiedAtOf({ headers }: Response): Date | undefined {
  const time = Date.parse(String(headers.get('last-modified')));
  return Number.isNaN(time) ? undefined : new Date(time);
}

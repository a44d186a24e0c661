import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { TrothError } from '../../support/errors.ts';
import { trothVersion } from '../../support/package.ts';

export interface HttpRequest {
  url: URL;
  method?: string | undefined;
  headers?: Record<string, string> | undefined;
  body?: Uint8Array | Readable | undefined;
}

export interface Reply {
  status: number;
  headers: { get(name: string): string | null };
  /** The bytes as sent. Reading throws if the reply is cut short. */
  stream: IncomingMessage;
  body: { cancel(): void };
}

export const idleTimeoutMs = 60_000;

/** One request. Not `fetch`, which would unpack ranges of an object stored with a content encoding, and is slower. */
export function send({ url, method = 'GET', headers, body }: HttpRequest, signal?: AbortSignal): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const options = { method, headers: { 'user-agent': `troth/${trothVersion}`, ...headers }, timeout: idleTimeoutMs };
    const request = (url.protocol === 'https:' ? secureRequest : plainRequest)(url, options, (stream) => {
      const get = (name: string): string | null => stream.headers[name]?.toString() ?? null;
      resolve({
        status: stream.statusCode ?? 0,
        headers: { get },
        stream,
        body: { cancel: () => void stream.resume() },
      });
    });
    const abort = (): void => void request.destroy(signal?.reason);
    signal?.addEventListener('abort', abort);
    request.on('close', () => signal?.removeEventListener('abort', abort));
    request.on('error', reject);
    request.on('timeout', () => request.destroy(new Error(`nothing arrived for ${idleTimeoutMs / 1000} s`)));
    if (signal?.aborted) abort();
    else if (body instanceof Readable) body.on('error', (error) => request.destroy(error)).pipe(request);
    else request.end(body);
  });
}

export const isSuccess = ({ status }: Reply): boolean => status >= 200 && status < 300;
export const textOf = async ({ stream }: Reply): Promise<string> => (await buffer(stream)).toString();

export function modifiedAtOf({ headers }: Reply): Date | undefined {
  const time = new Date(headers.get('last-modified') ?? '');
  return Number.isNaN(time.getTime()) ? undefined : time;
}

export function parseHttpUrl(text: string, what: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new TrothError('location-invalid', `${what} "${text}" is not an http:// or https:// URL`);
}

/** `base`, then the key with each step escaped. */
export function urlBelow(base: string, key: string, query: Record<string, string> = {}): URL {
  const path = key.split('/').map(encodeURIComponent).join('/');
  const pairs = Object.entries(query).map((pair) => pair.map(encodeURIComponent).join('='));
  return new URL(`${base.replace(/\/$/, '')}${path && '/'}${path}${pairs.length > 0 ? '?' : ''}${pairs.join('&')}`);
}

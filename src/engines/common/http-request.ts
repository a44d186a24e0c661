import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import type { Tls } from './tls.ts';

export interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body?: string | undefined;
  tls?: Tls | undefined;
}

const silenceLimitMs = 120_000;

/** As `fetch`, which cannot be given a certificate authority. It follows no redirect. */
export function sendRequest(url: string, { method, headers, body, tls }: HttpRequest): Promise<Response> {
  return new Promise((resolve, reject) => {
    const send = url.startsWith('https:') ? secureRequest : plainRequest;
    const request = send(url, { method, headers, timeout: silenceLimitMs, ...tls?.options }, (reply) => {
      const wait = reply.headers['retry-after'];
      buffer(reply)
        .then(
          (bytes) =>
            new Response(bytes.length > 0 ? new Uint8Array(bytes) : null, {
              status: reply.statusCode,
              headers: wait ? { 'retry-after': wait } : {},
            }),
        )
        .then(resolve, reject);
    });
    request.on('timeout', () => request.destroy(new Error('the server stopped answering')));
    request.on('error', reject).end(body);
  });
}

/** Splits a host as people paste it: with or without a scheme, a port or a trailing slash. */
export function splitHost(written: string): { host: string; port: number | undefined; scheme: string | undefined } {
  const [, scheme, host = written, port] =
    /^(?:(https?):\/\/)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?\/?$/i.exec(written) ?? [];
  return { host, port: port ? Number(port) : undefined, scheme: scheme?.toLowerCase() };
}

// Requests whose cost grows with a tenant's documents are answered by a worker, so that they hold up nobody else.

import type { Context } from 'hono';
import type { Settings } from '../config/settings.ts';
import type { Log } from './log.ts';
import type { Part } from './workers/forwarded-request.ts';
import { Workers } from './workers/workers.ts';

/** Answers the request in hand from a worker, in the tenant's turn. */
export type Forward = (c: Context, tenant: string) => Promise<Response>;

/** Thrown by `leaveServerThread`, and caught where the request can be forwarded. */
export class LargeRequest extends Error {}

const largeJsonLength = 512 * 1024;

let isWorker = false;

export function becomeWorker(): void {
  isWorker = true;
}

/** Starts the request again in a worker, unless it is in one. Call it before anything has been changed. */
export function leaveServerThread(): void {
  if (!isWorker) throw new LargeRequest();
}

export function leaveIfLargeJson(json: string): void {
  if (json.length > largeJsonLength) leaveServerThread();
}

/** Reading a contract costs far more than parsing it, and a short one can expand through its definitions. */
export const largeContract = { length: 64 * 1024, marker: '"$ref"' };

export function leaveIfLargeContract(json: string): void {
  if (json.length > largeContract.length || json.includes(largeContract.marker)) leaveServerThread();
}

/** These workers are apart from those that run a tenant's SQL, and so are not under its network rules. */
export class RequestWorkers {
  readonly #settings: Settings;
  readonly #log: Log;
  #workers: Workers | undefined;

  constructor(settings: Settings, log: Log) {
    this.#settings = settings;
    this.#log = log;
  }

  async forward(c: Context, tenant: string, part: Part): Promise<Response> {
    const { method, url, raw } = c.req;
    const body = Buffer.from(method === 'GET' ? '' : await c.req.text()).toString('base64');
    this.#workers ??= new Workers(this.#settings);
    // A page waits for the API, so the two cannot share a turn.
    const author = { tenant: `${tenant} ${part.kind}`, actor: 'server' };
    const reply = await this.#workers.forward(author, { part, method, url, headers: [...raw.headers], body });
    for (const entry of reply.logged) this.#log(...entry);
    return new Response(reply.body ? Buffer.from(reply.body, 'base64') : null, reply);
  }

  async close(): Promise<void> {
    await this.#workers?.close();
  }
}

// Requests to a bucket, with retries and clear errors.

import type { Readable } from 'node:stream';
import { modifiedAtOf } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { TrothError } from '../../support/errors.ts';
import { decodeXml } from '../../support/xml.ts';
import type { StoreAccess } from '../data-file.ts';
import type { StoredObject } from '../object-store.ts';

export interface BucketRequest {
  method?: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** Empty for the bucket itself. */
  key: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  /** Called once per attempt. */
  body?: () => Uint8Array | Readable;
}

export interface ListOptions {
  /** Services that can, start after this key. */
  after?: string | undefined;
  /** Only the objects directly in the prefix's folder. */
  shallow?: boolean | undefined;
}

/** What differs between S3 and Azure. */
export interface BucketService {
  /** Such as `s3://orders`. */
  name: string;
  /** Signs and sends, once. */
  send(request: BucketRequest): Promise<Response>;
  listQuery(prefix: string, options: ListOptions, pageToken: string | undefined): Record<string, string>;
  /** Undefined when the text is no listing. */
  readListing(xml: string): { objects: StoredObject[]; nextPage: string | undefined } | undefined;
  /** What to do about a refusal, given the credentials that were used. */
  accessHint(): string;
}

const mostObjects = 1_000_000;

/** A bucket or container, with retries and errors that name the cause. */
export class Bucket {
  readonly name: string;
  readonly access: StoreAccess;
  readonly #service: BucketService;

  constructor(service: BucketService, access: StoreAccess) {
    this.name = service.name;
    this.access = access;
    this.#service = service;
  }

  /** `read` gets a successful reply, or one whose status is in `expected`. */
  call<Result>(
    request: BucketRequest,
    read: (reply: Response) => Promise<Result>,
    expected: number[] = [],
  ): Promise<Result> {
    const target = `${this.name}/${request.key || (request.query?.prefix ?? '')}`;
    const readOrThrow = async (reply: Response): Promise<Result> => {
      if (!reply.ok && !expected.includes(reply.status)) throw this.#failure(target, reply.status, await reply.text());
      return read(reply);
    };
    return withRetries(target, () => this.#service.send(request), readOrThrow, { signal: this.access.signal });
  }

  /** Undefined when it is not there. Without the right to list, S3 refuses a missing key, so a refusal counts too. */
  describe(key: string): Promise<StoredObject | undefined> {
    const read = async (reply: Response): Promise<StoredObject | undefined> => {
      if (!reply.ok) return undefined;
      const size = Number(reply.headers.get('content-length'));
      return { key, size, modifiedAt: modifiedAtOf(reply), etag: reply.headers.get('etag') ?? undefined };
    };
    return this.call({ method: 'HEAD', key }, read, [400, 401, 403, 404]);
  }

  async list(prefix: string, options: ListOptions = {}): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    let pageToken: string | undefined;
    do {
      const query = this.#service.listQuery(prefix, options, pageToken);
      const page = await this.call({ key: '', query }, async (reply) => this.#service.readListing(await reply.text()));
      if (!page || (page.nextPage && page.nextPage === pageToken)) {
        const message = `The store's answer to listing ${this.name}/${prefix} is not a complete listing`;
        throw new TrothError('store-failed', message, { hint: 'Check the endpoint.' });
      }
      objects.push(...page.objects.filter(({ key }) => key > (options.after ?? '')));
      if (objects.length > mostObjects) {
        const message = `${this.name}/${prefix} holds more than ${mostObjects} objects`;
        throw new TrothError('limit-exceeded', message, { hint: 'Narrow the location.' });
      }
      pageToken = page.nextPage;
    } while (pageToken);
    return objects.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  // Only the code and first line are shown: the rest of such a reply can quote the signed request and its token.
  #failure(target: string, status: number, xml: string): TrothError {
    const said = [/<Code>([^<]*)/, /<Message>([^<\n]{0,200})/].flatMap((part) => part.exec(xml)?.[1] ?? []);
    const cause = [`HTTP ${status}`, ...said.map(decodeXml)].join(', ');
    if (status === 404) return new TrothError('data-missing', `There is nothing at ${target} (${cause})`);
    if (status === 412 || status === 416) return changedWhileRead(target);
    if (status !== 401 && status !== 403)
      return new TrothError('store-failed', `The request for ${target} failed (${cause})`);
    return new TrothError('access-denied', `Access to ${target} was refused (${cause})`, {
      hint: this.#service.accessHint(),
    });
  }
}

export function changedWhileRead(target: string): TrothError {
  return new TrothError('data-changed', `${target} changed while it was being read`, { hint: 'Run again.' });
}

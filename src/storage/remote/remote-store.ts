// An object store in a bucket.

import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { StoreAccess } from '../data-file.ts';
import type { ObjectStore, StoredObject } from '../object-store.ts';
import type { Bucket } from './bucket.ts';
import { download } from './download.ts';
import { openBucket } from './open-bucket.ts';
import { uploadFile, withContent } from './s3-upload.ts';

const probeKey = '_troth/v1/conditional-put-probe';

/** A prefix in a bucket. Only S3 is written to. */
export class RemoteStore implements ObjectStore {
  readonly location: string;
  readonly #bucket: Bucket;
  readonly #root: string;
  #probe: Promise<void> | undefined;

  private constructor(bucket: Bucket, folder: string) {
    this.#bucket = bucket;
    this.#root = folder && `${folder}/`;
    this.location = `${bucket.name}/${this.#root}`.slice(0, -1);
  }

  static async open(location: string, access: StoreAccess): Promise<RemoteStore> {
    const { bucket, key } = await openBucket(location, access);
    return new RemoteStore(bucket, key.replace(/\/+$/, ''));
  }

  async list(prefix = '', after?: string): Promise<StoredObject[]> {
    const objects = await this.#bucket.list(this.#root + prefix, { after: after && this.#root + after });
    return objects.map((object) => ({ ...object, key: object.key.slice(this.#root.length) }));
  }

  get(key: string): Promise<Buffer | undefined> {
    const read = async (reply: Response): Promise<Buffer | undefined> =>
      reply.ok ? Buffer.from(await reply.arrayBuffer()) : undefined;
    return this.#bucket.call({ key: this.#root + key }, read, [404]);
  }

  localPaths(objects: StoredObject[], scratch: Scratch, parquetColumns?: string[]): Promise<string[]> {
    const inBucket = objects.map((object) => ({ ...object, key: this.#root + object.key }));
    return download(this.#bucket, inBucket, scratch, parquetColumns);
  }

  async put(key: string, content: string | Uint8Array): Promise<void> {
    await this.#writable.call({ method: 'PUT', key: this.#root + key, ...withContent(content) }, (reply) =>
      reply.text(),
    );
  }

  async putIfAbsent(key: string, content: string | Uint8Array): Promise<boolean> {
    this.#probe ??= this.#assertConditionsHold();
    await this.#probe.catch((error) => {
      this.#probe = undefined;
      throw error;
    });
    return this.#putOnce(key, content);
  }

  async putFile(key: string, path: string): Promise<void> {
    await uploadFile(this.#writable, this.#root + key, path);
  }

  async delete(key: string): Promise<void> {
    await this.#writable.call({ method: 'DELETE', key: this.#root + key }, (reply) => reply.text(), [404]);
  }

  get #writable(): Bucket {
    if (this.location.startsWith('s3://')) return this.#bucket;
    throw new TrothError('store-read-only', `${this.location} cannot be written to`, {
      hint: 'Use a local folder or S3.',
    });
  }

  #putOnce(key: string, content: string | Uint8Array): Promise<boolean> {
    const read = async (reply: Response): Promise<boolean> => {
      // 409 means that another put is under way, which may yet fail. Trying again gives the outcome.
      if (reply.status === 409) throw new Error('another writer holds the key');
      return reply.ok;
    };
    const request = { key: this.#root + key, ...withContent(content, { 'if-none-match': '*' }) };
    return this.#writable.call({ method: 'PUT', ...request }, read, [409, 412]);
  }

  /** Some S3-compatible stores ignore the condition, and would let a second writer overwrite the first. */
  async #assertConditionsHold(): Promise<void> {
    if (!((await this.#putOnce(probeKey, 'probe')) && (await this.#putOnce(probeKey, 'probe')))) return;
    const message = `The store at ${this.location} ignores conditional writes, so two writers could overwrite each other`;
    throw new TrothError('store-unsafe', message, { hint: 'Use a store that honours If-None-Match on PUT.' });
  }
}

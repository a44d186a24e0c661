// A product's keys in Redis.

import type { Redis } from 'ioredis';
import type { Settings } from '../config/settings.ts';
import type { DeltaTable } from '../formats/delta/delta-table.ts';
import type { ProductContext } from '../products/context.ts';
import { type Product, primaryKeyOf } from '../products/manifest/product.ts';
import { secondsOf } from '../products/manifest/quantities.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { loadOptional } from '../support/package.ts';
import { present } from '../support/present.ts';
import { rememberSecret } from '../support/secrets.ts';
import { quoteName } from '../support/sql-text.ts';
import { endpointOf } from './endpoints.ts';
import { LakeReader } from './lake-reader.ts';
import { packedRow, realtimeKey, rowJson, type Shape, unpack } from './lookup/shape.ts';
import { withLease } from './sink-lease.ts';

/** The version that a product's keys should hold. */
export interface RealtimeSource {
  product: Product;
  shape: Shape;
  version: number;
}

export function includedColumns(product: Product, { columns }: Shape): Shape['columns'] {
  const included = endpointOf(product, 'realtime')?.config.include_columns;
  return included ? columns.filter(({ name }) => included.includes(name)) : columns;
}

/** Keys are `{prefix}:{key}`. The prefix alone holds the version of all of them, and is absent while they change. */
const prefixOf = (tenant: string, { name, manifests }: Product): string =>
  `${tenant}:${manifests.product.metadata.domain}:${name}`;
const markOf = ({ product, version }: Omit<RealtimeSource, 'shape'>): string => `${product.version}:${version}`;

export class RealtimeKeys {
  readonly #redis: Redis;
  readonly #connected: Promise<void>;
  #lastError: unknown = 'it is not connected';

  private constructor(redis: Redis) {
    this.#redis = redis.on('error', (error) => {
      this.#lastError = error;
    });
    this.#connected = redis.connect().catch(() => {});
  }

  /** Nothing unless `TROTH_REDIS_URL` is set. */
  static async open(settings: Settings): Promise<RealtimeKeys | undefined> {
    const url = settings.get('TROTH_REDIS_URL');
    if (url === undefined) return undefined;
    if (!/^rediss?:\/\//.test(url) || !URL.canParse(url)) {
      throw new TrothError('setting-invalid', 'TROTH_REDIS_URL must look like redis://host:6379 or rediss://host:6379');
    }
    rememberSecret(new URL(url).password);
    const { Redis } = await loadOptional('ioredis', () => import('ioredis'));
    const options = { lazyConnect: true, enableOfflineQueue: false, maxRetriesPerRequest: 0, commandTimeout: 5000 };
    return new RealtimeKeys(new Redis(url, options));
  }

  /** Nothing when the key has expired, is of another version or cannot be reached. */
  async get(tenant: string, source: Omit<RealtimeSource, 'shape'>, key: string): Promise<string | undefined> {
    const prefix = prefixOf(tenant, source.product);
    const [mark, row] = await this.#redis.mget(prefix, `${prefix}:${key}`).catch(() => []);
    return (mark === markOf(source) && row) || undefined;
  }

  /** Rewrites the product's keys unless they hold this version already. */
  async catchUp(context: ProductContext, table: DeltaTable, source: RealtimeSource): Promise<void> {
    await this.#ready();
    const { product } = source;
    const prefix = prefixOf(context.tenant, product);
    const isCurrent = async (): Promise<boolean> => (await this.#redis.get(prefix)) === markOf(source);
    if (await isCurrent()) return;
    await withLease(context.db, `redis:${product.name}`, async ({ lost }) => {
      if (await isCurrent()) return;
      await this.#redis.del(prefix);
      const signal = AbortSignal.any(context.signal ? [context.signal, lost] : [lost]);
      const written = await LakeReader.use({ product, table, signal }, (lake) => this.#write(lake, prefix, source));
      await this.#removeKeys(prefix, written);
      signal.throwIfAborted();
      await this.#redis.set(prefix, markOf(source));
    });
  }

  /** For a product whose keys would be of a retired major, or of one without the endpoint. */
  async clear(tenant: string, product: Product): Promise<void> {
    const prefix = prefixOf(tenant, product);
    if (this.#redis.status !== 'ready' || !(await this.#redis.exists(prefix))) return;
    await this.#removeKeys(prefix, new Set());
    await this.#redis.del(prefix);
  }

  /** Removes every key of the product, even while they are being rewritten. */
  async purge(tenant: string, product: Product): Promise<void> {
    await this.#ready();
    const prefix = prefixOf(tenant, product);
    await this.#redis.del(prefix);
    await this.#removeKeys(prefix, new Set());
    await this.#redis.del(prefix);
  }

  close(): void {
    this.#redis.disconnect();
  }

  async #ready(): Promise<void> {
    await this.#connected;
    if (this.#redis.status === 'ready') return;
    throw new TrothError('serving-unavailable', `Cannot reach Redis: ${describeError(this.#lastError)}`);
  }

  async #removeKeys(prefix: string, kept: Set<string>): Promise<void> {
    for await (const keys of this.#redis.scanStream({ match: `${prefix}:*`, count: 5000 })) {
      const gone = (keys as string[]).filter((key) => !kept.has(key.slice(prefix.length + 1)));
      if (gone.length > 0) await this.#redis.unlink(gone);
    }
  }

  async #write(lake: LakeReader, prefix: string, { product, shape, version }: RealtimeSource): Promise<Set<string>> {
    const columns = includedColumns(product, shape);
    const ttlMs = Math.ceil(secondsOf(endpointOf(product, 'realtime')?.config.ttl ?? '0s') * 1000);
    const query = `SELECT ${realtimeKey(product, present(shape.template))}, ${packedRow(columns)}
      FROM (${await lake.rows(await lake.table.snapshot(version))})
      QUALIFY row_number() OVER (PARTITION BY ${realtimeKey(product, present(shape.template))}
        ORDER BY ${primaryKeyOf(product).map((name) => `${quoteName(name)} DESC`)}) = 1`;
    const written = new Set<string>();
    await lake.stream(query, async (rows) => {
      const pipeline = this.#redis.pipeline();
      for (const [key, packed] of rows as [string, string][]) {
        const row = rowJson(unpack({ columns }, packed));
        written.add(key);
        if (ttlMs > 0) pipeline.set(`${prefix}:${key}`, row, 'PX', ttlMs);
        else pipeline.set(`${prefix}:${key}`, row);
      }
      for (const [error] of (await pipeline.exec()) ?? []) if (error) throw error;
    });
    return written;
  }
}

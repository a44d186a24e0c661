// One tenant's served products.

import type { DeltaTable } from '../formats/delta/delta-table.ts';
import { listRecentLog } from '../formats/delta/log.ts';
import { assertNotRetired, Catalog, type Served } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import { stateAt } from '../products/lifecycle.ts';
import type { Product } from '../products/manifest/product.ts';
import { openTable } from '../products/product-table.ts';
import { isRemote } from '../storage/object-store.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { admit, auditRead, clearanceOf, type Visitor } from './access.ts';
import { openLookupDatabase } from './lookup/open-database.ts';
import { type Shape, shapeOf } from './lookup/shape.ts';
import { LookupTable } from './lookup/table.ts';
import { Lanes, Recent } from './pacing.ts';
import type { RealtimeKeys } from './realtime.ts';

/** What the server keeps open for one major. */
interface Stores {
  table: DeltaTable;
  latest: Recent<number | undefined>;
  lookups: LookupTable;
}

/** A major that has published. */
export interface Published extends Omit<Stores, 'latest'> {
  served: Served;
  product: Product;
  /** The table's latest version. */
  version: number;
  shape: Shape | undefined;
}

const catalogAgeMs = 100;
const shapes = new WeakMap<Product, Shape | undefined>();

function cachedShape(product: Product): Shape | undefined {
  if (!shapes.has(product)) shapes.set(product, shapeOf(product));
  return shapes.get(product);
}

/** One tenant's served products. The lake is the only source, and it holds only what passed a gate. */
export class TenantServing {
  readonly context: ProductContext;
  /** The tenant's SQL and time series. */
  readonly queries = new Lanes(2);
  readonly #loads: Lanes;
  readonly #stores = new Map<string, Promise<Stores>>();
  readonly #catalog: Recent<Catalog>;
  readonly #lakeAgeMs: number;

  constructor(context: ProductContext, loads: Lanes) {
    this.context = context;
    this.#loads = loads;
    this.#lakeAgeMs = isRemote(context.lake) ? 1000 : 100;
    let last: Catalog | undefined;
    this.#catalog = new Recent(async () => {
      last = await Catalog.open(context.db, last);
      return last;
    });
  }

  catalog(maxAgeMs = 0): Promise<Catalog> {
    return this.#catalog.get(maxAgeMs);
  }

  /** The highest of these majors that has published. */
  async published(majors: Served[], maxAgeMs = this.#lakeAgeMs): Promise<Published | undefined> {
    for (const served of majors) {
      const { product } = served;
      const { table, latest, lookups } = await this.#storesOf(product);
      const version = await latest.get(maxAgeMs);
      if (version !== undefined) return { table, lookups, served, product, version, shape: cachedShape(product) };
    }
    return undefined;
  }

  /** The major that answers for `orders` or `orders@1`. An absence is never taken from a cache. */
  async resolve(reference: string): Promise<Published> {
    const recent = await this.published((await this.catalog(catalogAgeMs)).matching(reference));
    if (recent) return recent;
    const catalog = await this.catalog();
    const majors = catalog.matching(reference);
    if (!majors[0]) throw catalog.unknown(reference);
    const found = await this.published(majors, 0);
    if (found) return found;
    assertNotRetired(majors[0], this.context.now());
    throw new TrothError('rows-not-found', `${reference} has published nothing yet`);
  }

  /** The columns to mask for this visitor. Throws if the visitor may see none. */
  async admit(served: Served, visitor: Visitor): Promise<string[]> {
    if (!served.isGuarded) return [];
    const { db } = this.context;
    const masked = admit(served, await clearanceOf(db, visitor));
    await auditRead(db, served, masked, visitor.subject);
    return masked;
  }

  /** Compares each serving store with the lake and brings it level, which is also how a crash is repaired. */
  async catchUp(redis: RealtimeKeys | undefined): Promise<void> {
    const { context } = this;
    const catalog = await this.catalog();
    await this.#closeUndeployed(catalog);
    for (const name of catalog.names) {
      context.signal?.throwIfAborted();
      await this.#bringLevel(catalog.majors(name), redis).catch((error) => {
        if (!context.signal?.aborted) context.log(`${name} is not fully served: ${describeError(error)}`);
      });
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#stores.values()].map(async (stores) => (await stores).lookups.close()));
  }

  async #closeUndeployed(catalog: Catalog): Promise<void> {
    for (const [reference, stores] of this.#stores) {
      if (catalog.matching(reference).length > 0) continue;
      this.#stores.delete(reference);
      await (await stores).lookups.drop();
    }
  }

  async #bringLevel(majors: Served[], redis: RealtimeKeys | undefined): Promise<void> {
    const { context } = this;
    const inService = majors.filter(({ sunset }) => stateAt(sunset, context.now()) !== 'retired');
    for (const served of majors) {
      if (!inService.includes(served)) await (await this.#storesOf(served.product)).lookups.drop();
      else if (cachedShape(served.product)) {
        const found = await this.published([served]);
        if (found?.shape) await found.lookups.catchUp(found.product, found.shape, found.version);
      }
    }
    if (!redis || !majors[0]) return;
    const hasKeys = inService.some(({ product }) => cachedShape(product)?.template);
    const newest = hasKeys ? await this.published(inService) : undefined;
    if (newest?.shape?.template) await redis.catchUp(context, newest.table, { ...newest, shape: newest.shape });
    else await redis.clear(context.tenant, majors[0].product);
  }

  #storesOf(product: Product): Promise<Stores> {
    const key = `${product.name}@${product.major}`;
    let stores = this.#stores.get(key);
    if (!stores) {
      stores = this.#open(product);
      stores.catch(() => this.#stores.delete(key));
      this.#stores.set(key, stores);
    }
    return stores;
  }

  async #open(product: Product): Promise<Stores> {
    const table = await openTable(this.context, product);
    const database = await openLookupDatabase(this.context, product);
    return {
      table,
      latest: new Recent(async () => (await listRecentLog(table.store)).latest),
      lookups: new LookupTable(this.context, table, database, this.#loads),
    };
  }
}

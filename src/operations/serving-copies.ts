// Removes the copies of a product's rows that serve lookups. A server builds them again from the lake.

import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import { openLookupDatabase } from '../serving/lookup/open-database.ts';
import { RealtimeKeys } from '../serving/realtime.ts';

export async function dropLookups(context: ProductContext, product: Product): Promise<void> {
  await (await openLookupDatabase(context, product)).drop();
}

/** Tells whether there is a cache. Throws if there is one that cannot be reached. */
export async function clearRealtimeKeys({ settings, tenant }: ProductContext, product: Product): Promise<boolean> {
  const redis = await RealtimeKeys.open(settings);
  try {
    await redis?.purge(tenant, product);
    return redis !== undefined;
  } finally {
    redis?.close();
  }
}

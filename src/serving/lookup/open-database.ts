// Opens a product's lookup tables on the store's kind of database.

import type { ProductContext } from '../../products/context.ts';
import type { Product } from '../../products/manifest/product.ts';
import type { LookupDatabase } from './database.ts';

export async function openLookupDatabase(context: ProductContext, product: Product): Promise<LookupDatabase> {
  return context.store.kind === 'postgres'
    ? (await import('./postgres.ts')).postgresLookups(context, product)
    : (await import('./sqlite.ts')).sqliteLookups(context, product);
}

import { rename } from 'node:fs/promises';
import { assertNotRetired, Catalog, type Served } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import type { Product } from '../products/manifest/product.ts';
import { type QueryRequest, queryProducts } from '../products/query.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { admit, auditRead, clearanceOf, maskQuery, type Visitor } from './access.ts';

export interface QueryOrder extends Pick<QueryRequest, 'sql' | 'asOf' | 'rejected' | 'memoryLimit'> {
  visitor: Visitor;
  format: 'json' | 'csv' | 'parquet';
  mostRows: number;
  /** Where the answer goes. */
  file: string;
}

/** A product that the query named, and the columns that it saw as null. */
export interface TableRead {
  name: string;
  major: number;
  masked: string[];
}

const catalogs = new WeakMap<Db, Catalog>();

/** A visitor's SQL, over what the visitor may see. */
export async function answerQuery(context: ProductContext, order: QueryOrder): Promise<TableRead[]> {
  const { db } = context;
  const { sql, asOf, rejected, memoryLimit, visitor } = order;
  const [catalog, clearance] = [await Catalog.open(db, catalogs.get(db)), await clearanceOf(db, visitor)];
  catalogs.set(db, catalog);
  const reads: { served: Served; masked: string[] }[] = [];
  function restrict(product: Product, query: string): string {
    const [served] = catalog.matching(`${product.name}@${product.version}`);
    if (!served) throw new TrothError('serving-unavailable', `${product.name} was deployed during the query`);
    if (asOf === undefined) assertNotRetired(served, context.now());
    const masked = admit(served, clearance);
    // Rejected rows may be of any major.
    if (rejected && catalog.majors(product.name).some((major) => admit(major, clearance).length > 0)) {
      throw new TrothError('forbidden', `Rejected rows of ${product.name} need clearance for all of its columns`);
    }
    reads.push({ served, masked });
    return maskQuery(product, masked, query);
  }
  return queryProducts(context, { sql, asOf, rejected, memoryLimit, restrict }, async (result) => {
    for (const { served, masked } of reads) await auditRead(db, served, masked, visitor.subject);
    await rename(await result.write(order.format, order.mostRows), order.file);
    return reads.map(({ served: { product }, masked }) => ({ name: product.name, major: product.major, masked }));
  });
}

// SQL for a visitor: the query path behind the tenant's masks, with reads of restricted columns audited.
import { rename } from 'node:fs/promises';
import { assertNotRetired, Catalog, type Served } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import type { SeenColumn } from '../products/logic/cast.ts';
import type { Product } from '../products/manifest/product.ts';
import { type QueryRequest, queryProducts } from '../products/query.ts';
import type { ResultFormat } from '../products/query-result.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { admit, auditRead, clearanceOf, maskedColumns, maskQuery, type Visitor } from './access.ts';

export interface QueryOrder extends Omit<QueryRequest, 'restrict' | 'visibility' | 'onRead'> {
  visitor: Visitor;
  format: ResultFormat;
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

export interface QueryAnswer {
  reads: TableRead[];
  /** With DuckDB's types. */
  columns: SeenColumn[];
  parameterTypes: Record<string, string | undefined>;
}

const catalogs = new WeakMap<Db, Catalog>();

/** A visitor's SQL, over what the visitor may see. */
export async function answerQuery(context: ProductContext, order: QueryOrder): Promise<QueryAnswer> {
  const { db } = context;
  const { asOf, rejected, visitor } = order;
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
  async function onRead(): Promise<void> {
    for (const { served, masked } of reads) await auditRead(db, served, masked, visitor.subject);
  }
  const visibility = { catalog, maskedIn: (served: Served): string[] => maskedColumns(served, clearance) };
  return queryProducts(
    context,
    { ...order, restrict, visibility, onRead, hidesPipelines: visitor.role === 'viewer' },
    async (result, { labels, parameters }) => {
      if (!order.describeOnly) await rename(await result.write(order.format, order.mostRows), order.file);
      return {
        reads: reads.map(({ served: { product }, masked }) => ({ name: product.name, major: product.major, masked })),
        columns: result.columns.map(({ name, type }, index) => ({ name: labels[index] ?? name, type })),
        parameterTypes: Object.fromEntries(Object.entries(parameters).map(([name, { type }]) => [name, type])),
      };
    },
  );
}

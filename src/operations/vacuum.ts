// Deletes the files of a product's table that no retained version needs.

import { referenceTo } from '../products/catalog/lineage.ts';
import type { ProductContext } from '../products/context.ts';
import { Deployments } from '../products/deployments.ts';
import { duration } from '../products/manifest/fields.ts';
import { secondsOf } from '../products/manifest/quantities.ts';
import { openTable, retentionOf } from '../products/product-table.ts';
import { counted } from '../report/wording.ts';
import { TrothError } from '../support/errors.ts';
import { audit, type OperationReport, type ProductRequest } from './operation.ts';

export interface Vacuum extends OperationReport {
  deletedFiles: number;
  oldestRetained: number;
}

/** `retain` replaces the product's own retention, and `0s` keeps only the current version. */
export async function vacuum(
  context: ProductContext,
  { product: reference, retain }: ProductRequest & { retain?: string | undefined },
): Promise<Vacuum> {
  const isNone = /^0[smhd]?$/.test(retain ?? '');
  if (retain !== undefined && !isNone && !duration().safeParse(retain).success) {
    throw new TrothError('usage', `--retain takes a duration such as 7d or 12h, not "${retain}"`);
  }
  const product = await (await Deployments.open(context.db)).named(reference);
  const table = await openTable(context, product);
  if (!(await table.latest())) throw new TrothError('product-unpublished', `${product.name} has not published yet`);
  const retention = retain === undefined ? retentionOf(product) : { retainMs: isNone ? 0 : secondsOf(retain) * 1000 };
  const done = await table.cleanUp(retention);
  const deleted = counted(done.deletedFiles, 'file');
  await audit(context, 'vacuum', `${referenceTo(product)}: ${deleted}`);
  return {
    ...done,
    messages: [`Deleted ${deleted} of ${product.name}. Table version ${done.oldestRetained} and later can be read.`],
  };
}

// The products that a query can name.

import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { didYouMean } from '../../support/suggest.ts';
import type { ProductContext } from '../context.ts';
import { type Deployment, type Deployments, majorOf } from '../deployments.ts';
import { parquetRelation, type Relation } from '../logic/sandbox.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { openTable, readSnapshot } from '../product-table.ts';
import { rejectedFiles } from '../run/rejected-rows.ts';
import { isProductVersion, snapshotAsOf } from '../table-versions.ts';

import type { QueryRequest } from './request.ts';

export async function openRelation(
  context: ProductContext,
  deployments: Deployments,
  name: string,
  majors: Deployment[],
  { asOf, rejected, restrict = (_, query) => query }: QueryRequest,
  scratch: Scratch,
): Promise<Relation> {
  const candidates = majors.filter(
    ({ version }) => asOf === undefined || !isProductVersion(asOf) || majorOf(version) === majorOf(asOf),
  );
  let absence: unknown;
  for (const deployment of candidates) {
    const product = await deployments.load(deployment);
    const restricted = (relation: Relation): Relation => ({ ...relation, query: restrict(product, relation.query) });
    if (rejected) {
      const file = rejectedFiles(context, product.name).at(-1);
      if (file) return restricted(parquetRelation(file));
      throw new TrothError('product-unpublished', `The gate of ${product.name} has turned no rows away`);
    }
    const table = await openTable(context, product);
    let snapshot = await table.latest();
    try {
      if (snapshot && asOf !== undefined) snapshot = await snapshotAsOf(table, asOf);
    } catch (error) {
      // At that time a lower major may have been the only one.
      if (!(error instanceof TrothError && error.code === 'delta-version-missing') || /^\d+$/.test(asOf ?? ''))
        throw error;
      absence = error;
      continue;
    }
    if (snapshot) return restricted(await readSnapshot(product, table, snapshot, scratch));
  }
  const when = asOf === undefined ? 'yet' : `as of ${asOf}`;
  throw absence ?? new TrothError('product-unpublished', `${name} has published nothing ${when}`);
}

/** Highest major first. */
export function deploymentsBehind(deployments: Deployments, table: string): Deployment[] {
  const name = table.replaceAll('_', '-');
  const [, stem = '', major] = /^(.+)-v(\d+)$/.exec(name) ?? [];
  const exact = deployments.current(name);
  return exact.length > 0
    ? exact
    : deployments.current(stem).filter(({ version }) => majorOf(version) === Number(major));
}

export function unknownTable(deployments: Deployments, table: string): TrothError {
  const tables = deployments.names.map(tableName);
  const listed =
    tables.length > 0
      ? `The tables are ${tables.slice(0, 20).join(', ')}${tables.length > 20 ? ' and more' : ''}.`
      : undefined;
  return new TrothError('product-not-found', `No product is deployed as the table ${table}`, {
    hint: didYouMean(table, tables) ?? listed,
  });
}

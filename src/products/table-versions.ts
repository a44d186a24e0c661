// A product's published versions: time travel and rollback.

import { type DeltaTable, parseAsOf } from '../formats/delta/delta-table.ts';
import type { Snapshot } from '../formats/delta/table-state.ts';
import { recordAudit } from '../registry/access/audit.ts';
import { TrothError } from '../support/errors.ts';
import type { ProductContext } from './context.ts';
import { Deployments } from './deployments.ts';
import { type CommitNote, openTable } from './product-table.ts';

export interface TableVersion extends Partial<Omit<CommitNote, 'formatVersion'>> {
  version: number;
  committedAt: Date;
  /** Set for a rollback: the version that it brought back. */
  restored?: number;
}

export const isProductVersion = (asOf: string): boolean => /^\d+\.\d+\.\d+$/.test(asOf);

/** Newest first. */
export async function tableVersions(table: DeltaTable, limit?: number): Promise<TableVersion[]> {
  return (await table.history(limit)).map(({ version, committedAt, operation, parameters, metadata }) => {
    const { formatVersion: _, ...note } = metadata ?? {};
    return { version, committedAt, ...note, ...(operation === 'RESTORE' && { restored: Number(parameters.version) }) };
  });
}

/** `asOf` is a table version, a time, or a product version, which stands for the last that it published. */
export async function snapshotAsOf(table: DeltaTable, asOf: string): Promise<Snapshot> {
  if (!isProductVersion(asOf)) return table.snapshot(parseAsOf(asOf));
  const found = (await tableVersions(table)).find(({ productVersion }) => productVersion === asOf);
  if (found) return table.snapshot(found.version);
  throw new TrothError('delta-version-missing', `Version ${asOf} published nothing to ${table.store.location}`);
}

export async function listVersions(
  context: ProductContext,
  reference: string,
  limit?: number,
): Promise<TableVersion[]> {
  const product = await (await Deployments.open(context.db)).named(reference);
  return tableVersions(await openTable(context, product), limit);
}

export interface Rollback {
  product: string;
  /** The version whose rows are current again. */
  restored: number;
  /** The new version that holds them. */
  version: number;
}

/** Makes an earlier version's rows current, as a new version. Without `to`, it undoes one more publish each time. */
export async function rollBack(context: ProductContext, reference: string, to?: string): Promise<Rollback> {
  const product = await (await Deployments.open(context.db)).named(reference);
  const table = await openTable(context, product);
  const versions = new Map((await tableVersions(table)).map((entry) => [entry.version, entry]));
  const [latest] = versions.keys();
  if (latest === undefined) throw new TrothError('product-unpublished', `${product.name} has not published yet`);
  const origin = (version: number): number => {
    const restored = versions.get(version)?.restored;
    return restored === undefined ? version : origin(restored);
  };
  const restored = to === undefined ? origin(latest) - 1 : (await snapshotAsOf(table, to)).version;
  if (restored < 0) throw new TrothError('delta-version-missing', `${product.name} has no earlier version`);
  const productVersion = versions.get(restored)?.productVersion ?? product.version;
  const note: CommitNote = { formatVersion: 1, productVersion, rolledBackBy: context.actor };
  const { version } = await table.restore(restored, { ...note });
  await recordAudit(context.db, {
    actor: context.actor,
    action: 'product.rollback',
    subject: `${product.name} to table version ${restored}`,
  });
  return { product: product.name, restored, version };
}

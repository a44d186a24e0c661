// What `troth run --stale` builds.

import { TrothError } from '../../support/errors.ts';
import { Catalog } from '../catalog/catalog.ts';
import type { ProductContext } from '../context.ts';
import type { Product } from '../manifest/product.ts';
import { calendarOf, lastCompletePeriod, type Period } from '../partitions.ts';
import type { PlanRequest } from '../run/plan-run.ts';
import { canRebuildHistory, isBuiltByPartition, isSnapshot } from './input-changes.ts';
import { type PartitionStatus, partitionStatuses } from './partition-states.ts';
import { LakeView } from './provenance.ts';

/** A rollback is someone's decision, so only a run that names the partition undoes it. */
export function needsRebuild(product: Product, { state, period }: PartitionStatus, now: Date): boolean {
  if (state === 'published' || state === 'rolled_back') return false;
  if (state === 'stale') return true;
  if (state === 'outdated') return canRebuildHistory(product);
  return !isSnapshot(product) || period.key === lastCompletePeriod(now, calendarOf(product)).key;
}

/** The periods to run so that these partitions are built, oldest first. */
export function periodsToBuild(product: Product, statuses: PartitionStatus[]): Period[] {
  const periods = [...new Map(statuses.map(({ period }) => [period.key, period])).values()];
  return isBuiltByPartition(product) ? periods : periods.slice(-1);
}

export async function stalePeriods(
  context: ProductContext,
  product: Product,
  { partition, from, to }: PlanRequest,
): Promise<Period[]> {
  if ((partition ?? from ?? to) !== undefined) throw new TrothError('usage', '--stale chooses the partitions itself');
  const statuses = await partitionStatuses(new LakeView(context), await Catalog.open(context.db), product);
  return periodsToBuild(
    product,
    statuses.filter((status) => needsRebuild(product, status, context.now())),
  );
}

// A major's health: that of its worst partition, its schedule, and the majors that it reads.

import { counted } from '../../report/wording.ts';
import { mapLimited, parallelRequests } from '../../support/map-limited.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { downstreamOf, linksOf, referenceTo } from '../catalog/lineage.ts';
import type { Product } from '../manifest/product.ts';
import { cadenceOf, lastFreshPublish, readStale } from '../staleness.ts';
import { type PartitionState, type PartitionStatus, partitionStates, partitionStatuses } from './partition-states.ts';
import { type LakeView, wholeTable } from './provenance.ts';

/** Worst first. `blocked` is a product that is held up by one upstream that is failing or stale. */
export const productHealths = ['failing', 'stale', 'blocked', 'healthy', 'unpublished'] as const;
export type ProductHealth = (typeof productHealths)[number];

export interface Health {
  health: ProductHealth;
  reason: string | null;
  /** The failing or stale majors upstream, as `name@major`. */
  blockedBy: string[];
  lastPublishedAt: number | undefined;
  partitions: PartitionStatus[];
}

const stateWords: Partial<Record<PartitionState, string>> = {
  failed: 'failed',
  missing: 'missing',
  skipped: 'skipped',
  rolled_back: 'rolled back',
  stale: 'stale',
  cached: 'built from cached rows',
};

function worstOf(partitions: PartitionStatus[]): [PartitionState, string | null] | undefined {
  for (const state of partitionStates.filter((each) => each in stateWords)) {
    const found = partitions.filter((each) => each.state === state);
    const last = found.at(-1);
    if (!last) continue;
    return [
      state,
      last.key === wholeTable
        ? last.reason
        : `${counted(found.length, 'partition')} ${stateWords[state]}. ${last.reason}`,
    ];
  }
  return undefined;
}

async function ownHealth(lake: LakeView, catalog: Catalog, product: Product, isOverdue: boolean): Promise<Health> {
  const partitions = await partitionStatuses(lake, catalog, product);
  const fresh = await lastFreshPublish(lake, product);
  const known = { blockedBy: [], lastPublishedAt: fresh?.at, partitions };
  const [state, reason = null] = worstOf(partitions) ?? [];
  if (state) return { ...known, health: state === 'failed' ? 'failing' : 'stale', reason };
  const cadence = cadenceOf(product);
  const isLate = fresh ? cadence && cadence.staleAt(fresh.countsFrom) <= lake.context.now().getTime() : isOverdue;
  if (isLate) return { ...known, health: 'stale', reason: cadence?.breach ?? null };
  return {
    ...known,
    health: (await lake.table(product)).version === undefined ? 'unpublished' : 'healthy',
    reason: null,
  };
}

/** For each of these products. What is upstream counts only if it is among them. */
export async function healthOf(lake: LakeView, catalog: Catalog, products: Product[]): Promise<Map<Product, Health>> {
  const isOverdue = await readStale(lake.context.db);
  await mapLimited(products, parallelRequests, (product) => lake.table(product));
  const byReference = new Map<string, Health>();
  for (const product of products) {
    byReference.set(
      referenceTo(product),
      await ownHealth(lake, catalog, product, isOverdue(product.name, product.major)),
    );
  }
  const links = products.map((product) => linksOf(catalog, product));
  const own = new Map([...byReference].map(([reference, { health }]) => [reference, health]));
  for (const fault of ['failing', 'stale']) {
    for (const [reference] of [...own].filter(([, health]) => health === fault)) {
      for (const consumer of downstreamOf(links, reference)) byReference.get(consumer)?.blockedBy.push(reference);
    }
  }
  return new Map(
    products.map((product) => {
      const health = byReference.get(referenceTo(product)) as Health;
      const cause = health.blockedBy.find((each) => !byReference.get(each)?.blockedBy.length) ?? health.blockedBy[0];
      if (cause === undefined || !isHeldUp(health, own.get(cause) === 'failing')) return [product, health];
      const [name = ''] = cause.split('@');
      const reason = `${catalog.majors(name).length > 1 ? cause : name} is ${own.get(cause)} upstream`;
      return [product, { ...health, health: 'blocked', reason }];
    }),
  );
}

/** A failure upstream explains a product's gaps and its runs that lacked an input, but not its other failures. */
function isHeldUp({ health, partitions }: Health, isUpstreamFailing: boolean): boolean {
  if (health === 'healthy' || health === 'unpublished') return true;
  return (
    isUpstreamFailing &&
    partitions.every(({ state, attempt }) => state !== 'failed' || attempt?.code === 'input-unavailable')
  );
}

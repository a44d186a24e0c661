// Queues a rebuild of each partition whose inputs have changed since it was built or tried.

import type { Catalog } from '../products/catalog/catalog.ts';
import {
  inputDigest,
  isBuiltByPartition,
  isTracked,
  lastKeyRead,
  readsWholeTable,
} from '../products/freshness/input-changes.ts';
import {
  changedInputs,
  dependenciesOf,
  hasInputs,
  type OpenDependency,
  type PartitionStatus,
  partitionStatuses,
} from '../products/freshness/partition-states.ts';
import { type LakeView, shortHash } from '../products/freshness/provenance.ts';
import { needsRebuild, periodsToBuild } from '../products/freshness/stale-periods.ts';
import { type Product, productInputs } from '../products/manifest/product.ts';
import { calendarOf, type Period } from '../products/partitions.ts';
import type { InputRead } from '../products/product-table.ts';
import type { Db } from '../store/open-store.ts';
import { openStates } from '../store/production-tables.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { enqueue, productTarget } from './queue.ts';

const mostAtOnce = 500;

const entriesOf = (db: Db, { name, major }: Product) =>
  db.selectFrom('run_queue').where((where) => where.and({ kind: 'product', product: name, major }));

/** For an entry's `inputs_digest`. A run that did not publish is not tried again while this stays the same. */
export function digestOfInputs(dependencies: OpenDependency[], period: Period): string {
  const digests = dependencies.map((each) =>
    isTracked(each)
      ? inputDigest(each, period, each.contents, lastKeyRead(each, period, new Map()))
      : String(each.version !== undefined),
  );
  return shortHash(digests.join());
}

/** The partitions that the scheduler would rebuild, were there no earlier entries to consider. */
export async function partitionsDue(lake: LakeView, catalog: Catalog, product: Product): Promise<PartitionStatus[]> {
  const { type } = product.manifests.compute.schedule;
  // A cron product that is built whole takes up changes at its next tick.
  if (type === 'manual' || (type === 'cron' && !isBuiltByPartition(product))) return [];
  const dependencies = await dependenciesOf(lake, catalog, product);

  function hasNews({ state, period, attempt, published }: PartitionStatus): boolean {
    if (state === 'stale') return true;
    if (state === 'missing' && !attempt) return type === 'event' && dependencies.some((each) => !readsWholeTable(each));
    if (state === 'outdated') return false;
    if (state === 'cached') {
      const standIns = published?.provenance?.reads.filter(({ standIn }) => standIn === 'cached') ?? [];
      return dependencies.some(({ input, version = -1 }) =>
        standIns.some(({ id, tableVersion = -1 }) => id === input.id && version > tableVersion),
      );
    }
    const reads: InputRead[] = JSON.parse(attempt?.inputs ?? '[]');
    const lackedInput = dependencies.some(({ input }) => !reads.some(({ id }) => id === input.id));
    return lackedInput || changedInputs(dependencies, period, reads).length > 0;
  }

  const now = lake.context.now();
  return (await partitionStatuses(lake, catalog, product)).filter(
    (status) => needsRebuild(product, status, now) && hasNews(status) && hasInputs(dependencies, status.period),
  );
}

export async function queueStaleRuns(lake: LakeView, catalog: Catalog, products: Product[]): Promise<void> {
  const { db } = lake.context;
  for (const product of products.filter((each) => productInputs(each).length > 0)) {
    const open = await entriesOf(db, product).select(['period', 'trigger']).where('state', 'in', openStates).execute();
    // The product is looked at again when the last of these has published.
    if (open.some(({ trigger }) => trigger === 'stale')) continue;
    const busy = new Set(open.map(({ period }) => period));
    const due = (await partitionsDue(lake, catalog, product)).filter(({ period }) =>
      isBuiltByPartition(product) ? !busy.has(period.key) : busy.size === 0,
    );
    if (due.length > 0) await queueRebuilds(lake, catalog, product, due);
  }
}

async function queueRebuilds(
  lake: LakeView,
  catalog: Catalog,
  product: Product,
  due: PartitionStatus[],
): Promise<void> {
  const { db } = lake.context;
  const now = lake.context.now().getTime();
  const dependencies = await dependenciesOf(lake, catalog, product);
  const newestIds = entriesOf(db, product)
    .select(({ fn }) => fn.max('id').as('id'))
    .groupBy('period');
  const newest = await db
    .selectFrom('run_queue')
    .select(['id', 'period', 'trigger', 'state', 'inputs_digest'])
    .where('id', 'in', newestIds)
    .execute();
  const byPeriod = new Map(newest.map((entry) => [entry.period, entry]));
  const tick = await entriesOf(db, product)
    .select('id')
    .where('trigger', '=', 'cron')
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();

  function isWorthRunning({ period, published }: PartitionStatus): boolean {
    const last = byPeriod.get(period.key);
    if (!last) return true;
    if (last.state !== 'published') return last.inputs_digest !== digestOfInputs(dependencies, period);
    if (product.manifests.compute.schedule.type !== 'cron' || last.trigger !== 'stale' || !tick) return true;
    // Each change to a table without partitions touches all history, so that is rebuilt once between two ticks.
    const changed = changedInputs(dependencies, period, published?.provenance?.reads ?? []);
    return last.id < tick.id || changed.some(({ upstream }) => calendarOf(upstream).field !== undefined);
  }

  const chosen = due.filter(isWorthRunning).slice(-mostAtOnce);
  if (chosen.length === 0) return;
  const origin = await db
    .selectFrom('run_queue')
    .select('origin_at')
    .where((where) => where.and({ kind: 'product', state: 'published' }))
    .where(
      'product',
      'in',
      dependencies.map(({ upstream }) => upstream.name),
    )
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
  const causes = new Map(
    chosen.map(({ period, state, reason }) => [
      period.key,
      state === 'stale' ? `${reason}` : 'Its inputs have published since',
    ]),
  );
  await withTenantLock(db, async (locked) => {
    for (const period of periodsToBuild(product, chosen).reverse()) {
      const cause = causes.get(period.key) as string;
      await enqueue(locked, productTarget(product, period), {
        trigger: 'stale',
        cause,
        now,
        originAt: origin?.origin_at,
      });
    }
  });
}

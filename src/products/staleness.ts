// Whether a product has published as often as its schedule or its freshness checks promise.

import type { Db } from '../store/open-store.ts';
import type { Catalog } from './catalog/catalog.ts';
import { cronOf, nextTick } from './cron.ts';
import { isBuiltByPartition } from './freshness/input-changes.ts';
import type { LakeView } from './freshness/provenance.ts';
import type { Product } from './manifest/product.ts';
import { secondsOf } from './manifest/quantities.ts';
import { calendarOf, endOf, parsePeriod, periodAt } from './partitions.ts';

export interface StalenessChange {
  product: Product;
  isStale: boolean;
  publishedAt: number | undefined;
}

interface Cadence {
  /** When a product that published at this time is stale. */
  staleAt(since: number): number;
  /** What has happened by then. */
  breach: string;
}

/** A schedule says how often a product publishes. Without one, its strictest freshness check does. */
export function cadenceOf(product: Product): Cadence | undefined {
  const cron = cronOf(product);
  if (cron) {
    const staleAt = (since: number): number => nextTick(cron, nextTick(cron, since));
    return { staleAt, breach: 'Two scheduled times have passed without a publish of new data' };
  }
  const [age] = product.manifests.quality.checks
    .flatMap((check) => (check.type === 'freshness' ? [check.config.max_age] : []))
    .sort((a, b) => secondsOf(a) - secondsOf(b));
  if (age === undefined) return undefined;
  const staleAt = (since: number): number => since + secondsOf(age) * 1000;
  return { staleAt, breach: `It promises data no older than ${age}, and has not published for that long` };
}

/** Tells whether a major has been announced as stale. */
export async function readStale(db: Db): Promise<(name: string, major: number) => boolean> {
  const rows = await db.selectFrom('stale_products').select(['product', 'major']).execute();
  const stale = new Set(rows.map(({ product, major }) => `${product}@${major}`));
  return (name, major) => stale.has(`${name}@${major}`);
}

/** Of several servers, one is told of each change. */
export async function stalenessChanges(
  lake: LakeView,
  catalog: Catalog,
  products: Product[],
): Promise<StalenessChange[]> {
  const [db, now] = [lake.context.db, lake.context.now().getTime()];
  const changes: StalenessChange[] = [];
  const isAnnounced = await readStale(db);
  for (const product of products) {
    const [cadence, wasStale] = [cadenceOf(product), isAnnounced(product.name, product.major)];
    if (!cadence && !wasStale) continue;
    const { at: publishedAt, countsFrom = 0 } = (await lastFreshPublish(lake, product)) ?? {};
    const since = Math.max(countsFrom, catalog.deployments.inServiceSince(product.name, product.major));
    const isStale = cadence !== undefined && cadence.staleAt(since) <= now;
    if (isStale === wasStale || (isStale && (await isAboutToRun(db, product, now)))) continue;
    const key = { product: product.name, major: product.major };
    const change = isStale
      ? db
          .insertInto('stale_products')
          .values(key)
          .onConflict((conflict) => conflict.doNothing())
          .returning('product')
      : db
          .deleteFrom('stale_products')
          .where((where) => where.and(key))
          .returning('product');
    if (await change.executeTakeFirst()) changes.push({ product, isStale, publishedAt });
  }
  return changes;
}

/**
 * When the newest rows were published. A backfill of an earlier partition, a run on cached rows and a rollback do not
 * count. `countsFrom` is the time that lateness is measured from, which is earlier if the partition was old by then.
 */
export async function lastFreshPublish(
  lake: LakeView,
  product: Product,
): Promise<{ at: number; countsFrom: number } | undefined> {
  const [key, newest] =
    [...(await lake.table(product)).contents].findLast(
      ([, { provenance }]) => !provenance?.reads.some(({ standIn }) => standIn === 'cached'),
    ) ?? [];
  if (key && newest && isBuiltByPartition(product)) {
    const calendar = calendarOf(product);
    const supersededAt = endOf(periodAt(parsePeriod(key, calendar).to, calendar));
    return { at: newest.publishedAt, countsFrom: Math.min(newest.publishedAt, supersededAt) };
  }
  const at = newest?.publishedAt ?? (await lastUncachedRun(lake.context.db, product));
  return at === undefined ? undefined : { at, countsFrom: at };
}

async function lastUncachedRun(db: Db, { name, major }: Product): Promise<number | undefined> {
  const last = await db
    .selectFrom('product_runs')
    .select('finished_at')
    .where((where) => where.and({ product: name, status: 'published' }))
    .where('version', 'like', `${major}.%`)
    .where('inputs', 'not like', '%"standIn":"cached"%')
    .orderBy('started_at', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.finished_at ?? undefined;
}

/** A run that is due gets its first try. */
async function isAboutToRun(db: Db, { name, major }: Product, now: number): Promise<boolean> {
  const key = { kind: 'product', product: name, major } as const;
  const unqueued = db
    .selectFrom('schedules')
    .select('product')
    .where((where) => where.and(key))
    .where('next_at', '<=', now);
  const untried = db
    .selectFrom('run_queue')
    .select('product')
    .where((where) => where.and({ ...key, attempts: 0 }))
    .where('state', 'in', ['queued', 'running'])
    .limit(1);
  return Boolean((await unqueued.executeTakeFirst()) ?? (await untried.executeTakeFirst()));
}

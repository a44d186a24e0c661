import type { Db } from '../store/open-store.ts';
import type { Catalog } from './catalog/catalog.ts';
import { cronOf, nextTick } from './cron.ts';
import type { Product } from './manifest/product.ts';
import { secondsOf } from './manifest/quantities.ts';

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
    return { staleAt, breach: 'Two scheduled times have passed without a publish' };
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
  db: Db,
  catalog: Catalog,
  products: Product[],
  now: number,
): Promise<StalenessChange[]> {
  const changes: StalenessChange[] = [];
  const isAnnounced = await readStale(db);
  for (const product of products) {
    const [cadence, wasStale] = [cadenceOf(product), isAnnounced(product.name, product.major)];
    if (!cadence && !wasStale) continue;
    const publishedAt = await lastPublish(db, product);
    const since = publishedAt ?? catalog.history(product).at(-1)?.deployed_at ?? now;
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
    // A promise that was withdrawn is no recovery.
    if ((await change.executeTakeFirst()) && cadence) changes.push({ product, isStale, publishedAt });
  }
  return changes;
}

async function lastPublish(db: Db, { name, major }: Product): Promise<number | undefined> {
  const last = await db
    .selectFrom('product_runs')
    .select('finished_at')
    .where((where) => where.and({ product: name, status: 'published' }))
    .where('version', 'like', `${major}.%`)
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

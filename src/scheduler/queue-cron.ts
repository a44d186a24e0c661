import type { Catalog } from '../products/catalog/catalog.ts';
import { type CronSchedule, cronOf, nextTick } from '../products/cron.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import type { Product } from '../products/manifest/product.ts';
import { calendarOf, instantOf, lastCompletePeriod, periodAt } from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import { queuePeriod, withQueue } from './queue.ts';

const mostPeriodsAtOnce = 500;
const firstCatchUpMs = 366 * 86_400_000;

/** Queues what has come due, the ticks that fell while no server was up included. */
export async function queueCronRuns(db: Db, catalog: Catalog, products: Product[], now: number): Promise<void> {
  const active = new Set(products);
  const scheduleOf = (product: Product): CronSchedule | undefined =>
    active.has(product) ? cronOf(product) : undefined;
  const cronText = (product: Product): string => Object.values(scheduleOf(product) ?? {}).join(' ');
  const dueIn = async (from: Db) => {
    const rows = await from.selectFrom('schedules').selectAll().execute();
    const byProduct = new Map(rows.map((row) => [`${row.product}@${row.major}`, row]));
    return catalog.all
      .map(({ product }) => ({ product, row: byProduct.get(`${product.name}@${product.major}`) }))
      .filter(({ product, row }) => (row?.cron ?? '') !== cronText(product) || (row && row.next_at <= now));
  };
  if ((await dueIn(db)).length === 0) return;
  await withQueue(db, async (locked) => {
    for (const { product, row } of await dueIn(locked)) {
      const key = { product: product.name, major: product.major };
      const cron = scheduleOf(product);
      if (!cron) {
        await locked
          .deleteFrom('schedules')
          .where((where) => where.and(key))
          .execute();
        continue;
      }
      const since = Math.max(catalog.history(product)[0]?.deployed_at ?? now, now - firstCatchUpMs);
      const first = row?.cron === cronText(product) ? row.next_at : nextTick(cron, since);
      const values = { cron: cronText(product), next_at: await queueTicks(locked, product, cron, first, now) };
      await locked
        .insertInto('schedules')
        .values({ ...key, ...values })
        .onConflict((conflict) => conflict.columns(['tenant_id', 'product', 'major']).doUpdateSet(values))
        .execute();
    }
  });
}

/** Missed ticks come to one run for each partition, or one in all. Gives the first tick that is left. */
async function queueTicks(
  locked: Db,
  product: Product,
  cron: CronSchedule,
  first: number,
  now: number,
): Promise<number> {
  const calendar = calendarOf(product);
  let tick = first;
  for (let count = 0; tick <= now && count < mostPeriodsAtOnce; count++) {
    const period = lastCompletePeriod(new Date(usesPartitionKey(product) ? tick : now), calendar);
    await queuePeriod(locked, product, period, 'cron', now);
    const periodChanges = instantOf(calendar.zone, periodAt(period.to, calendar).to);
    tick = nextTick(cron, Math.max(tick, Math.min(periodChanges - 1, now)));
  }
  return tick;
}

// Turns cron ticks into queue entries.

import type { Catalog } from '../products/catalog/catalog.ts';
import { type CronSchedule, cronOf, lookBack, nextTick } from '../products/cron.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import type { Product } from '../products/manifest/product.ts';
import { calendarOf, instantOf, lastCompletePeriod, periodAt } from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import type { EntryKind } from '../store/production-tables.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import type { ScheduledJob } from './job-kind.ts';
import { type Entry, enqueue, jobTarget, type Occasion, productTarget } from './queue.ts';

type ScheduleKey = Pick<Entry, 'kind' | 'product' | 'major'>;

export interface Schedule {
  key: ScheduleKey;
  cron: CronSchedule;
  /** A new or changed schedule counts from here. */
  since: number;
  /** Queues the ticks from `first` to `now`, and gives the first that is left. */
  queueTicks(locked: Db, first: number, now: number): Promise<number>;
}

const mostPeriodsAtOnce = 500;
const firstCatchUpMs = 366 * 86_400_000;

const idOf = ({ kind, product, major }: ScheduleKey): string => `${kind} ${product} ${major}`;
const cronText = ({ expression, timezone }: CronSchedule): string => `${expression} ${timezone}`;

function tickOccasion(cron: CronSchedule, tick: number, now: number): Occasion {
  const cause = `The schedule "${cronText(cron)}" came due at ${new Date(tick).toISOString()}`;
  return { trigger: 'cron', cause, now, originAt: tick };
}

/** Missed ticks come to one run for each partition, or one in all. */
export function productSchedules(catalog: Catalog, products: Product[]): Schedule[] {
  return products.flatMap((product): Schedule[] => {
    const cron = cronOf(product);
    if (!cron) return [];
    const queueTicks: Schedule['queueTicks'] = async (locked, first, now) => {
      const calendar = calendarOf(product);
      let tick = first;
      for (let count = 0; tick <= now && count < mostPeriodsAtOnce; count++) {
        const period = lastCompletePeriod(new Date(usesPartitionKey(product) ? tick : now), calendar);
        const occasion = tickOccasion(cron, tick, now);
        for (const earlier of lookBack(product, period)) {
          await enqueue(locked, productTarget(product, earlier), { ...occasion, trigger: 'look_back' });
        }
        await enqueue(locked, productTarget(product, period), occasion);
        const periodChanges = instantOf(calendar.zone, periodAt(period.to, calendar).to);
        tick = nextTick(cron, Math.max(tick, Math.min(periodChanges - 1, now)));
      }
      return tick;
    };
    const key = { kind: 'product', product: product.name, major: product.major } as const;
    return [{ key, cron, since: catalog.deployments.runningSince(product), queueTicks }];
  });
}

/** Missed ticks come to one run. */
export function jobSchedules(kind: EntryKind, jobs: ScheduledJob[]): Schedule[] {
  return jobs.flatMap(({ name, cron, since }): Schedule[] => {
    if (!cron) return [];
    const queueTicks: Schedule['queueTicks'] = async (locked, first, now) => {
      if (first > now) return first;
      await enqueue(locked, jobTarget(kind, name), tickOccasion(cron, first, now));
      return nextTick(cron, now);
    };
    return [{ key: { kind, product: name, major: 0 }, cron, since, queueTicks }];
  });
}

/** Queues what has come due, including ticks that fell while no server was up. `schedules` are all of the tenant's. Tells whether a product's was due. */
export async function queueCronRuns(db: Db, schedules: Schedule[], now: number): Promise<boolean> {
  const known = new Set(schedules.map(({ key }) => idOf(key)));
  async function workIn(from: Db) {
    const rows = await from.selectFrom('schedules').selectAll().execute();
    const byId = new Map(rows.map((row) => [idOf(row), row]));
    const due = schedules.flatMap((schedule) => {
      const row = byId.get(idOf(schedule.key));
      if (row?.cron === cronText(schedule.cron)) return row.next_at <= now ? [{ schedule, first: row.next_at }] : [];
      return [{ schedule, first: nextTick(schedule.cron, Math.max(schedule.since, now - firstCatchUpMs)) }];
    });
    return { due, gone: rows.filter((row) => !known.has(idOf(row))) };
  }
  const seen = await workIn(db);
  if (seen.due.length + seen.gone.length === 0) return false;
  await withTenantLock(db, async (locked) => {
    const { due, gone } = await workIn(locked);
    for (const { kind, product, major } of gone) {
      await locked
        .deleteFrom('schedules')
        .where((where) => where.and({ kind, product, major }))
        .execute();
    }
    for (const { schedule, first } of due) {
      const values = { cron: cronText(schedule.cron), next_at: await schedule.queueTicks(locked, first, now) };
      await locked
        .insertInto('schedules')
        .values({ ...schedule.key, ...values })
        .onConflict((conflict) => conflict.columns(['tenant_id', 'kind', 'product', 'major']).doUpdateSet(values))
        .execute();
    }
  });
  return seen.due.some(({ schedule }) => schedule.key.kind === 'product');
}

// Queues the runs of event products when their inputs publish.

import type { Catalog } from '../products/catalog/catalog.ts';
import { pipelinesReadBy } from '../products/catalog/pipeline-readers.ts';
import { lookBack } from '../products/cron.ts';
import { majorOf } from '../products/deployments.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import type { ProductInput } from '../products/manifest/inputs-schema.ts';
import { type Product, productInputs } from '../products/manifest/product.ts';
import {
  calendarOf,
  lastCompletePeriod,
  mappedPeriods,
  type Period,
  parsePeriod,
  periodAt,
} from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import { enqueue, productTarget } from './queue.ts';

const batch = 200;

export const isEventProduct = ({ manifests }: Product): boolean => manifests.compute.schedule.type === 'event';

/** Queues the event runs that follow from each publish, whether a server or a command made it. Gives the publishers' names. */
export async function queueEventRuns(db: Db, catalog: Catalog, products: Product[], now: number): Promise<Set<string>> {
  const publishers = new Set<string>();
  const unfollowed = (from: Db) =>
    from
      .selectFrom('product_runs')
      .leftJoin('run_queue as entry', 'entry.id', 'entry_id')
      .select([
        'product_runs.id',
        'product_runs.product',
        'version',
        'partition_key',
        'product_runs.finished_at',
        'table_version',
        'entry.origin_at',
      ])
      .where('status', '=', 'published')
      .where('followed_at', 'is', null)
      .limit(batch)
      .execute();
  if ((await unfollowed(db)).length === 0) return publishers;
  const listeners = products.filter(isEventProduct);
  await withTenantLock(db, async (locked) => {
    for (const run of await unfollowed(locked)) {
      publishers.add(run.product);
      for (const product of listeners) {
        const input = productInputs(product).find(({ id }) => id === run.product);
        const upstream = input && catalog.inputOf(product, input.id);
        if (!input || upstream?.major !== majorOf(run.version)) continue;
        if ((run.finished_at ?? now) < catalog.deployments.inServiceSince(product.name, product.major)) continue;
        const cause = `${run.product} published ${run.partition_key ?? 'its rows'} as table version ${run.table_version}`;
        const occasion = { trigger: 'event', cause, now, originAt: run.origin_at ?? now } as const;
        for (const due of periodsReading(product, input, upstream, run.partition_key, now)) {
          for (const period of [...lookBack(product, due), due])
            await enqueue(locked, productTarget(product, period), occasion);
        }
      }
      await locked.updateTable('product_runs').set({ followed_at: now }).where('id', '=', run.id).execute();
    }
  });
  return publishers;
}

/** Queues the event products that read a pipeline which has run. Its tables are read whole, as for the last complete period. */
export async function queuePipelineReaders(db: Db, catalog: Catalog, products: Product[], now: number): Promise<void> {
  const unfollowed = (from: Db) =>
    from.selectFrom('pipelines').select(['name', 'published_at']).where('is_followed', '=', 0).execute();
  if ((await unfollowed(db)).length === 0) return;
  await withTenantLock(db, async (locked) => {
    for (const { name, published_at: publishedAt } of await unfollowed(locked)) {
      // A command's run has no entry.
      const entry = await locked
        .selectFrom('run_queue')
        .select('origin_at')
        .where((where) => where.and({ kind: 'pipeline', product: name }))
        .where((where) => where('state', '=', 'running').or('finished_at', '>=', publishedAt))
        .orderBy('id')
        .executeTakeFirst();
      const occasion = {
        trigger: 'event',
        cause: `The pipeline ${name} loaded`,
        now,
        originAt: entry?.origin_at,
      } as const;
      for (const product of products.filter((each) => isEventProduct(each) && pipelinesReadBy(each).includes(name))) {
        if ((publishedAt ?? now) < catalog.deployments.inServiceSince(product.name, product.major)) continue;
        const due = lastCompletePeriod(new Date(now), calendarOf(product));
        for (const period of [...lookBack(product, due), due])
          await enqueue(locked, productTarget(product, period), occasion);
      }
      await locked
        .updateTable('pipelines')
        .set({ is_followed: 1 })
        .where((where) => where.and({ name, published_at: publishedAt }))
        .execute();
    }
  });
}

/** The product's periods that read this partition of the input. A whole table stands for the last complete period. */
export function periodsReading(
  product: Product,
  input: ProductInput,
  upstream: Product,
  key: string | null,
  now: number,
): Period[] {
  const [own, theirs] = [calendarOf(product), calendarOf(upstream)];
  if (key === null || !usesPartitionKey(product)) return [lastCompletePeriod(new Date(now), own)];
  const published = parsePeriod(key, theirs);
  // Wide enough for any difference of zones, and for `same_day` and `previous_period`.
  const margin = 2 * 86_400_000;
  const end = periodAt(published.to + margin, own).to;
  const periods: Period[] = [];
  for (let period = periodAt(published.from - margin, own); period.from <= end; period = periodAt(period.to, own)) {
    if (mappedPeriods(input.partition_mapping, period, own, theirs).some((read) => read.key === key))
      periods.push(period);
  }
  return periods;
}

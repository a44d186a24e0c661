// What is still to come, or has gone wrong, in the chain of products above a waiting run.

import type { Catalog } from '../products/catalog/catalog.ts';
import { referenceTo } from '../products/catalog/lineage.ts';
import { cronOf, nextTick } from '../products/cron.ts';
import { majorOf } from '../products/deployments.ts';
import { type Dependency, partitionsWanted } from '../products/freshness/input-changes.ts';
import { usesPartitionKey } from '../products/logic/template.ts';
import { type Product, productInputs } from '../products/manifest/product.ts';
import { calendarOf, endOf, mappedPeriods, type Period, parsePeriod } from '../products/partitions.ts';
import type { Db } from '../store/open-store.ts';
import { openStates } from '../store/production-tables.ts';
import { withTenantLock } from '../store/tenant-lock.ts';
import type { Entry } from './queue.ts';
import { isEventProduct } from './queue-events.ts';

const openColumns = [
  'id',
  'product',
  'major',
  'period',
  'is_keyed',
  'trigger',
  'state',
  'needs',
  'created_at',
  'origin_at',
  'reason',
  'options',
] as const;
export type OpenEntry = Pick<Entry, (typeof openColumns)[number]>;

/** A product whose next publish reaches a waiting run's input. */
export interface Source {
  product: Product;
  /** Its partitions that would be read. Undefined for all of them. */
  keys: string[] | undefined;
  /** Its partitions that cover the waiting run's own period. */
  sameTime: string[];
}

/** A pipeline's run that has not ended, or whose event runs are not queued yet. */
interface PipelineWork {
  name: string;
  origin_at: number;
}

const hourMs = 3_600_000;

/** The input, and everything above it that reaches it through event products. */
export function sourcesOf(catalog: Catalog, dependency: Dependency, period: Period): Source[] {
  const found = new Map<string, Source>();
  function climb(link: Dependency, read: Period[] | undefined, sameTime: Period[]): void {
    const { product, input, upstream } = link;
    const calendar = calendarOf(upstream);
    const wanted = read?.map((each) => partitionsWanted(link, each));
    const keys = wanted?.every((each) => each !== undefined) ? [...new Set(wanted.flat())] : undefined;
    const mapped = sameTime.flatMap((each) =>
      mappedPeriods(input.partition_mapping, each, calendarOf(product), calendar),
    );
    const covering = [...new Map(mapped.map((each) => [each.key, each])).values()];
    const source = { product: upstream, keys, sameTime: covering.map(({ key }) => key) };
    const id = `${referenceTo(upstream)} ${keys} ${source.sameTime}`;
    if (found.has(id)) return;
    found.set(id, source);
    if (!isEventProduct(upstream)) return;
    const periods = usesPartitionKey(upstream) ? keys?.map((key) => parsePeriod(key, calendar)) : undefined;
    for (const next of productInputs(upstream)) {
      const above = catalog.inputOf(upstream, next.id);
      if (above) climb({ product: upstream, input: next, upstream: above }, periods, covering);
    }
  }
  climb(dependency, [period], [period]);
  return [...found.values()];
}

/** The first tick after the period, of a source that runs at least once in each such period. */
export function tickFor({ product }: Source, period: Period): number | undefined {
  const cron = cronOf(product);
  if (!cron) return undefined;
  const tick = nextTick(cron, endOf(period) - 1);
  return nextTick(cron, tick) - tick <= period.to - period.from + hourMs ? tick : undefined;
}

/** The queue and the last attempts, as they were at one moment. */
export class UpstreamWork {
  readonly open: OpenEntry[];
  readonly #db: Db;
  readonly #byTable = new Map<string, OpenEntry[]>();
  readonly #unfollowed: Set<string>;
  readonly #pipelines: PipelineWork[];

  private constructor(db: Db, open: OpenEntry[], unfollowed: Set<string>, pipelines: PipelineWork[]) {
    this.#pipelines = pipelines;
    this.#db = db;
    this.open = open;
    this.#unfollowed = unfollowed;
    for (const entry of open) {
      const table = `${entry.product}@${entry.major}`;
      if (!this.#byTable.get(table)?.push(entry)) this.#byTable.set(table, [entry]);
    }
  }

  /** Under the lock, a publish is always seen: as its running entry, as unfollowed, or as the entries that follow it. */
  static read(db: Db): Promise<UpstreamWork> {
    return withTenantLock(db, async (locked) => {
      const open = await locked
        .selectFrom('run_queue')
        .select(openColumns)
        .where('state', 'in', openStates)
        .where('kind', '=', 'product')
        .orderBy('id')
        .execute();
      const unfollowed = await locked
        .selectFrom('product_runs')
        .select(['product', 'version'])
        .distinct()
        .where('status', '=', 'published')
        .where('followed_at', 'is', null)
        .execute();
      const loading = await locked
        .selectFrom('run_queue')
        .select(['product as name', 'origin_at'])
        .where('state', 'in', openStates)
        .where('kind', '=', 'pipeline')
        .execute();
      const loaded = await locked.selectFrom('pipelines').select('name').where('is_followed', '=', 0).execute();
      return new UpstreamWork(
        db,
        open,
        new Set(unfollowed.map(({ product, version }) => `${product}@${majorOf(version)}`)),
        [...loading, ...loaded.map(({ name }) => ({ name, origin_at: 0 }))],
      );
    });
  }

  openFor(product: Product): OpenEntry[] {
    return this.#byTable.get(referenceTo(product)) ?? [];
  }

  /** Whether a pipeline has work left from a run that was due by then. */
  isLoading(pipeline: string, dueBy: number): boolean {
    return this.#pipelines.some(({ name, origin_at }) => name === pipeline && origin_at <= dueBy);
  }

  /** Whether the source has published, and the runs that follow from that are not queued yet. */
  isUnfollowed({ product }: Source): boolean {
    return this.#unfollowed.has(referenceTo(product));
  }

  /** Whether the source has a run that has not ended, for rows that would be read. */
  hasOpenRun({ product, keys }: Source, now: number, counts: (entry: OpenEntry) => boolean): boolean {
    return this.openFor(product).some((entry) => {
      if (!counts(entry)) return false;
      if (!entry.is_keyed || !calendarOf(product).field) return true;
      // A run for a month that is not over may wait for weeks.
      return (
        keys?.includes(entry.period) ??
        (entry.state !== 'waiting' || endOf(parsePeriod(entry.period, calendarOf(product))) <= now)
      );
    });
  }

  /** Whether the source has tried to publish since a time, and has not. */
  async hasFailedSince({ product: { name, major }, sameTime }: Source, since: number): Promise<boolean> {
    const attempts = await this.#db
      .selectFrom('product_runs')
      .select(['partition_key', 'status'])
      .distinct()
      .where('product', '=', name)
      .where('started_at', '>=', since)
      .where('version', 'like', `${major}.%`)
      .where((where) => where('status', '=', 'published').or('is_latest', 'is not', null))
      .execute();
    const published = new Set(
      attempts.filter(({ status }) => status === 'published').map((each) => each.partition_key),
    );
    return attempts.some(({ partition_key: key }) => !published.has(key) && (key === null || sameTime.includes(key)));
  }
}

// Lets a waiting run go once the whole chain above it has done its work, or its time is up.

import type { Catalog } from '../products/catalog/catalog.ts';
import { pipelinesReadBy } from '../products/catalog/pipeline-readers.ts';
import type { ProductContext } from '../products/context.ts';
import {
  type Dependency,
  isBuiltByPartition,
  isTracked,
  partitionsWanted,
} from '../products/freshness/input-changes.ts';
import { dependenciesOf } from '../products/freshness/partition-states.ts';
import { LakeView } from '../products/freshness/provenance.ts';
import { type Product, productInputs, waitingOf } from '../products/manifest/product.ts';
import { secondsOf } from '../products/manifest/quantities.ts';
import { calendarOf, endOf, type Period, parsePeriod } from '../products/partitions.ts';
import type { InputRead } from '../products/product-table.ts';
import { optionsOf } from './queue.ts';
import { isEventProduct } from './queue-events.ts';
import { digestOfInputs, partitionsDue } from './queue-stale.ts';
import { type OpenEntry, sourcesOf, tickFor, UpstreamWork } from './upstream-work.ts';

/** By table: its partitions as of a version, so that a long wait does not read the lake again and again. */
export type KnownPartitions = Map<string, { version: number; keys: Set<string> }>;

/** Why an input is not ready. A `fault` means that its rows would lack the period, so its fallback applies in the end. */
interface Wait {
  fault?: string;
}

/** The run itself applies the fallbacks. */
export async function releaseWaiting(context: ProductContext, catalog: Catalog, known: KnownPartitions): Promise<void> {
  const { db } = context;
  if (!(await db.selectFrom('run_queue').select('id').where('state', '=', 'waiting').limit(1).executeTakeFirst()))
    return;
  const work = await UpstreamWork.read(db);
  const openIds = new Set(work.open.map(({ id }) => id));
  const release = new Release(context, catalog, known, work);
  for (const entry of work.open.filter(({ state }) => state === 'waiting')) {
    if (!JSON.parse(entry.needs).some((id: number) => openIds.has(id))) await release.consider(entry);
  }
}

class Release {
  readonly #context: ProductContext;
  readonly #catalog: Catalog;
  readonly #known: KnownPartitions;
  readonly #work: UpstreamWork;
  readonly #lake: LakeView;
  readonly #now: number;
  readonly #published = new Map<Product, Set<string> | undefined>();
  readonly #stale = new Map<Product, Set<string>>();

  constructor(context: ProductContext, catalog: Catalog, known: KnownPartitions, work: UpstreamWork) {
    this.#context = context;
    this.#catalog = catalog;
    this.#known = known;
    this.#work = work;
    this.#lake = new LakeView(context);
    this.#now = context.now().getTime();
  }

  async consider(entry: OpenEntry): Promise<void> {
    const { db } = this.#context;
    const update = db.updateTable('run_queue').where((where) => where.and({ id: entry.id, state: 'waiting' }));
    const product = this.#catalog.find(entry.product, entry.major);
    // The server that claims an entry of an undeployed product ends it.
    if (!product || entry.trigger === 'manual') return void (await update.set({ state: 'queued' }).execute());

    const period = parsePeriod(entry.period, calendarOf(product));
    const dependencies = productInputs(product).flatMap((input): Dependency[] => {
      const upstream = this.#catalog.inputOf(product, input.id);
      return upstream ? [{ product, input, upstream }] : [];
    });
    const above = dependencies.flatMap((each) => sourcesOf(this.#catalog, each, period)).map((each) => each.product);
    const pipelines = new Set([product, ...above.filter(isEventProduct)].flatMap(pipelinesReadBy));
    // This wait needs no deadline, since a pipeline's run has its own.
    const awaited = [...pipelines].filter((name) => this.#work.isLoading(name, entry.created_at));
    const lateInputs: Record<string, string> = {};
    for (const dependency of dependencies) {
      const { input } = dependency;
      // An input cannot be late for a period that is not over.
      const deadline = Math.max(entry.created_at, endOf(period)) + secondsOf(waitingOf(product, input).timeout) * 1000;
      const wait = await this.#waitFor(entry, dependency, period, deadline);
      if (wait && this.#now < deadline) awaited.push(input.id);
      else if (wait?.fault) lateInputs[input.id] = wait.fault;
    }
    if (awaited.length > 0) {
      const reason = `Waiting for ${awaited.join(', ')}`;
      if (reason !== entry.reason) await update.set({ reason }).execute();
      return;
    }
    if (entry.trigger === 'event' || entry.trigger === 'stale') {
      // A run that is under way may have read the news already.
      if (this.#work.openFor(product).some((other) => other.state === 'running' && other.period === entry.period))
        return;
      const isNeeded =
        (entry.trigger === 'event' && (await hasNews(this.#context, entry, product, dependencies, period))) ||
        (await this.#isStale(product, period));
      if (!isNeeded)
        return void (await db
          .deleteFrom('run_queue')
          .where((where) => where.and({ id: entry.id, state: 'waiting' }))
          .execute());
    }
    const inputs_digest = digestOfInputs(await dependenciesOf(this.#lake, this.#catalog, product), period);
    const options = JSON.stringify({ ...optionsOf(entry), lateInputs });
    await update.set({ state: 'queued', reason: null, inputs_digest, options }).execute();
  }

  async #waitFor(
    entry: OpenEntry,
    dependency: Dependency,
    period: Period,
    deadline: number,
  ): Promise<Wait | undefined> {
    const { product, input, upstream } = dependency;
    const [work, now] = [this.#work, this.#now];
    // Other products are built again whole when their input catches up.
    const needsPeriod = isBuiltByPartition(product) && !input.optional && entry.trigger !== 'stale';
    let wait: Wait | undefined;
    for (const source of sourcesOf(this.#catalog, dependency, period)) {
      const tick = needsPeriod && isTracked(dependency) ? tickFor(source, period) : undefined;
      const horizon = Math.max(entry.created_at, tick !== undefined && tick <= deadline ? tick : 0);
      const isDue = (other: OpenEntry): boolean => other.origin_at <= horizon;
      const subject = source.product === upstream ? '' : `depends on ${source.product.name}, which `;
      if (work.hasOpenRun(source, now, isDue)) {
        const isOfPeriod = (other: OpenEntry): boolean =>
          isDue(other) &&
          other.trigger !== 'stale' &&
          other.origin_at >= endOf(period) &&
          (!other.is_keyed || source.sameTime.includes(other.period));
        if (needsPeriod && work.hasOpenRun(source, now, isOfPeriod))
          return { fault: `${subject}did not finish its run in time` };
        wait = {};
      } else if (needsPeriod && (await work.hasFailedSince(source, endOf(period)))) {
        return { fault: `${subject}has published nothing since the period ended` };
      } else if (now < horizon || work.isUnfollowed(source)) wait = {};
    }
    if (wait || input.optional) return wait;
    if (!this.#published.has(upstream))
      this.#published.set(upstream, await publishedPartitions(this.#lake, upstream, this.#known));
    const keys = this.#published.get(upstream);
    return keys && (partitionsWanted(dependency, period) ?? []).every((key) => keys.has(key)) ? undefined : {};
  }

  async #isStale(product: Product, { key }: Period): Promise<boolean> {
    const keys =
      this.#stale.get(product) ??
      new Set((await partitionsDue(this.#lake, this.#catalog, product)).map(({ period }) => period.key));
    this.#stale.set(product, keys);
    return isBuiltByPartition(product) ? keys.has(key) : keys.size > 0;
  }
}

function publishesOf({ db }: ProductContext, { name, major }: Product) {
  return db
    .selectFrom('product_runs')
    .where('product', '=', name)
    .where('version', 'like', `${major}.%`)
    .where('status', '=', 'published')
    .select(['table_version', 'inputs', 'started_at'])
    .orderBy('table_version', 'desc')
    .limit(1);
}

/** Undefined until it has published. */
async function publishedPartitions(
  lake: LakeView,
  product: Product,
  known: KnownPartitions,
): Promise<Set<string> | undefined> {
  const version = (await publishesOf(lake.context, product).executeTakeFirst())?.table_version;
  if (version === undefined || version === null) return undefined;
  const table = `${product.name}@${product.major}`;
  if (known.get(table)?.version !== version) {
    const read = await lake.table(product);
    // The view may be older than the publish that the store names.
    known.set(table, { version: Math.min(version, read.version ?? -1), keys: new Set(read.contents.keys()) });
  }
  return known.get(table)?.keys;
}

/** Whether an input has published anything that the last run for this period did not read. */
async function hasNews(
  context: ProductContext,
  entry: OpenEntry,
  product: Product,
  dependencies: Dependency[],
  period: Period,
): Promise<boolean> {
  const own = publishesOf(context, product);
  const last = await (entry.is_keyed ? own.where('partition_key', '=', entry.period) : own).executeTakeFirst();
  if (!last) return true;
  for (const name of pipelinesReadBy(product)) {
    const loaded = context.db.selectFrom('pipelines').select('name').where('name', '=', name);
    if (await loaded.where('published_at', '>=', last.started_at).executeTakeFirst()) return true;
  }
  const reads: InputRead[] = JSON.parse(last.inputs);
  for (const dependency of dependencies) {
    const { input, upstream } = dependency;
    const wanted = partitionsWanted(dependency, period);
    const read = reads.find(({ id }) => id === input.id);
    const isSameSource =
      read?.productVersion?.startsWith(`${upstream.major}.`) && String(read.partitions) === String(wanted);
    if (!isSameSource) return true;
    let newer = publishesOf(context, upstream).where('table_version', '>', read?.tableVersion ?? -1);
    if (wanted)
      newer = newer.where((where) =>
        where.or([where('partition_key', 'is', null), where('partition_key', 'in', wanted)]),
      );
    if (await newer.executeTakeFirst()) return true;
  }
  return false;
}

import type { Catalog } from '../products/catalog/catalog.ts';
import type { ProductContext } from '../products/context.ts';
import type { ProductInput } from '../products/manifest/inputs-schema.ts';
import { type Product, productInputs, waitingOf } from '../products/manifest/product.ts';
import { secondsOf } from '../products/manifest/quantities.ts';
import { calendarOf, instantOf, parsePeriod } from '../products/partitions.ts';
import { type InputRead, openTable, partitionKeys } from '../products/product-table.ts';
import { partitionsWanted } from '../products/run/product-input.ts';
import { openStates } from '../store/production-tables.ts';
import type { Entry } from './queue.ts';

type OpenEntry = Pick<
  Entry,
  'id' | 'product' | 'major' | 'period' | 'is_keyed' | 'trigger' | 'state' | 'needs' | 'created_at' | 'reason'
>;

interface Need {
  input: ProductInput;
  upstream: Product;
  /** Undefined for the whole table. */
  wanted: string[] | undefined;
}

/** By table: its partitions as of a version, so that a long wait does not read the lake again and again. */
export type KnownPartitions = Map<string, { version: number; keys: Set<string> }>;

/** Lets a waiting run go once its inputs are there or their time is up. The run itself applies the fallbacks. */
export async function releaseWaiting(context: ProductContext, catalog: Catalog, known: KnownPartitions): Promise<void> {
  const { db } = context;
  if (!(await db.selectFrom('run_queue').select('id').where('state', '=', 'waiting').limit(1).executeTakeFirst()))
    return;
  const open: OpenEntry[] = await db
    .selectFrom('run_queue')
    .select(['id', 'product', 'major', 'period', 'is_keyed', 'trigger', 'state', 'needs', 'created_at', 'reason'])
    .where('state', 'in', openStates)
    .where('kind', '=', 'product')
    .orderBy('id')
    .execute();
  const openIds = new Set(open.map(({ id }) => id));
  const byTable = new Map<string, OpenEntry[]>();
  for (const entry of open) {
    const table = `${entry.product}@${entry.major}`;
    if (!byTable.get(table)?.push(entry)) byTable.set(table, [entry]);
  }
  const openFor = ({ name, major }: Product): OpenEntry[] => byTable.get(`${name}@${major}`) ?? [];
  const published = new Map<Product, Set<string> | undefined>();

  async function isAwaited(entry: OpenEntry, { input, upstream, wanted }: Need): Promise<boolean> {
    const isComing = openFor(upstream).some(
      (other) => other.created_at <= entry.created_at && (!other.is_keyed || (wanted?.includes(other.period) ?? true)),
    );
    if (isComing || input.optional) return isComing;
    if (!published.has(upstream)) published.set(upstream, await publishedPartitions(context, upstream, known));
    const keys = published.get(upstream);
    return !keys || (wanted ?? []).some((key) => !keys.has(key));
  }

  const released: number[] = [];
  for (const entry of open.filter(({ state }) => state === 'waiting')) {
    const product = catalog.find(entry.product, entry.major);
    if (!product || JSON.parse(entry.needs).some((id: number) => openIds.has(id))) continue;
    if (entry.trigger === 'manual') {
      released.push(entry.id);
      continue;
    }
    const period = parsePeriod(entry.period, calendarOf(product));
    const needs = productInputs(product).flatMap((input): Need[] => {
      const upstream = catalog.inputOf(product, input.id);
      return upstream ? [{ input, upstream, wanted: partitionsWanted(product, period, input, upstream) }] : [];
    });
    // An input cannot be late for a period that is not over.
    const waitedMs = context.now().getTime() - Math.max(entry.created_at, instantOf(period.zone, period.to));
    const awaited: string[] = [];
    for (const need of needs) {
      const hasTime = waitedMs < secondsOf(waitingOf(product, need.input).timeout) * 1000;
      if (hasTime && (await isAwaited(entry, need))) awaited.push(need.input.id);
    }
    if (awaited.length > 0) {
      const reason = `Waiting for ${awaited.join(', ')}`;
      if (reason !== entry.reason)
        await db
          .updateTable('run_queue')
          .set({ reason })
          .where('id', '=', entry.id)
          .where('state', '=', 'waiting')
          .execute();
    } else if (entry.trigger !== 'event') released.push(entry.id);
    // A run that is under way may have read the news already.
    else if (openFor(product).some(({ state, period }) => state === 'running' && period === entry.period)) continue;
    else if (await hasNews(context, product, entry, needs)) released.push(entry.id);
    else await db.deleteFrom('run_queue').where('id', '=', entry.id).where('state', '=', 'waiting').execute();
  }
  while (released.length > 0) {
    await db
      .updateTable('run_queue')
      .set({ state: 'queued', reason: null })
      .where('id', 'in', released.splice(0, 500))
      .where('state', '=', 'waiting')
      .execute();
  }
}

function publishesOf({ db }: ProductContext, { name, major }: Product) {
  return db
    .selectFrom('product_runs')
    .where('product', '=', name)
    .where('version', 'like', `${major}.%`)
    .where('status', '=', 'published')
    .select(['table_version', 'inputs'])
    .orderBy('table_version', 'desc')
    .limit(1);
}

/** Undefined until it has published. */
async function publishedPartitions(
  context: ProductContext,
  product: Product,
  known: KnownPartitions,
): Promise<Set<string> | undefined> {
  const version = (await publishesOf(context, product).executeTakeFirst())?.table_version;
  if (version === undefined || version === null) return undefined;
  const table = `${product.name}@${product.major}`;
  if (known.get(table)?.version !== version) {
    const snapshot = await (await openTable(context, product)).latest();
    known.set(table, { version, keys: new Set(snapshot ? partitionKeys(snapshot) : []) });
  }
  return known.get(table)?.keys;
}

/** Whether an input has published anything that the last run for this period did not read. */
async function hasNews(context: ProductContext, product: Product, entry: OpenEntry, needs: Need[]): Promise<boolean> {
  const own = publishesOf(context, product);
  const last = await (entry.is_keyed ? own.where('partition_key', '=', entry.period) : own).executeTakeFirst();
  if (!last) return true;
  const reads: InputRead[] = JSON.parse(last.inputs);
  for (const { input, upstream, wanted } of needs) {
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

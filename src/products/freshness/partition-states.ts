// The state of each partition that a product has or should have: published, stale, missing and so on.

import { failingPartitions } from '../../registry/incidents/queries.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { cronOf, nextTick } from '../cron.ts';
import { keepsAbsentPartitions, usesPartitionKey } from '../logic/template.ts';
import { type Product, productInputs } from '../manifest/product.ts';
import {
  type Calendar,
  calendarOf,
  endOf,
  lastCompletePeriod,
  type Period,
  parsePeriod,
  periodAt,
} from '../partitions.ts';
import { type AttemptRecord, latestAttempts } from '../run/attempts.ts';
import {
  type Dependency,
  inputDigest,
  isBuiltByPartition,
  isSnapshot,
  isTracked,
  partitionsWanted,
  readsWholeTable,
} from './input-changes.ts';
import {
  type Contents,
  type LakeView,
  logicHashOf,
  type Provenance,
  type PublishedPartition,
  type TableState,
  wholeTable,
} from './provenance.ts';

/** Worst first. `outdated` rows were built by earlier logic from inputs that have not changed since. */
export const partitionStates = [
  'failed',
  'missing',
  'skipped',
  'rolled_back',
  'stale',
  'cached',
  'outdated',
  'published',
] as const;
export type PartitionState = (typeof partitionStates)[number];

export interface PartitionStatus {
  /** `wholeTable` for a table without partitions, and for a failure of a run that builds all of them. */
  key: string;
  /** The period of the run that would build it. */
  period: Period;
  state: PartitionState;
  /** Null for `published`. It names no partition key, since a caller may not be allowed to see those. */
  reason: string | null;
  published: PublishedPartition | undefined;
  attempt: AttemptRecord | undefined;
}

export interface OpenDependency extends Dependency, TableState {}

/** Gaps further back than this many are not listed. */
const mostGaps = 2000;

export async function dependenciesOf(lake: LakeView, catalog: Catalog, product: Product): Promise<OpenDependency[]> {
  const dependencies: OpenDependency[] = [];
  for (const input of productInputs(product)) {
    const upstream = catalog.inputOf(product, input.id);
    if (upstream) dependencies.push({ product, input, upstream, ...(await lake.table(upstream)) });
  }
  return dependencies;
}

/** Whether every required input has published what the period reads. */
export function hasInputs(dependencies: OpenDependency[], period: Period): boolean {
  return dependencies.every(
    (each) =>
      each.input.optional ||
      (each.version !== undefined && (partitionsWanted(each, period) ?? []).every((key) => each.contents.has(key))),
  );
}

/** The tracked inputs whose rows are no longer those that were read. */
export function changedInputs(
  dependencies: OpenDependency[],
  period: Period,
  reads: Provenance['reads'],
): OpenDependency[] {
  return dependencies.filter((each) => {
    const read = reads.find(({ id }) => id === each.input.id);
    return (
      read?.digest !== undefined &&
      isTracked(each) &&
      read.digest !== inputDigest(each, period, each.contents, read.through)
    );
  });
}

/** Oldest first. */
export async function partitionStatuses(
  lake: LakeView,
  catalog: Catalog,
  product: Product,
): Promise<PartitionStatus[]> {
  // Attempts are read before the table, so that one which ends meanwhile is not taken for a rolled-back publish.
  const attempts = await latestAttempts(lake.context.db, product);
  const failures = await failingPartitions(lake.context.db, product.name, product.major);
  const { contents } = await lake.table(product);
  const table = new ProductTable(
    product,
    contents,
    attempts,
    failures,
    await dependenciesOf(lake, catalog, product),
    lake.context.now(),
  );
  return table.statuses();
}

class ProductTable {
  readonly #product: Product;
  readonly #contents: Contents;
  readonly #attempts: Map<string | null, AttemptRecord>;
  /** Why each partition of the open incident is failing. */
  readonly #failures: Map<string | null, string>;
  readonly #dependencies: OpenDependency[];
  readonly #calendar: Calendar;
  readonly #lastComplete: Period;
  readonly #isKeyed: boolean;

  constructor(
    product: Product,
    contents: Contents,
    attempts: Map<string | null, AttemptRecord>,
    failures: Map<string | null, string>,
    dependencies: OpenDependency[],
    now: Date,
  ) {
    this.#product = product;
    this.#contents = contents;
    this.#attempts = attempts;
    this.#failures = failures;
    this.#dependencies = dependencies;
    this.#calendar = calendarOf(product);
    this.#lastComplete = lastCompletePeriod(now, this.#calendar);
    this.#isKeyed = usesPartitionKey(product);
  }

  statuses(): PartitionStatus[] {
    if (!this.#calendar.field) {
      // Every run replaces the one table, whatever its key.
      const attempt = [...this.#attempts.values()].at(-1);
      return this.#contents.size + this.#failures.size > 0 ||
        ['skipped', 'publish-lost'].includes(attempt?.code ?? attempt?.status ?? '')
        ? [this.#statusOf(wholeTable, attempt)]
        : [];
    }
    const ofAll = this.#attempts.get(null);
    const keys = new Set([...this.#contents.keys(), ...this.#attemptedKeys(), ...this.#gaps()]);
    const statuses = [...keys]
      .sort()
      .map((key) =>
        this.#statusOf(
          key,
          this.#attempts.get(key) ??
            (ofAll?.status === 'published' || ofAll?.code === 'publish-lost' ? ofAll : undefined),
        ),
      );
    return ofAll?.status === 'skipped' || this.#failures.has(null)
      ? [this.#statusOf(wholeTable, ofAll), ...statuses]
      : statuses;
  }

  #statusOf(key: string, attempt: AttemptRecord | undefined): PartitionStatus {
    const published = this.#contents.get(key);
    const written = key || (this.#isKeyed && (attempt?.partition_key ?? published?.provenance?.period));
    const period = written ? parsePeriod(written, this.#calendar) : this.#lastComplete;
    const failure = this.#calendar.field ? this.#failures.get(key || null) : [...this.#failures.values()].at(-1);
    const isOfAttempt = attempt?.status === 'failed' || attempt?.status === 'error';
    const [state, reason] =
      failure === undefined
        ? this.#judge(period, published, attempt)
        : ['failed' as const, isOfAttempt ? attempt.reason : failure];
    return { key, period, state, reason, published, attempt };
  }

  #judge(
    period: Period,
    published: PublishedPartition | undefined,
    attempt: AttemptRecord | undefined,
  ): [PartitionState, string | null] {
    if (attempt?.code === 'publish-lost') return [published ? 'stale' : 'missing', attempt.reason];
    if (attempt?.status === 'skipped') return ['skipped', `The last run was skipped: ${attempt.reason}`];
    if (!published)
      return attempt?.status === 'published'
        ? ['rolled_back', 'A rollback took its rows away']
        : ['missing', 'It has not been published'];
    const { provenance } = published;
    if (!provenance) return this.#judgeByTime(period, published);
    const isLeftBehind = (attempt?.table_version ?? 0) > provenance.tableVersion;
    const isKept = attempt?.partition_key === null && keepsAbsentPartitions(this.#product);
    if (isLeftBehind && isKept) return ['published', null];
    if (isLeftBehind)
      return ['rolled_back', `It was rolled back to the rows of table version ${provenance.tableVersion}`];
    const changed = changedInputs(this.#dependencies, period, provenance.reads);
    if (changed.length > 0) return staleBy(changed);
    const cached = provenance.reads.filter(({ standIn }) => standIn === 'cached').map(({ id }) => id);
    if (cached.length > 0) return ['cached', `It was built from cached rows of ${cached.join(', ')}`];
    if (provenance.logicHash === logicHashOf(this.#product)) return ['published', null];
    return ['outdated', `It was built by the logic of ${provenance.productVersion}`];
  }

  /** Rows with no provenance are stale when an input's partition for the same period is newer. */
  #judgeByTime(period: Period, { publishedAt }: PublishedPartition): [PartitionState, string | null] {
    const changed = this.#dependencies.filter((each) => {
      const read =
        partitionsWanted(each, period) ?? (isBuiltByPartition(this.#product) ? [] : [...each.contents.keys()]);
      return isTracked(each) && read.some((key) => (each.contents.get(key)?.publishedAt ?? 0) > publishedAt);
    });
    return changed.length > 0 ? staleBy(changed) : ['published', null];
  }

  /** A run that published nothing leaves a gap, unless its key was a slip or its input never had that period. */
  #attemptedKeys(): string[] {
    const keys = [...this.#contents.keys()];
    const [first = '', newest = ''] = [keys[0], keys.at(-1)];
    const failing = [...this.#failures.keys()].filter((key) => key !== null);
    const unpublished = [...this.#attempts].flatMap(([key, { status, code }]) => {
      if (key === null || this.#contents.has(key)) return [];
      if (status === 'published' || code === 'publish-lost') return [key];
      if (key < first || key > this.#lastComplete.key) return [];
      return key > newest || this.#isExpected(parsePeriod(key, this.#calendar)) ? [key] : [];
    });
    return [...failing, ...unpublished];
  }

  /** The periods since the first published one that the product should have and does not. */
  #gaps(): string[] {
    const keys = [...this.#contents.keys()];
    const [first, newest] = [keys[0], keys.at(-1)];
    if (!this.#isKeyed || first === undefined || newest === undefined) return [];
    const gaps: string[] = [];
    let period = this.#lastExpected(parsePeriod(newest, this.#calendar));
    for (let seen = 0; period.key > first && seen < mostGaps; period = periodAt(period.from - 1, this.#calendar)) {
      if (this.#contents.has(period.key)) continue;
      seen++;
      if (this.#isExpected(period)) gaps.push(period.key);
    }
    return gaps;
  }

  /** An event product should be as far along as the inputs whose partitions it follows. */
  #lastExpected(newest: Period): Period {
    const followed = this.#dependencies.filter((each) => !readsWholeTable(each) && !each.input.optional);
    const ends = followed.map(({ contents, upstream }) => {
      const last = [...contents.keys()].at(-1);
      return last === undefined ? 0 : parsePeriod(last, calendarOf(upstream)).to;
    });
    if (this.#product.manifests.compute.schedule.type !== 'event' || ends.length === 0) return newest;
    const reach = periodAt(Math.min(...ends, this.#lastComplete.from), this.#calendar);
    return reach.from > newest.from ? reach : newest;
  }

  #isExpected(period: Period): boolean {
    if (isSnapshot(this.#product) || !hasInputs(this.#dependencies, period)) return false;
    const cron = cronOf(this.#product);
    if (!cron) return true;
    // A schedule for weekdays leaves gaps on purpose.
    const tick = nextTick(cron, endOf(period) - 1);
    return tick < endOf(periodAt(period.to, this.#calendar));
  }
}

function staleBy(changed: Dependency[]): [PartitionState, string] {
  return ['stale', `The rows that it read of ${changed.map(({ input }) => input.id).join(', ')} have changed`];
}

// Takes a table's measures by SQL, in as few scans as it can.

import type { Reading, Readings, Request, Sample } from '../checks/measure.ts';
import { mapLimited } from '../support/map-limited.ts';
import { type Job, pending } from './job.ts';
import { keysOf, orphanTest, repeatedKeysQuery } from './key-queries.ts';
import { columnBatches, narrowedFor, sharedSamplers } from './narrowing.ts';
import { readStatements, statementOf } from './own-statements.ts';
import { fractionsIn } from './per-group.ts';
import { type Aggregate, assertRowCondition, filtered, fromClause, type Probe, type Target } from './probes.ts';
import { sampleOrphans, sampleRepeatedKeys, sampleRows, shownColumns } from './samples.ts';
import { probeFor } from './scoped-probes.ts';
import { type Outcome, sharedScan } from './shared-scan.ts';
import type { MeasureOptions } from './source.ts';

interface ShortcutTarget extends Target {
  /** Set where no reading is left to take. */
  rowCount?: number;
  /** Runs in place of the shared scan, for the readings that it takes. If it takes any, it gives the row count. */
  countFirst?(): Promise<number | undefined>;
}

/** Takes whichever readings it has a faster way to, and says where the rest are to be taken. */
export type Shortcut = (jobs: Job[], target: Target, options: MeasureOptions) => Promise<ShortcutTarget>;

/** The filtered table, and a job for each request. One that cannot be put as SQL already has its error. */
export async function prepareJobs(
  requests: Request[],
  whole: Target,
  options: MeasureOptions,
): Promise<{ jobs: Job[]; target: Target }> {
  let target: Target = { ...whole, fractions: fractionsIn(requests.map(({ measure }) => measure)) };
  if (options.filter !== undefined) {
    await assertRowCondition(options.filter, whole);
    target = { ...target, relation: filtered(whole.relation, options.filter) };
    await whole.driver.query(whole.dialect.limit(`SELECT 1 FROM ${fromClause(target.relation)}`, 0));
  }
  const jobs: Job[] = [];
  for (const request of requests) {
    jobs.push(
      await probeFor(request.measure, target, options).then(
        (probe) => ({ request, probe }),
        (error) => ({ request, reading: { error } }),
      ),
    );
  }
  return { jobs, target };
}

function aggregateOf(probe: Probe | undefined, { dialect }: Target): Aggregate | undefined {
  if (probe?.form === 'rows') return { sql: dialect.countIf(probe.condition), untrusted: probe.untrusted };
  return probe?.form === 'aggregate' ? probe : undefined;
}

export function querySamples(probe: Probe, whole: Target): Promise<Sample[]> {
  const target = narrowedFor([probe], whole, true);
  const { dialect, relation } = target;
  const source = relation.positions?.from ?? relation.from;
  if (probe.form === 'rows') {
    return sampleRows(
      `${source} AS ${relation.name}`,
      probe.condition,
      shownColumns(probe.fields, target),
      target,
      probe.untrusted,
    );
  }
  if (probe.form === 'orphans') {
    return sampleOrphans(probe.fields, orphanTest(probe, relation, dialect, source), target);
  }
  if (probe.form === 'statement' && probe.offenders) {
    return querySamples(probe.offenders.probe, { ...target, relation: probe.offenders.relation });
  }
  if (probe.form !== 'duplicates') return Promise.resolve([]);
  const keys = keysOf(probe, relation, dialect, source);
  return sampleRepeatedKeys(`(${repeatedKeysQuery(keys, relation.positions)})`, probe.fields, keys.values, target);
}

/** Each query for samples holds buffers of its own. */
const samplesAtOnce = 8;
const countAll: Aggregate = { sql: 'count(*)' };
async function scanInBatches(probes: Probe[], target: Target): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  for (const batch of columnBatches(probes, target)) {
    const aggregates = [countAll, ...batch.flatMap((probe) => aggregateOf(probe, target) ?? [])];
    const from = fromClause(narrowedFor(batch, target).relation);
    for (const [sql, outcome] of await sharedScan(aggregates, from, target)) outcomes.set(sql, outcome);
    // The table cannot be read, which every check then reports.
    if ('error' in (outcomes.get(countAll.sql) ?? {})) break;
  }
  return outcomes;
}

/** Takes the readings that can share a scan. Gives the row count, or why the table cannot be read. */
async function readShared(jobs: Job[], target: ShortcutTarget): Promise<Outcome> {
  const counted = target.countFirst && (await target.countFirst());
  const shared = pending(jobs).flatMap((job) => {
    const aggregate = aggregateOf(job.probe, target);
    return aggregate && job.probe ? { job, probe: job.probe, aggregate } : [];
  });
  const isDone = counted !== undefined && shared.every(({ aggregate }) => aggregate.sql === countAll.sql);
  const probes = shared.map(({ probe }) => probe);
  const outcomes = isDone ? new Map([[countAll.sql, { value: String(counted) }]]) : await scanInBatches(probes, target);
  for (const { job, probe, aggregate } of shared) {
    const outcome = outcomes.get(aggregate.sql);
    job.reading = probe.form === 'rows' && outcome && 'value' in outcome ? { value: outcome.value ?? 0 } : outcome;
  }
  const offended = shared.filter(({ job: { reading } }) => reading && 'value' in reading && Number(reading.value) > 0);
  const samplers = sharedSamplers(
    offended.map(({ probe }) => probe),
    target,
  );
  for (const { job, probe } of offended) job.sample = samplers.get(probe) ?? job.sample;
  return outcomes.get(countAll.sql) ?? { value: null };
}

/** One scan for everything that can share it, and one statement for each of the rest. Returns the row count. */
export async function takeReadings(jobs: Job[], target: ShortcutTarget): Promise<number | undefined> {
  const alone = pending(jobs).filter(({ probe }) => !aggregateOf(probe, target));
  const [total] = await Promise.all([
    readShared(jobs, target).catch((error) => ({ error })),
    readStatements(alone, target),
  ]);
  if ('value' in total) return Number(total.value);
  for (const job of jobs) job.reading = total;
  return undefined;
}

export async function measureBySql(
  requests: Request[],
  whole: Target,
  options: MeasureOptions,
  shortcut?: Shortcut,
): Promise<Readings> {
  const { jobs, target } = await prepareJobs(requests, whole, options);
  const probes = jobs.map((job) => job.probe);
  const rest = await shortcut?.(jobs, target, options);
  const rowCount = rest?.rowCount ?? (await takeReadings(jobs, rest ?? target));
  // Reports show each check as a query on the table's own name, however it was really computed.
  const named = { ...whole, relation: { ...whole.relation, from: whole.relation.name } };

  const finish = async ({ request, reading = { value: null }, sample }: Job, index: number): Promise<Reading> => {
    const probe = probes[index];
    if (!probe) return reading;
    const isQuotable = probe.form !== 'orphans';
    const sql = isQuotable
      ? statementOf(probe, named)
          .replaceAll(fromClause(whole.relation), named.relation.name)
          .replaceAll(fromClause(named.relation), named.relation.name)
      : undefined;
    if ('error' in reading) return { ...reading, sql };
    if ('aggregates' in probe && probe.aggregates) return { ...reading, sql, aggregates: probe.aggregates };
    if (!request.wantsSamples(Number(reading.value), rowCount ?? 0)) return { ...reading, sql };
    // The verdict stands without its examples.
    return { ...reading, sql, samples: await (sample ?? (() => querySamples(probe, target)))().catch(() => undefined) };
  };
  const together = jobs.map((job, index) => (job.sharesSamples ? finish(job, index) : undefined));
  const readings = await mapLimited(
    [...jobs.entries()],
    samplesAtOnce,
    ([index, job]) => together[index] ?? finish(job, index),
  );
  return { rowCount, readings };
}

/** The statements that a run sends when each of them finds nothing. */
export async function explainBySql(
  requests: Request[],
  whole: Target,
  options: MeasureOptions,
  shortcut?: Shortcut,
): Promise<string[]> {
  const statements = new Set<string>();
  const query: Target['driver']['query'] = async (sql) => {
    statements.add(sql);
    return { names: [], rows: [] };
  };
  const driver = { query, assertReadOnly: (sql: string) => whole.driver.assertReadOnly(sql) };
  const { jobs, target } = await prepareJobs(requests, { ...whole, driver }, options);
  await takeReadings(jobs, (await shortcut?.(jobs, target, options)) ?? target);
  return [...statements];
}

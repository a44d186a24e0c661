// Takes a table's measures by SQL, in as few scans as it can.

import type { Reading, Readings, Request, Sample } from '../checks/measure.ts';
import { mapLimited } from '../support/map-limited.ts';
import { duplicateCountQuery, keysOf, orphanTest, repeatedKeysQuery } from './key-queries.ts';
import { columnBatches, narrowedFor, sharedSamplers } from './narrowing.ts';
import { assertRowCondition, filtered, fromClause, type Probe, type Target } from './probes.ts';
import { sampleOrphans, sampleRepeatedKeys, sampleRows, shownColumns } from './samples.ts';
import { probeFor } from './scoped-probes.ts';
import { type Aggregate, type Outcome, scanSql, scanStatements, sharedScan } from './shared-scan.ts';
import type { MeasureOptions } from './source.ts';

/** A request on its way to a reading. */
export interface Job {
  request: Request;
  probe?: Probe | undefined;
  reading?: Reading | undefined;
  /** Its keys have been hashed, and repeat too often for that to help. */
  repeatsOften?: boolean;
  /** Set by whoever took the reading and knows a cheap way to its offending rows. */
  sample?: (() => Promise<Sample[]>) | undefined;
  /** Its `sample` shares one statement with other jobs', so they must all ask at once. */
  sharesSamples?: boolean;
}

/** Takes whichever readings it has a faster way to, and says where the rest are to be taken. With none left, it may give the row count too. */
export type Shortcut = (
  jobs: Job[],
  target: Target,
  options: MeasureOptions,
) => Promise<Target & { rowCount?: number }>;

/** The filtered table, and a job for each request. One that cannot be put as SQL already has its error. */
export async function prepareJobs(
  requests: Request[],
  whole: Target,
  options: MeasureOptions,
): Promise<{ jobs: Job[]; target: Target }> {
  let target = whole;
  if (options.filter !== undefined) {
    await assertRowCondition(options.filter, whole);
    target = { ...whole, relation: filtered(whole.relation, options.filter) };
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

/** The statement that takes this one measure alone. */
function statementOf(probe: Probe, { dialect, relation }: Target): string {
  switch (probe.form) {
    case 'rows':
      return `SELECT count(*) FROM ${fromClause(relation)} WHERE ${probe.condition}`;
    case 'aggregate':
      return `SELECT ${probe.sql} FROM ${fromClause(relation)}`;
    case 'statement':
      return probe.sql;
    case 'duplicates':
      return duplicateCountQuery(probe, `(${repeatedKeysQuery(keysOf(probe, relation, dialect))})`);
    case 'orphans': {
      const { from, condition } = orphanTest(probe, relation, dialect);
      return `SELECT count(*) FROM ${from} WHERE ${condition}`;
    }
  }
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
export const pending = (jobs: Job[]): Job[] => jobs.filter((job) => !job.reading);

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

/** One scan for everything that can share it, and one statement for each of the rest. Returns the row count. */
export async function takeReadings(jobs: Job[], target: Target): Promise<number | undefined> {
  const shared = new Map(pending(jobs).map((job) => [job, aggregateOf(job.probe, target)]));
  const scanning = scanInBatches(
    [...shared].flatMap(([{ probe }, aggregate]) => (aggregate && probe) ?? []),
    target,
  );
  const readAlone = async (job: Job, probe: Probe): Promise<void> => {
    try {
      const untrusted = probe.form === 'statement' && probe.untrusted;
      const read = probe.form === 'statement' ? probe.read : undefined;
      const { rows } = await target.driver.query(statementOf(probe, narrowedFor([probe], target)), {
        untrusted,
        ...(untrusted && !read && { maxRows: 1 }),
      });
      job.reading = read?.(rows) ?? { value: rows[0]?.[0] ?? null };
    } catch (error) {
      job.reading = { error };
    }
  };
  await Promise.all([...shared].map(([job, aggregate]) => !aggregate && job.probe && readAlone(job, job.probe)));
  const outcomes = await scanning;
  for (const [job, aggregate] of shared) {
    const outcome = aggregate && outcomes.get(aggregate.sql);
    if (outcome)
      job.reading = job.probe?.form === 'rows' && 'value' in outcome ? { value: outcome.value ?? 0 } : outcome;
  }
  const offended = [...shared.keys()].filter(
    ({ reading }) => reading && 'value' in reading && Number(reading.value) > 0,
  );
  const samplers = sharedSamplers(
    offended.flatMap(({ probe }) => probe ?? []),
    target,
  );
  for (const job of offended) job.sample = (job.probe && samplers.get(job.probe)) ?? job.sample;
  const total = outcomes.get(countAll.sql) ?? { value: null };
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

/** `rewrite` changes the jobs' probes as the engine's shortcut would. */
export async function explainBySql(
  requests: Request[],
  whole: Target,
  options: MeasureOptions,
  rewrite?: (jobs: Job[], target: Target) => unknown,
): Promise<string[]> {
  const statements: string[] = [];
  const query: Target['driver']['query'] = async (sql) => {
    statements.push(sql);
    return { names: [], rows: [] };
  };
  const driver = { query, assertReadOnly: (sql: string) => whole.driver.assertReadOnly(sql) };
  const { jobs, target } = await prepareJobs(requests, { ...whole, driver }, options);
  rewrite?.(jobs, target);
  const aggregates = [countAll, ...jobs.flatMap((job) => aggregateOf(job.probe, target) ?? [])];
  return [
    ...statements,
    ...scanStatements(aggregates, target.dialect).map((batch) => scanSql(batch, fromClause(target.relation))),
    ...new Set(jobs.flatMap(({ probe }) => (probe && !aggregateOf(probe, target) ? [statementOf(probe, target)] : []))),
  ];
}

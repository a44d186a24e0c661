// Takes the readings that cannot share the table's scan.

import { groupBy, inBatches } from '../support/collections.ts';
import { present } from '../support/present.ts';
import { type Job, pending } from './job.ts';
import { duplicateCountQuery, keysOf, orphanTest, repeatedKeysQuery } from './key-queries.ts';
import { narrowedFor } from './narrowing.ts';
import { fromClause, type Probe, type Target } from './probes.ts';
import { unlessFaulty } from './shared-scan.ts';

/** A statement may give a million groups. */
const valuesPerGroup = 16;

/** The statement that takes this one measure alone. */
export function statementOf(probe: Probe, { dialect, relation }: Target): string {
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

async function readAlone(job: Job, target: Target): Promise<void> {
  const { probe } = job;
  if (!probe) return;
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
}

/** Rules on the same groups share a statement. If it fails, each is tried alone. */
export async function readStatements(jobs: Job[], target: Target): Promise<void> {
  const grouped = jobs.flatMap((job) => {
    const { probe } = job;
    return probe?.form === 'statement' && probe.grouped ? { job, probe, ...probe.grouped } : [];
  });
  const readTogether = async (some: typeof grouped): Promise<void> => {
    const values = [...new Set(some.map(({ value }) => value))];
    const untrusted = some.some(({ probe }) => probe.untrusted);
    const result = await unlessFaulty(target.driver.query(present(some[0]).query(values), { untrusted }));
    for (const { job, probe, value } of some) {
      const place = values.indexOf(value);
      job.reading = result && probe.read?.(result.rows.map((row) => [row[place] ?? null, ...row.slice(values.length)]));
    }
  };
  const shared = groupBy(grouped, ({ query }) => query([]))
    .flatMap((same) => inBatches(same, valuesPerGroup))
    .filter((some) => some.length > 1);
  const isShared = new Set(shared.flat().map(({ job }) => job));
  await Promise.all([
    ...shared.map(async (some) => {
      const own = some.map(({ job }) => job);
      await readTogether(some).catch((error) => {
        for (const job of own) job.reading = { error };
      });
      await Promise.all(pending(own).map((job) => readAlone(job, target)));
    }),
    ...jobs.filter((job) => !isShared.has(job)).map((job) => readAlone(job, target)),
  ]);
}

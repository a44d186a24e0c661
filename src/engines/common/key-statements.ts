// Counts duplicates and finds their samples in one statement.

import type { Rows } from '../../sql/connection.ts';
import type { Dialect, Driver } from '../../sql/dialect.ts';
import type { Job } from '../../sql/job.ts';
import { type Keys, keyName, keysOf, repeatedKeysQuery } from '../../sql/key-queries.ts';
import type { Target } from '../../sql/probes.ts';
import { sampleSize, shownKeys, shownText, toSamples } from '../../sql/samples.ts';

/** With no repeated key there is no row to carry the count. */
const noRepeats: Rows = { names: [], rows: [['0']] };

/** Gives 0 only when no key repeats. */
function screenQuery({ from, values: [key, ...others], hasKey }: Keys, { textHash }: Dialect): string | undefined {
  if (!textHash || key?.type.family !== 'text' || others.length > 0) return undefined;
  return `SELECT count(*) - count(DISTINCT ${textHash(key.sql)}) AS m0 FROM ${from} WHERE ${hasKey}`;
}

function repeatsReader(driver: Driver, sql: string, screen: string | undefined): () => Promise<Rows> {
  const read = async (): Promise<Rows> => {
    if (screen && (await driver.query(screen)).rows[0]?.[0] === '0') return noRepeats;
    const result = await driver.query(sql);
    return result.rows.length > 0 ? result : noRepeats;
  };
  let reading: Promise<Rows> | undefined;
  return () => {
    reading ??= read();
    return reading;
  };
}

/**
 * Has each count of duplicates bring its most repeated keys along, so that samples cost no second pass. The
 * target that comes back remembers those statements' results, so a key that two rules count is also read once.
 */
export function withKeySamples(jobs: Job[], target: Target): Target {
  const { dialect, driver, relation } = target;
  const readers = new Map<string, () => Promise<Rows>>();
  const query: Driver['query'] = (sql, options) => readers.get(sql)?.() ?? driver.query(sql, options);
  for (const job of jobs) {
    const { probe } = job;
    if (probe?.form !== 'duplicates') continue;
    const keys = keysOf(probe, relation, dialect);
    const shown = shownKeys(probe.fields, keys.values, target);
    const total = probe.counting === 'surplusRows' ? 'sum(troth_rows - 1) OVER ()' : 'count(*) OVER ()';
    const columns = [total, ...shown.map((column) => shownText(column, target))].map(
      (sql, index) => `${sql} AS m${index}`,
    );
    const order = ['troth_rows DESC', ...keys.values.map((_, index) => keyName(index))];
    const repeated = repeatedKeysQuery({ ...keys, hasKey: dialect.mayRepeat?.(keys) ?? keys.hasKey });
    const sql = dialect.limit(
      `SELECT ${columns.join(', ')} FROM (${repeated}) AS troth_repeated ORDER BY ${order.join(', ')}`,
      sampleSize,
    );
    const screen = screenQuery(keys, dialect);
    const first = screen ?? sql;
    if (!readers.has(first)) readers.set(first, repeatsReader(driver, sql, screen));
    job.probe = { form: 'statement', sql: first, untrusted: false };
    job.sample = async () =>
      toSamples(
        (await query(first)).rows.filter((row) => row.length > 1).map((row) => row.slice(1)),
        shown,
        relation,
      );
  }
  return { ...target, driver: { ...driver, query } };
}

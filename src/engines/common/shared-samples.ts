// Finds the sample rows of several checks in one statement.

import type { Sample } from '../../checks/measure.ts';
import type { Job } from '../../sql/job.ts';
import { fromClause, type Target } from '../../sql/probes.ts';
import { type Shown, sampleSize, shownColumns, shownText, toSamples } from '../../sql/samples.ts';
import { anyOf } from '../../sql/standard-dialect.ts';

interface Wish {
  condition: string;
  shown: Shown[];
  rows: number;
}

const mostWishesAtOnce = 100;
const rowsPerWish = 2 * sampleSize;

/** Each round looks for all that is still wished for, and the checks that fail most are the first to drop out. */
async function grant(wishes: Wish[], target: Target): Promise<Map<Wish, Sample[]>> {
  const { dialect, driver, relation } = target;
  const granted = new Map<Wish, Sample[]>();
  while (granted.size < wishes.length) {
    const open = wishes.filter((wish) => !granted.has(wish)).slice(0, mostWishesAtOnce);
    const texts = [...new Set(open.flatMap(({ shown }) => shown.map((column) => shownText(column, target))))];
    const columns = [...open.map(({ condition }) => `CASE WHEN ${condition} THEN 1 ELSE 0 END`), ...texts].map(
      (sql, index) => `${sql} AS m${index}`,
    );
    const limit = open.length === 1 ? sampleSize : open.length * rowsPerWish;
    const sql = `SELECT ${columns.join(', ')} FROM ${fromClause(relation)} WHERE ${anyOf(open.map(({ condition }) => condition))}`;
    const { rows } = await driver.query(dialect.limit(sql, limit));
    for (const [index, wish] of open.entries()) {
      const own = rows.filter((row) => row[index] === '1').slice(0, sampleSize);
      if (own.length < wish.rows && rows.length === limit) continue;
      const places = wish.shown.map((column) => open.length + texts.indexOf(shownText(column, target)));
      granted.set(
        wish,
        await toSamples(
          own.map((row) => places.map((place) => row[place] ?? null)),
          wish.shown,
          relation,
        ),
      );
    }
  }
  return granted;
}

/** Has the failed checks of a table look for their offending rows together, since a warehouse bills each look. */
export function shareSamples(jobs: Job[], target: Target): void {
  const wishes: Wish[] = [];
  let granted: Promise<Map<Wish, Sample[]>> | undefined;
  for (const job of jobs) {
    const { probe } = job;
    if (probe?.form !== 'rows' || probe.untrusted) continue;
    job.sharesSamples = true;
    job.sample = async () => {
      const count = job.reading && 'value' in job.reading ? Number(job.reading.value) : 0;
      const wish = {
        condition: probe.condition,
        shown: shownColumns(probe.fields, target),
        rows: Math.min(count, sampleSize),
      };
      if (wish.shown.length === 0 || count === 0) return [];
      wishes.push(wish);
      // Every job asks in the same turn of the event loop.
      granted ??= Promise.resolve().then(() => grant(wishes, target));
      return (await granted).get(wish) ?? [];
    };
  }
}

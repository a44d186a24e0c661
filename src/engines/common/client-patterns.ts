// Matches the patterns that a database cannot.

import type { Condition } from '../../checks/measure.ts';
import type { Field } from '../../checks/shape.ts';
import { comparable, conditionSql } from '../../sql/condition-sql.ts';
import type { Cell } from '../../sql/connection.ts';
import type { Job } from '../../sql/job.ts';
import { timedMatcher } from '../../sql/patterns/timed-matcher.ts';
import { fromClause, type Target } from '../../sql/probes.ts';
import { mayShow, sampleSize } from '../../sql/samples.ts';
import { groupByKeys } from '../../sql/standard-dialect.ts';
import { TrothError } from '../../support/errors.ts';

const mostValues = 100_000;
const batchSize = 2000;

/** Each row holds a value, its count, and whether it already breaks the rest of the rule. */
function offendingRows(rows: Cell[][], patterns: string[]): Cell[][] {
  const match = timedMatcher();
  return Array.from({ length: Math.ceil(rows.length / batchSize) }).flatMap((_, batch) => {
    const some = rows.slice(batch * batchSize, (batch + 1) * batchSize);
    const results = patterns.map((pattern) =>
      match(
        pattern,
        some.map(([text]) => text ?? ''),
      ),
    );
    return some.filter(
      ([, , breaksOthers], index) => breaksOthers === '1' || results.some((matched) => !matched[index]),
    );
  });
}

async function matchDistinctValues(job: Job, field: Field, condition: Condition, target: Target): Promise<void> {
  const { dialect, driver, relation } = target;
  const parts = condition.is === 'any' ? condition.of : [condition];
  const value = relation.value(field.stored);
  const others = conditionSql({ is: 'any', of: parts.filter(({ is }) => is !== 'notMatching') }, field, value, dialect);
  const key = comparable(value, dialect);
  const grouped = `SELECT ${key.sql} AS troth_value, count(*) AS troth_rows, max(CASE WHEN ${others} THEN 1 ELSE 0 END) AS troth_breaks FROM ${fromClause(relation)} WHERE ${value.sql} IS NOT NULL ${groupByKeys([key.sql], dialect)}`;
  const sql = `SELECT ${dialect.toText({ sql: 'troth_value', type: key.type })} AS m0, troth_rows, troth_breaks FROM (${grouped}) AS troth_values`;
  const { rows } = await driver.query(dialect.limit(sql, mostValues + 1));
  if (rows.length > mostValues) {
    throw new TrothError(
      'pattern-not-portable',
      `This kind of server cannot match the pattern, and ${field.label} has too many different values (over ${mostValues}) to match them here`,
      {
        hint: 'Write the pattern without look-ahead, look-behind, back-references or \\p.',
      },
    );
  }
  const offending = offendingRows(
    rows,
    parts.flatMap((part) => (part.is === 'notMatching' ? [part.pattern] : [])),
  );
  const shown = mayShow(field, target) ? offending.slice(0, sampleSize) : [];
  job.probe = { form: 'statement', sql, untrusted: false };
  job.reading = { value: offending.reduce((sum, [, count]) => sum + Number(count), 0) };
  job.sample = async () => shown.map(([text]) => ({ values: { [field.label]: text } }));
}

/** Where the server's regular expressions cannot say a pattern, the column's distinct values are matched here. */
export async function matchPatternsHere(jobs: Job[], target: Target): Promise<void> {
  for (const job of jobs) {
    const { measure } = job.request;
    const error = job.reading && 'error' in job.reading ? job.reading.error : undefined;
    if (!(error instanceof TrothError) || error.code !== 'pattern-not-portable') continue;
    if (measure.kind !== 'violations' || measure.field.steps.length > 0) continue;
    await matchDistinctValues(job, measure.field, measure.condition, target).catch((error) => {
      job.reading = { error };
    });
  }
}

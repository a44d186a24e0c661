// The queries that part a table's accepted rows from its rejected ones, for the caller to run if it wants them.

import type { Breach } from '../../checks/breaches.ts';
import { blameSql } from '../../sql/blame.ts';
import { filtered, fromClause, type Target } from '../../sql/probes.ts';
import type { MeasureOptions } from '../../sql/source.ts';
import { anyOf } from '../../sql/standard-dialect.ts';

export interface SplitQueries {
  /** Gives `troth_position`, `troth_rules` and `troth_reasons`. Unset when no row is to blame. */
  rejected?: string | undefined;
  /** Gives the `troth_position` of each row that the filter keeps. Unset when there is no filter. */
  kept?: string | undefined;
  /** Why the engine cannot tell which rows are to blame. The verdict stands all the same. */
  error?: string | undefined;
}

/** The relation of `whole` has the column `troth_position`. */
export async function splitQueries(whole: Target, breaches: Breach[], options: MeasureOptions): Promise<SplitQueries> {
  const { filter } = options;
  const target = filter === undefined ? whole : { ...whole, relation: filtered(whole.relation, filter) };
  const from = fromClause(target.relation);
  const kept = filter === undefined ? undefined : `SELECT troth_position FROM ${from}`;
  const flags: (Breach & { sql: string; flag: string })[] = [];
  for (const breach of breaches) {
    const sql = await blameSql(breach.measure, target, options);
    if (sql !== undefined) flags.push({ ...breach, sql, flag: `troth_flag${flags.length}` });
  }
  if (flags.length === 0) return { kept };

  const listed = (label: 'key' | 'name', separator: string): string => {
    const entries = flags.map((each) => `CASE WHEN ${each.flag} THEN ${whole.dialect.quoteText(each[label])} END`);
    return `concat_ws('${separator}', ${entries.join(', ')})`;
  };
  const flagged = `SELECT troth_position, ${flags.map(({ sql, flag }) => `(${sql}) AS ${flag}`).join(', ')} FROM ${from}`;
  const rejected = `SELECT troth_position, ${listed('key', ' ')} AS troth_rules, ${listed('name', '; ')} AS troth_reasons
    FROM (${flagged}) AS troth_flagged WHERE ${anyOf(flags.map(({ flag }) => flag))}`;
  return { rejected, kept };
}

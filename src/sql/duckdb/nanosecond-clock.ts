/** DuckDB has no type for both a time in nanoseconds, as pandas writes it, and `now()`, which has a zone. */

import { standardForms } from '../../support/sql-lexer.ts';

export function mixesNanosecondsAndZones(error: unknown): boolean {
  const [cause = ''] = error instanceof Error ? error.message.split('\n') : [];
  return cause.startsWith('Binder Error') && cause.includes('TIMESTAMP_NS') && cause.includes('WITH TIME ZONE');
}

/** The same query with the present as a time in UTC. One that moves times between zones is left as it is. */
export function withNowInUtc(sql: string): string {
  if (/\bat\s+time\s+zone\b|\btimezone\s*\(\s*(?!'UTC')/i.test(sql)) return sql;
  const { comment, text, name } = standardForms;
  const clock = new RegExp(`${comment}|${text}|${name}|\\b(now\\s*\\(\\s*\\)|current_timestamp\\b)`, 'gis');
  return sql.replace(clock, (written, call) => (call ? `CAST(${call} AS TIMESTAMP)` : written));
}

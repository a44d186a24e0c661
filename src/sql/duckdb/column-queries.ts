// Statements that read one column by itself, which in a columnar file beats an aggregate in the shared scan.

import type { Value } from '../dialect.ts';

export function distinctCountQuery({ sql, type }: Value, from: string): string {
  if (type.family !== 'integer') return `SELECT count(DISTINCT ${sql}) FROM ${from}`;
  // A bit for each of 64 neighbours, which for ids makes a table that fits the processor's cache.
  const bits = `SELECT bit_or(1::UBIGINT << CAST((${sql}) & 63 AS UBIGINT)) AS troth_bits FROM ${from} GROUP BY (${sql}) >> 6`;
  return `SELECT coalesce(sum(bit_count(troth_bits)), 0) FROM (${bits})`;
}

/** A double rounded to its first 11 bits, by Veltkamp's split. Rounding keeps the order, so bins do not overlap. */
function binOf(sql: string): string {
  const bounded = `CASE WHEN abs(${sql}) > 1e290 THEN sign(${sql}) * 1e290 ELSE ${sql} END`;
  const scaled = `${bounded} * ${2 ** 42 + 1}`;
  return `(${scaled} - (${scaled} - ${bounded}))`;
}

/**
 * Exact percentiles of doubles, as text, without holding the column in memory as `quantile_cont` does. One pass counts the
 * values in each bin, and a second counts each value of the few bins in which a wanted rank lies.
 */
export function percentilesQuery(number: string, fractions: number[], from: string): string {
  const values = `(SELECT ${number} AS x FROM ${from})`;
  // Values that lie close together and far from zero, as epoch times do, would otherwise all share a bin.
  const origin = `SELECT coalesce(quantile_disc(x, 0.5), 0) FROM (SELECT x FROM ${values} WHERE isfinite(x) LIMIT 2048)`;
  const bin = binOf('(x - origin)');
  const placed = `${values}, troth_origin`;
  const ranks = fractions.map((fraction) => `((total - 1) * ${fraction}::DOUBLE)`);
  const ranked = (rows: string): string =>
    `SELECT *, sum(n) OVER (ORDER BY low) AS upto, sum(n) OVER () AS total FROM (${rows})`;
  const bins = `SELECT ${bin} AS bin, min(x) AS low, max(x) AS high, count(x) AS n FROM ${placed} GROUP BY 1 HAVING count(x) > 0`;
  const holdsRank = ranks.map((rank) => `upto > floor(${rank}) AND upto - n <= ceil(${rank})`).join(' OR ');
  const steps = `SELECT low, n FROM troth_bins WHERE NOT is_opened UNION ALL
    SELECT x, count(*) FROM ${placed} WHERE ${bin} IN (SELECT bin FROM troth_bins WHERE is_opened) GROUP BY 1`;
  const percentiles = ranks.map((rank) => {
    const [lower, upper] = ['floor', 'ceil'].map((side) => `min(low) FILTER (upto > ${side}(${rank}))`);
    const weight = `max(${rank} - floor(${rank}))`;
    // As other engines interpolate, unless the difference overflows or is that of an infinity.
    return `CAST(CASE WHEN ${lower} = ${upper} THEN ${lower}
    WHEN isfinite(${upper} - ${lower}) THEN ${lower} + (${upper} - ${lower}) * ${weight}
    ELSE ${lower} * (1 - ${weight}) + ${upper} * ${weight} END AS VARCHAR)`;
  });
  return `WITH troth_origin(origin) AS MATERIALIZED (${origin}),
troth_bins AS MATERIALIZED (SELECT *, low < high AND (${holdsRank}) AS is_opened FROM (${ranked(bins)}))
SELECT ${percentiles.join(',\n  ')}
FROM (${ranked(steps)})`;
}

// Redshift's SQL.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { ecmaPattern, type PatternFlavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { quoteText as standardText } from '../../support/sql-text.ts';
import { booleanText } from '../common/dialect-parts.ts';
import { opaqueJson } from '../common/nested.ts';
import { isoTimePattern, patternIn, posixFlavor } from '../common/patterns.ts';
import { postgresDialect, postgresFloats, postgresRules } from '../postgres/dialect.ts';
import { swappedFrom, swappedTo, withStandIns } from './line-breaks.ts';

/** Redshift reads a backslash in text as an escape, and has no `E'…'`. This form holds none. */
const quoteText = (text: string): string =>
  text.includes('\\') ? `(${text.split('\\').map(standardText).join(' || chr(92) || ')})` : standardText(text);

const flavor: PatternFlavor = { ...posixFlavor, adaptSet: withStandIns };

function matches(sql: string, pattern: string): string {
  // A pattern in Redshift's own terms is sent as it is, and means what Redshift says.
  if (!ecmaPattern(pattern)) return `(${sql} ~ ${quoteText(pattern)})`;
  return `(translate(${sql}, ${quoteText(swappedFrom)}, ${quoteText(swappedTo)}) ~ ${quoteText(patternIn(flavor, pattern))})`;
}

// The lowest character, so that marked texts sort as the texts do.
const markedText = { type: parsePhysicalType('varchar'), mark: '\x01' };

/** PostgreSQL's SQL, less what Redshift lacks: FILTER, COLLATE "C", arrays, JSONB and casts from booleans to text. */
export const redshiftDialect: Dialect = {
  ...standardDialect,
  quoteText,
  numberLiteral: postgresDialect.numberLiteral,
  toText({ sql, type }) {
    if (type === markedText.type) return `left(${sql}, length(${sql}) - 1)`;
    if (type.family === 'boolean') return booleanText(sql);
    if (type.family === 'json') return `json_serialize(${sql})`;
    // A bare VARCHAR holds 256 bytes.
    return type.name === 'varchar' ? sql : `CAST(${sql} AS VARCHAR(65535))`;
  },
  textToTimestamp: (sql) => `CAST(CASE WHEN ${matches(sql, isoTimePattern)} THEN ${sql} END AS TIMESTAMPTZ)`,
  exact: ({ sql }) => `(${sql} || ${quoteText(markedText.mark)})`,
  markedText,
  trim: (sql, characters) => `btrim(${sql}, ${characters})`,
  matches,
  floats: postgresFloats,
  round: postgresDialect.round,
  modulo: (dividend, divisor) => `mod(${dividend}, ${divisor})`,
  // EXTRACT overflows after 2038 unless it is given a TIMESTAMPTZ, and its microseconds leave out the milliseconds.
  epochSeconds({ sql }) {
    const time = `CAST(${sql} AS TIMESTAMP)`;
    const seconds = `extract(epoch FROM CAST(date_trunc('second', ${time}) AS TIMESTAMPTZ))`;
    const microseconds = `date_part('microsecond', ${time})`;
    return `(CAST(${seconds} AS BIGINT) + mod(CAST(${microseconds} AS BIGINT), 1000000) / 1000000.0)`;
  },
  log10: postgresDialect.log10,
  selectWidth: 1600,
  fromJson: opaqueJson(
    (json) => `json_typeof(${json})`,
    (json) => `json_serialize(${json})`,
  ),
};

export const redshiftRules: QueryRules = { ...postgresRules, backslashEscapes: true, readsArraysByPath: true };

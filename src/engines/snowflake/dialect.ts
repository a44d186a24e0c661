// Snowflake's SQL.

import type { Dialect, Value } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { backslashText as quoteText } from '../common/dialect-parts.ts';
import { withNested } from '../common/nested.ts';
import { isoTimePattern, patternIn, posixFlavor } from '../common/patterns.ts';
import { variantSql } from './variants.ts';

// Snowflake anchors a pattern at both ends, so it is given room on each side; `s` lets that room span lines.
const matches = (sql: string, pattern: string): string =>
  `REGEXP_LIKE(${sql}, ${quoteText(`.*(${patternIn(posixFlavor, pattern)}).*`)}, 'cs')`;

/** A TIMESTAMP_TZ keeps its own offset, whatever the session's zone. */
const inUtc = ({ sql, type }: Value): string =>
  type.family === 'timestamp' && type.zoned ? `CONVERT_TIMEZONE('UTC', ${sql})` : sql;

const flatDialect: Dialect = {
  ...standardDialect,
  quoteText,
  timeLiteral(text, { family, zoned }) {
    if (family !== 'timestamp') return `CAST('${text}' AS ${family.toUpperCase()})`;
    return zoned ? `CAST('${text}+00:00' AS TIMESTAMP_TZ)` : `CAST('${text}' AS TIMESTAMP_NTZ)`;
  },
  numberLiteral: (text, type) =>
    // Text is read to the nearest float. A NUMBER need not be cast to it.
    type.family === 'float' ? `CAST('${text}' AS DOUBLE)` : /^-?\d{39}$/.test(text) ? `${text}e0` : text,
  toText(value) {
    const { sql, type } = value;
    // With no format these follow the account's settings.
    const format = { date: 'YYYY-MM-DD', time: 'HH24:MI:SS.FF6', timestamp: 'YYYY-MM-DD HH24:MI:SS.FF6' }[
      type.family as string
    ];
    if (format) return `(TO_CHAR(${inUtc(value)}, '${format}')${type.zoned ? " || 'Z'" : ''})`;
    if (type.family === 'json') return `TO_JSON(${sql})`;
    // A float in a result, or as plain text, is cut to about ten digits. The format TME keeps them all.
    if (type.family === 'float')
      return `CASE WHEN TRY_CAST(TO_VARCHAR(${sql}) AS DOUBLE) = ${sql} THEN TO_VARCHAR(${sql}) ELSE TO_VARCHAR(${sql}, 'TME') END`;
    return type.family === 'text' ? sql : `CAST(${sql} AS VARCHAR)`;
  },
  textToTimestamp: (sql) => `CASE WHEN ${matches(sql, isoTimePattern)} THEN TRY_CAST(${sql} AS TIMESTAMP_TZ) END`,
  matches,
  floats: {
    isNaN: (sql) => `${sql} = CAST('NaN' AS DOUBLE)`,
    isInfinite: (sql) => `ABS(${sql}) = CAST('inf' AS DOUBLE)`,
    infinity: "CAST('inf' AS DOUBLE)",
  },
  epochSeconds: ({ sql, type }) =>
    `(DATE_PART(EPOCH_MICROSECOND, ${type.family === 'date' ? `CAST(${sql} AS TIMESTAMP_NTZ)` : sql}) / 1000000)`,
  datePart: (part, value) => `DATE_PART(${part}, CAST(${inUtc(value)} AS TIMESTAMP_NTZ))`,
  // One digit is left for a carry.
  widen: (sql) => `CAST(${sql} AS NUMBER(37, 0))`,
  log10: (sql) => `LOG(10, ${sql})`,
  hashing: { sha256: (text) => `TO_NUMBER(LEFT(SHA2(${text}, 256), 15), 'XXXXXXXXXXXXXXX')`, roundsFloats: true },
  selectWidth: 5000,
};

export const snowflakeDialect: Dialect = withNested(flatDialect, { json: variantSql(flatDialect) });

export const snowflakeRules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: true,
  lineComment: /--|\/\//,
  colonPaths: true,
  tableCase: 'upper',
  forbiddenFunctions:
    /^(system\$\w+|identifier|result_scan|to_query|get_(ddl|presigned_url)|build_\w+_url|ai_\w+|cortex|nextval)$/,
  // The flow operator chains statements, and a WITH may hold a procedure.
  forbiddenCode: /- ?> ?>|\bas procedure ?\(/i,
};

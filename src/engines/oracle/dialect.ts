// Oracle's SQL, from 19c on.

import type { Dialect, Value } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { isSingleFloat, standardDialect } from '../../sql/standard-dialect.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText as standardText } from '../../support/sql-text.ts';
import { bitText, noTimesInText } from '../common/dialect-parts.ts';
import { notPortable, patternIn, posixFlavor } from '../common/patterns.ts';

const longestPattern = 512;

function quoteText(text: string): string {
  if (text === '')
    throw new TrothError('not-supported', 'Oracle takes empty text for null, so a rule cannot compare with it', {
      hint: 'Test for null instead.',
    });
  if (!/[^\0-~]/.test(text)) return standardText(text);
  // A database whose character set lacks a character would read it as a question mark.
  const escaped = text.replace(/[^\0-[\]-~]/g, (unit) => `\\${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `UNISTR(${standardText(escaped)})`;
}

function matches(sql: string, pattern: string): string {
  const own = patternIn({ ...posixFlavor, end: '\\z' }, pattern);
  return Buffer.byteLength(own) > longestPattern ? notPortable(pattern) : `REGEXP_LIKE(${sql}, ${quoteText(own)}, 'c')`;
}

const inUtc = ({ sql, type }: Value): string =>
  type.zoned ? `SYS_EXTRACT_UTC(${sql})` : `CAST(${sql} AS TIMESTAMP(9))`;

export const oracleDialect: Dialect = {
  ...standardDialect,
  quoteText,
  timeLiteral: (text, { family, zoned }) => `${family.toUpperCase()} '${text}${zoned ? ' +00:00' : ''}'`,
  numberLiteral(text, type) {
    if (type.family !== 'float') return text;
    return `CAST('${text}' AS ${isSingleFloat(type) && Math.abs(Number(text)) < 3.4e38 ? 'BINARY_FLOAT' : 'BINARY_DOUBLE'})`;
  },
  toText(value) {
    const { sql, type } = value;
    const withTime = (format: string): string => `TO_CHAR(${inUtc(value)}, 'YYYY-MM-DD HH24:MI:SS${format}')`;
    // A DATE has a time of day too.
    if (type.family === 'date') return `REPLACE(${withTime('')}, ' 00:00:00', '')`;
    if (type.family === 'timestamp') return withTime(type.zoned ? '.FF9"Z"' : '.FF9');
    if (type.family === 'boolean') return bitText(sql);
    if (type.family === 'binary') return `RAWTOHEX(${sql})`;
    // The client fetches other numbers with every digit, and their text would lack the zero of 0.5.
    return ['text', 'decimal', 'float'].includes(type.family) ? sql : `TO_CHAR(${sql})`;
  },
  textToTimestamp: noTimesInText,
  toDouble: (sql) => `CAST(${sql} AS BINARY_DOUBLE)`,
  toSingle: (sql) => `CAST(${sql} AS BINARY_FLOAT)`,
  trim: (sql, characters) => `LTRIM(RTRIM(${sql}, ${characters}), ${characters})`,
  // LENGTH counts a character beyond U+FFFF twice in an NVARCHAR2.
  length: (sql) => `LENGTH4(${sql})`,
  matches,
  floats: {
    isNaN: (sql) => `${sql} IS NAN`,
    isInfinite: (sql) => `${sql} IS INFINITE`,
    infinity: 'BINARY_DOUBLE_INFINITY',
  },
  modulo: (dividend, divisor) => `MOD(${dividend}, ${divisor})`,
  widen: (sql) => sql,
  log10: (sql) => `LOG(10, ${sql})`,
  // `||` skips a null.
  concat: (left, right) => `CASE WHEN ${left} IS NOT NULL AND ${right} IS NOT NULL THEN ${left} || ${right} END`,
  epochSeconds(value) {
    const span = `(${inUtc(value)} - TIMESTAMP '1970-01-01 00:00:00')`;
    const parts = Object.entries({ DAY: 86_400, HOUR: 3600, MINUTE: 60, SECOND: 1 });
    return `(${parts.map(([part, seconds]) => `EXTRACT(${part} FROM ${span}) * ${seconds}`).join(' + ')})`;
  },
  datePart: (part, value) => `EXTRACT(${part} FROM ${inUtc(value)})`,
  limit: (query, rows) => `${query} FETCH FIRST ${rows} ROWS ONLY`,
  selectWidth: 900,
  booleansAreBits: true,
  groupsByExpression: true,
  emptyTextIsNull: true,
};

export const oracleRules: QueryRules = {
  nameQuotes: '"',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'upper',
  hasApply: true,
  forbiddenFunctions: /^(\w*uritype|xml(type|query|table|parse|exists)|extractvalue|bfilename|nextval|sys_context)$/,
  // Built-in packages, PL/SQL in a WITH, database links, and quotes of one's own choosing.
  forbiddenCode: /\b(dbms|utl|owa|apex|ctx)_\w+ ?\.|\b(ctx)?sys ?\.|\bwith (function|procedure)\b|@|\bn?q'/i,
};

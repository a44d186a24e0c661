// Transact-SQL, from SQL Server 2017 on.

import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { Dialect, Value } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { re2Flavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { quoteText as standardText } from '../../support/sql-text.ts';
import { bitText } from '../common/dialect-parts.ts';
import { notPortable, patternIn } from '../common/patterns.ts';
import { likeTest } from './like-pattern.ts';

/** A backslash before a line break would join the two lines. */
function quoteText(text: string): string {
  const parts = text.split(/(?<=\\)(?=[\r\n])/).map((part) => `N${standardText(part)}`);
  return parts.length > 1 ? `(${parts.join(' + ')})` : parts.join('');
}

const binary = (sql: string): string => `${sql} COLLATE Latin1_General_100_BIN2`;
// Even a binary collation ignores trailing blanks.
const markedText = { type: parsePhysicalType('nvarchar'), mark: '\x01' };
const inUtc = ({ sql, type }: Value): string =>
  `CAST(${type.zoned ? `SWITCHOFFSET(${sql}, '+00:00')` : sql} AS DATETIME2(7))`;

/** Regular expressions came with SQL Server 2025. */
export const sqlServerDialect = (hasRegex: boolean): Dialect => ({
  ...standardDialect,
  quoteText,
  timeLiteral(text, { family, zoned }) {
    if (family !== 'timestamp') return `CAST('${text}' AS ${family.toUpperCase()})`;
    return zoned ? `CAST('${text}+00:00' AS DATETIMEOFFSET(7))` : `CAST('${text}' AS DATETIME2(7))`;
  },
  numberLiteral: (text, type) => standardDialect.numberLiteral(/^-?\d{39}$/.test(text) ? `${text}e0` : text, type),
  toText(value) {
    const { sql, type } = value;
    if (type === markedText.type) return `LEFT(${sql}, DATALENGTH(${sql}) / 2 - 1)`;
    // A float's text has six digits. The protocol carries the float itself.
    if (type.family === 'text' || type.family === 'float') return sql;
    if (type.family === 'boolean') return bitText(sql);
    if (type.family === 'binary') return `CONVERT(NVARCHAR(MAX), CAST(${sql} AS VARBINARY(MAX)), 2)`;
    // The text of these types is ISO 8601 in any language.
    if (type.family === 'timestamp') return `(CAST(${inUtc(value)} AS NVARCHAR(40))${type.zoned ? " + N'Z'" : ''})`;
    return `CAST(${sql} AS NVARCHAR(${type.family === 'other' || type.family === 'json' ? 'MAX' : 60}))`;
  },
  textToTimestamp: (sql) =>
    `CASE WHEN ${likeTest(binary(sql), '^\\d{4}-\\d\\d-\\d\\d')} THEN TRY_CAST(${sql} AS DATETIMEOFFSET(7)) END`,
  toDouble: (sql) => `CAST(${sql} AS FLOAT)`,
  exact: ({ sql }) => binary(`(${sql} + NCHAR(1))`),
  markedText,
  trim: (sql, characters) => `TRIM(${characters} FROM ${binary(sql)})`,
  // LEN leaves out trailing blanks, and counts a character beyond U+FFFF twice unless the collation ends in SC.
  length: (sql) => `(LEN((${sql} + N'x') COLLATE Latin1_General_100_CI_AS_SC) - 1)`,
  matches(sql, pattern) {
    if (hasRegex) return `REGEXP_LIKE(${sql}, ${quoteText(patternIn(re2Flavor, pattern))}, 'c')`;
    return likeTest(binary(sql), pattern) ?? notPortable(pattern);
  },
  // A product of more than 38 digits would lose its decimals.
  widen: (sql) => `CAST(${sql} AS DECIMAL(19, 0))`,
  sampleDeviation: (sql) => `STDEV(${sql})`,
  concat: (left, right) => `(${left} + ${right})`,
  epochSeconds: (value) =>
    `(DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIME2(7)), ${inUtc(value)}) * 0.000001)`,
  datePart: (part, value) => `DATEPART(${part}, ${inUtc(value)})`,
  limit: (query, rows) => query.replace(/^\s*SELECT( DISTINCT)?/, `$& TOP ${rows}`),
  booleansAreBits: true,
  groupsByExpression: true,
  functionNames: { substr: 'SUBSTRING', ceil: 'CEILING', ln: 'LOG' },
});

export const sqlServerRules: QueryRules = {
  nameQuotes: '"[',
  backslashEscapes: false,
  lineComment: /--/,
  tableCase: 'exact',
  hasApply: true,
  forbiddenFunctions: /^(open(rowset|query|datasource|xml)|(fn|xp|sp|dm|ai)_\w+|object_definition|predict)$/,
  statementWords:
    /^(alter|backup|begin|break|bulk|checkpoint|close|commit|continue|conversation|create|dbcc|deallocate|declare|deny|drop|dump|exec|execute|goto|grant|if|kill|load|open|print|raiserror|readtext|reconfigure|restore|return|revert|revoke|rollback|save|set|setuser|shutdown|trigger|truncate|updatetext|use|waitfor|while|writetext|add)$/,
  forbiddenCode: /\bnext value for\b|\b(updlock|xlock|tablockx?|holdlock)\b/i,
  // One bracket inside a name is written as two.
  forbiddenText: /\]\]/,
};

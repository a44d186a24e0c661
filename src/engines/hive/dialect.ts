// The SQL of Hive and of Impala, which took most of its own from Hive.

import type { Dialect } from '../../sql/dialect.ts';
import type { QueryRules } from '../../sql/guard/query-guard.ts';
import { type PatternFlavor, re2Flavor } from '../../sql/patterns/portable-pattern.ts';
import { standardDialect } from '../../sql/standard-dialect.ts';
import { booleanText, isNested, noTimesInText, trimByPattern } from '../common/dialect-parts.ts';
import { backtrackingFlavor, patternIn } from '../common/patterns.ts';
import { sparkDialect, sparkRules } from '../spark/dialect.ts';

const { quoteName, quoteText, numberLiteral, toDouble, widen } = sparkDialect;
const asText = (sql: string): string => `CAST(${sql} AS STRING)`;
const asTime = (sql: string): string => `CAST(${sql} AS TIMESTAMP)`;
const wholeRe2: PatternFlavor = { ...re2Flavor, end: '\\z', wordBoundary: undefined };

export const hiveDialect: Dialect = {
  ...standardDialect,
  ...{ quoteName, quoteText, numberLiteral, toDouble, widen },
  timeLiteral: (text, { family, zoned }) =>
    zoned ? `CAST('${text} UTC' AS TIMESTAMP WITH LOCAL TIME ZONE)` : `CAST('${text}' AS ${family.toUpperCase()})`,
  toText(value) {
    const { sql, type } = value;
    if (type.family === 'boolean') return booleanText(sql);
    if (type.family === 'binary') return `hex(${sql})`;
    // Impala's text of a double lacks its last digit. Thrift carries the double itself.
    if (isNested(value) || (type.family === 'float' && type.bits === 64)) return sql;
    return type.name === 'char' ? `rtrim(${asText(sql)})` : asText(sql);
  },
  textToTimestamp: noTimesInText,
  toSingle: (sql) => `CAST(${sql} AS FLOAT)`,
  trim: trimByPattern('regexp_replace'),
  matches: (sql, pattern) => `(${sql} RLIKE ${quoteText(patternIn(backtrackingFlavor, pattern))})`,
  floats: {
    isNaN: (sql) => `(lower(${asText(sql)}) IN ('nan', '-nan'))`,
    isInfinite: (sql) => `abs(${sql}) = CAST('Infinity' AS DOUBLE)`,
    infinity: "CAST('Infinity' AS DOUBLE)",
  },
  // To Impala, `||` is OR.
  concat: (left, right) => `concat(${left}, ${right})`,
  // `unix_timestamp` drops the fraction, and goes by the server's zone.
  epochSeconds({ sql }) {
    const time = asTime(sql);
    const minutes = `CAST(datediff(${time}, ${asTime("'1970-01-01'")}) AS BIGINT) * 1440 + hour(${time}) * 60 + minute(${time})`;
    return `((${minutes}) * 60 + CAST(substr(${asText(time)}, 18) AS DECIMAL(11, 9)))`;
  },
  datePart: (part, { sql }) => `${part}(${asTime(sql)})`,
  // Hive takes `GROUP BY 1` for a constant.
  groupsByExpression: true,
};

export const impalaDialect: Dialect = {
  ...hiveDialect,
  matches: (sql, pattern) => `regexp_like(${sql}, ${quoteText(patternIn(wholeRe2, pattern))})`,
};

export const hiveRules: QueryRules = {
  ...sparkRules,
  colonPaths: false,
  forbiddenFunctions: /^(reflect2?|java_method|in_file|xpath\w*|ai_\w+|get_\w*splits)$/,
};

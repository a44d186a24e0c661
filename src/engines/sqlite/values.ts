import { declaredType, logicalTypeOf } from '../../contract/declared-type.ts';
import type { LogicalType, Table } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import type { CatalogColumn } from '../../sql/catalog.ts';
import type { Dialect, Value } from '../../sql/dialect.ts';
import { declaredColumn } from '../common/catalog.ts';
import { clockPattern } from '../common/patterns.ts';
import { sqliteDialect } from './dialect.ts';

/** Any column can hold any value, so each is read as the type that the contract declares, or is mistyped. */

function readAs(
  logical: LogicalType | undefined,
  sql: string,
  datesMayHaveTimes: boolean,
  dialect: Dialect,
): [read: string, type: string] {
  const where = (test: string, then: string = sql): string => `CASE WHEN ${test} THEN ${then} END`;
  const isText = `typeof(${sql}) = 'text'`;
  const time = where(isText, dialect.textToTimestamp(sql));
  switch (logical) {
    case 'integer':
      return [
        where(
          `typeof(${sql}) = 'integer' OR (typeof(${sql}) = 'real' AND ${sql} = CAST(${sql} AS INTEGER))`,
          `CAST(${sql} AS INTEGER)`,
        ),
        'bigint',
      ];
    case 'number':
      return [where(`typeof(${sql}) = 'integer' OR (typeof(${sql}) = 'real' AND abs(${sql}) < 9e999)`), 'double'];
    case 'boolean':
      return [where(`NOT ${isText} AND ${sql} IN (0, 1)`), 'boolean'];
    case 'string':
      return [where(isText), 'text'];
    case 'timestamp':
      return [time, 'timestamp'];
    case 'date':
      return datesMayHaveTimes
        ? [time, 'timestamp']
        : [where(`${isText} AND date(${sql}, '+0 days') = ${sql}`, `${sql} || ' 00:00:00'`), 'date'];
    case 'time':
      return [
        where(
          `${isText} AND ${dialect.matches(sql, `^${clockPattern}$`)}`,
          `time(substr(${sql}, 1, 8)) || rtrim(rtrim(substr(${sql}, 9), '0'), '.')`,
        ),
        'time',
      ];
    case undefined:
      return [sql, 'text'];
    default:
      return [
        where(
          `${isText} AND json_valid(${sql})`,
          where(`json_type(${sql}) = '${logical === 'array' ? 'array' : 'object'}'`),
        ),
        'json',
      ];
  }
}

export function sqliteValue(
  name: string,
  column: CatalogColumn,
  table: Table,
  alias: string,
  dialect: Dialect = sqliteDialect,
): Value {
  // Qualified, so that the columns of `json_each` cannot hide it.
  const sql = `${alias}.${name}`;
  const declared = declaredColumn(table, column.name);
  const { logical, physical } = declaredType(declared);
  if (!logical && (physical ?? column.type).family === 'binary') return { sql, type: parsePhysicalType('blob') };
  // Where the contract gives no type, a value that is not of the column's own has no type check to fail. It stays.
  const own = logicalTypeOf(column.type);
  let [read, type] = readAs(logical ?? own, sql, table.matching === 'dataframe', dialect);
  if (type === 'timestamp' && declared.timezone) type = 'timestamptz';
  // SQLite knows no zones, so it cannot put a time with an offset on the same clock as local times.
  if (type === 'timestamp' && (declared.defaultTimezone ?? 'UTC') !== 'UTC')
    read = `CASE WHEN substr(${sql}, 11) NOT GLOB '*[Z+-]*' THEN ${read} END`;
  if (!logical) return { sql: own ? `coalesce(${read}, ${sql})` : sql, type: parsePhysicalType(type) };
  const written = {
    text: `CAST(${sql} AS TEXT)`,
    missing: `${sql} IS NULL`,
    mistyped: `(${sql} IS NOT NULL AND ${read} IS NULL)`,
  };
  return { sql: read, type: parsePhysicalType(type), written };
}

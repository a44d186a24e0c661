// pandas, Polars and Arrow frames, which the caller's DuckDB reads in place.

import { declaredType } from '../../contract/declared-type.ts';
import { type Column, storedName, type Table } from '../../contract/model.ts';
import { parsePhysicalType } from '../../contract/physical-type.ts';
import { duckDbDialect } from '../../sql/duckdb/dialect.ts';
import { withoutJsonNull } from '../../sql/duckdb/json-tree.ts';
import { jsonValue } from '../../sql/duckdb/json-values.ts';
import { assertReadOnlyTree } from '../../sql/duckdb/query-guard.ts';
import { sqlDataset } from '../../sql/sql-dataset.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import { describeError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type Caller, callerConnection, type Frame, type FrameColumn, firstLine } from './caller.ts';
import { dateAtMidnight, type SourceColumn, wantsDate } from './frame-relation.ts';
import { frameShortcut } from './frame-shortcut.ts';
import { type FrameEngine, frameOf } from './frame-source.ts';

const position = 'row_number() OVER ()';

/** The rules that have passed the guard, which a loop over small frames would otherwise parse each time. */
const accepted = new Set<string>();
const mostAccepted = 1000;

/** Among mixed objects, a date or a time is valid only where one is declared, and is no string. */
function mixedJson(sql: string, declared: Column): string {
  const { logical } = declaredType(declared);
  if (logical !== undefined && !['date', 'timestamp', 'time'].includes(logical)) return sql;
  const midnight = logical === 'date' ? '(?:T00:00:00(?:[+-][0-9:]+)?)?' : '';
  return `regexp_replace(${sql}, '^<"(.*?)${midnight}">$', '"\\1"')`;
}

function localClock(sql: string, zone: string | null | undefined): string {
  if (!zone) return sql;
  const [, sign, offset] = /^([+-])(\d\d:\d\d)$/.exec(zone) ?? [];
  return offset ? `(timezone('UTC', ${sql}) ${sign} INTERVAL '${offset}')` : `timezone(${quoteText(zone)}, ${sql})`;
}

function sourceColumn(column: FrameColumn, index: number, table: Table): SourceColumn {
  const { name, isMixed, zone, statistics } = column;
  const type = parsePhysicalType(column.type);
  const read: SourceColumn['read'] = (sql, declared) => {
    if (isMixed) return jsonValue(mixedJson(sql, declared), declared);
    if (type.family === 'json') return jsonValue(withoutJsonNull(`json(${sql})`), declared);
    const value = statistics?.mayHoldNaN === false ? { sql, type } : typedValue(sql, type, duckDbDialect);
    const isDate = type.family === 'timestamp' && wantsDate(declared, table);
    return isDate ? dateAtMidnight(value, localClock(sql, zone), duckDbDialect) : value;
  };
  return { name, sql: `c${index}`, statistics: statistics ?? undefined, read };
}

const absentColumn = (column: Column): SourceColumn => ({
  name: storedName(column),
  sql: 'NULL',
  read: (sql) => ({ sql, type: parsePhysicalType('null') }),
});

export function duckDbFrames(
  caller: Caller,
  frames: Frame[],
  tested: Table | undefined,
  signal: AbortSignal | undefined,
): FrameEngine {
  const [main, temporary] = ['main', 'temp'].map(quoteName);
  return {
    settingsPrefix: 'DUCKDB',
    connection: callerConnection(caller, 'DuckDB', firstLine),
    dialect: duckDbDialect,
    placeholders: { schema: main, dataset: main, project: temporary, catalog: temporary, database: temporary },
    position,
    async find(table) {
      const { view, location, columns, rowCount, modifiedAt } = frameOf(table, frames, tested);
      return {
        from: view,
        location,
        rowCount,
        columns: columns?.map((column, index) => sourceColumn(column, index, table)) ?? table.columns.map(absentColumn),
        shape: { modifiedAt: modifiedAt ? new Date(modifiedAt) : undefined },
      };
    },
    async assertReadOnly(sql, tableNames, driver) {
      const key = JSON.stringify([sql, tableNames]);
      if (accepted.has(key)) return;
      const { rows } = await driver.query(
        `SELECT json_serialize_sql(${quoteText(sql)}, skip_null := true, skip_empty := true)`,
      );
      assertReadOnlyTree(rows[0]?.[0], tableNames);
      if (accepted.size >= mostAccepted) accepted.clear();
      accepted.add(key);
    },
    withTables: (sql, tables) =>
      [
        ...[...tables].map(([name, query]) => `CREATE TEMP VIEW IF NOT EXISTS ${quoteName(name)} AS ${query}`),
        sql,
      ].join(';\n'),
    lacksTable: (error) => /(Catalog|Binder) Error/.test(describeError(error)),
    dataset(found, { numbered, statistics }, rowCount) {
      const locate = async (rows: number[]): Promise<{ row: number }[]> => rows.map((row) => ({ row }));
      const positions = { from: numbered(position), column: 'troth_position', locate };
      const shortcut = frameShortcut({ caller, statistics, rowCount: rowCount ?? 0, signal });
      return sqlDataset({ ...found, relation: { ...found.relation, positions } }, shortcut);
    },
  };
}

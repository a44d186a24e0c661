// Data frames and tables of the caller's Spark session. They are measured on its cluster, and never collected.

import { declaredType } from '../../contract/declared-type.ts';
import { storedName, type Table } from '../../contract/model.ts';
import type { CatalogColumn } from '../../sql/catalog.ts';
import { guardQuery } from '../../sql/guard/query-guard.ts';
import { typedValue } from '../../sql/standard-dialect.ts';
import { TrothError } from '../../support/errors.ts';
import { databaseDataset } from '../common/database-source.ts';
import { sparkCatalog } from '../spark/catalog.ts';
import { sparkDialect, sparkRules } from '../spark/dialect.ts';
import { sparkReason } from '../spark/statements.ts';
import { type Caller, callerConnection, type Frame } from './caller.ts';
import { dateAtMidnight, type SourceColumn, wantsDate } from './frame-relation.ts';
import { type FrameEngine, frameOf } from './frame-source.ts';

export interface SparkTables {
  /** Unset when the contract's tables are the session's own, by name. */
  frames: Frame[] | undefined;
  /** Where those are. Empty means the session's temporary views and its current schema. */
  namespace: string[];
  /** The session's own, in which midnight is judged. */
  zone: string;
  /** The setting that lets rules read more tables, and its value. */
  extraTables: { variable: string; extra: string | undefined };
  tested: Table | undefined;
}

const { quoteName, quoteText } = sparkDialect;

/** What `{schema}` and `{catalog}` say of tables that have neither. It is taken out before a query runs. */
const noSchema = 'troth_frames';

export function sparkFrames(
  caller: Caller,
  { frames, namespace, zone, extraTables, tested }: SparkTables,
): FrameEngine {
  const qualifiers = namespace.length > 0 ? namespace : [noSchema, noSchema];
  const [schema, container] = qualifiers.map(quoteName).reverse();
  const catalog = container ?? schema;
  const sourceColumn = ({ name, type, read }: CatalogColumn, table: Table): SourceColumn => ({
    name,
    sql: quoteName(name),
    read(sql, declared) {
      const value = typedValue(read?.(sql) ?? sql, type, sparkDialect);
      const { logical = '', physical } = declaredType(declared);
      // A variant can hold any kind of value, so its type alone does not show that each row has an object.
      if (type.family === 'json' && (frames || !physical) && ['object', 'map', 'array'].includes(logical))
        return sparkDialect.fromJson?.(value.sql, declared) ?? value;
      if (!frames || type.family !== 'timestamp' || !wantsDate(declared, table)) return value;
      return dateAtMidnight(value, type.zoned ? `from_utc_timestamp(${sql}, ${quoteText(zone)})` : sql, sparkDialect);
    },
  });
  return {
    settingsPrefix: 'SPARK',
    connection: callerConnection(caller, 'Spark', sparkReason),
    dialect: sparkDialect,
    placeholders: schema && catalog ? { schema, dataset: schema, database: catalog, catalog, project: catalog } : {},
    position: 'troth_position',
    async find(table, driver) {
      const frame = frames && frameOf(table, frames, tested);
      const path = frame ? [frame.view] : [...namespace, storedName(table)];
      const ask = async (sql: string): Promise<(string | null)[][]> => (await driver.query(sql)).rows;
      const [found] = await sparkCatalog(ask, path.slice(0, -1)).lookUp(path.at(-1) as string);
      if (!found) throw new TrothError('table-missing', `The Spark session has no table or view ${path.join('.')}`);
      return {
        from: path.map(quoteName).join('.'),
        location: frame?.location ?? `Spark table ${path.join('.')}`,
        columns: found.columns.slice(0, frame?.columns?.length).map((column, index) => ({
          ...sourceColumn(column, table),
          name: frame?.columns?.[index]?.name ?? column.name,
        })),
        shape: frame ? { modifiedAt: frame.modifiedAt ? new Date(frame.modifiedAt) : undefined } : { catalog: {} },
      };
    },
    assertReadOnly: async (sql, tableNames) =>
      void guardQuery(sql, sparkRules, { ...extraTables, paths: tableNames.map((name) => [...qualifiers, name]) }),
    // Temporary views of these names would replace the caller's own.
    withTables: (sql, tables) =>
      `WITH ${[...tables].map(([name, query]) => `${quoteName(name)} AS (${query})`).join(', ')}\n(${sql.replaceAll(`${quoteName(noSchema)}.`, '')}\n)`,
    dataset: (found) => databaseDataset(found),
  };
}

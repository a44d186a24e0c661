// Writes a query's rows as Delta data files.

import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { type PartitionValues, partitionOf } from '../../storage/hive-partitions.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import type { StagedRows } from './commit.ts';
import { type DeltaField, type DeltaType, duckDbType } from './schema.ts';

// Types that Delta lacks go to one that holds every value.
const deltaPrimitives = new Map<DuckDBTypeId, string>([
  [DuckDBTypeId.BOOLEAN, 'boolean'],
  [DuckDBTypeId.TINYINT, 'byte'],
  [DuckDBTypeId.SMALLINT, 'short'],
  [DuckDBTypeId.INTEGER, 'integer'],
  [DuckDBTypeId.BIGINT, 'long'],
  [DuckDBTypeId.HUGEINT, 'decimal(38,0)'],
  [DuckDBTypeId.UTINYINT, 'short'],
  [DuckDBTypeId.USMALLINT, 'integer'],
  [DuckDBTypeId.UINTEGER, 'long'],
  [DuckDBTypeId.UBIGINT, 'decimal(20,0)'],
  [DuckDBTypeId.UHUGEINT, 'decimal(38,0)'],
  [DuckDBTypeId.FLOAT, 'float'],
  [DuckDBTypeId.DOUBLE, 'double'],
  [DuckDBTypeId.DATE, 'date'],
  [DuckDBTypeId.TIMESTAMP_TZ, 'timestamp'],
  [DuckDBTypeId.TIMESTAMP, 'timestamp_ntz'],
  [DuckDBTypeId.TIMESTAMP_S, 'timestamp_ntz'],
  [DuckDBTypeId.TIMESTAMP_MS, 'timestamp_ntz'],
  [DuckDBTypeId.BLOB, 'binary'],
  [DuckDBTypeId.VARCHAR, 'string'],
  [DuckDBTypeId.UUID, 'string'],
  [DuckDBTypeId.ENUM, 'string'],
  [DuckDBTypeId.TIME, 'string'],
  [DuckDBTypeId.TIME_TZ, 'string'],
  [DuckDBTypeId.INTERVAL, 'string'],
  [DuckDBTypeId.SQLNULL, 'string'],
]);

function fieldsOf(names: readonly string[], types: readonly DuckDBType[]): DeltaField[] {
  return names.map((name, index) => ({
    name,
    type: deltaType(types[index] as DuckDBType, name),
    nullable: true,
    metadata: {},
  }));
}

function deltaType(type: DuckDBType, column: string): DeltaType {
  switch (type.typeId) {
    case DuckDBTypeId.DECIMAL:
      return `decimal(${type.width},${type.scale})`;
    case DuckDBTypeId.LIST:
    case DuckDBTypeId.ARRAY:
      return { type: 'array', elementType: deltaType(type.valueType, column), containsNull: true };
    case DuckDBTypeId.MAP: {
      const [keyType, valueType] = [deltaType(type.keyType, column), deltaType(type.valueType, column)];
      return { type: 'map', keyType, valueType, valueContainsNull: true };
    }
    case DuckDBTypeId.STRUCT:
      return { type: 'struct', fields: fieldsOf(type.entryNames, type.entryTypes) };
  }
  const primitive = deltaPrimitives.get(type.typeId);
  if (primitive) return primitive;
  throw new TrothError('delta-type-unsupported', `A Delta table cannot hold the type ${type} of the column ${column}`, {
    hint: 'Cast it to another type.',
  });
}

function partitionText(fields: DeltaField[], name: string): string {
  const type = fields.find((field) => field.name === name)?.type;
  if (typeof type !== 'string' || type === 'binary') {
    const cause = type ? 'is nested or binary' : 'does not exist';
    throw new TrothError('delta-partition-invalid', `The partition column ${name} ${cause}`);
  }
  const value = quoteName(name);
  return type.startsWith('timestamp') ? `strftime(${value}, '%Y-%m-%d %H:%M:%S.%f')` : `${value}::VARCHAR`;
}

type JsonMap<Value> = { key: string; value: Value }[];

interface WrittenFile {
  filename: string;
  count: string;
  /** By quoted column name. */
  column_statistics: JsonMap<JsonMap<string>>;
}

function nullCountsOf(fields: DeltaField[], statistics: WrittenFile['column_statistics']): Record<string, number> {
  const counts = new Map(statistics.map(({ key, value }) => [key, value.find((each) => each.key === 'null_count')]));
  const entries = fields.flatMap(({ name }) => {
    const count = counts.get(quoteName(name));
    return count ? [[name, Number(count.value)]] : [];
  });
  return Object.fromEntries(entries);
}

/** Writes a query's rows to the database's scratch folder as a Delta table holds them, split by partition. */
export async function stageRows(database: DuckDb, query: string, partitionColumns: string[] = []): Promise<StagedRows> {
  const fields = await database.withConnection(async (connection) => {
    const result = await connection.run(`FROM (${query}\n) LIMIT 0`);
    return fieldsOf(result.columnNames(), result.columnTypes());
  });
  const stored = fields
    .filter(({ name }) => !partitionColumns.includes(name))
    .map(({ name, type }) => `CAST(${quoteName(name)} AS ${duckDbType(type)}) AS ${quoteName(name)}`);
  if (stored.length === 0) throw new TrothError('delta-partition-invalid', 'Every column is a partition column');

  // A letter in front tells null from any text, whatever DuckDB calls a null's folder.
  const keys = partitionColumns.map((_, position) => `__troth_key${position}`);
  const keyColumns = partitionColumns.map(
    (name, position) => `coalesce('v' || ${partitionText(fields, name)}, 'n') AS ${keys[position]}`,
  );
  const splitting = keys.length > 0 ? `, PARTITION_BY (${keys}), FILENAME_PATTERN '{uuid}'` : '';
  const written = await database.rows<WrittenFile>(
    `COPY (SELECT ${[...stored, ...keyColumns].join(', ')} FROM (${query}\n))
     TO ${quoteText(database.scratch.newPath('-staged'))} (FORMAT parquet, RETURN_STATS${splitting})`,
  );
  const partitionAt = (path: string): PartitionValues => {
    const folders = partitionOf(path);
    const value = (key = ''): string | null => (folders[key]?.startsWith('v') ? folders[key].slice(1) : null);
    return Object.fromEntries(partitionColumns.map((name, position) => [name, value(keys[position])]));
  };
  const files = written.map(({ filename, count, column_statistics }) => ({
    path: filename,
    rowCount: Number(count),
    nullCounts: nullCountsOf(fields, column_statistics),
    partition: partitionAt(filename),
  }));
  return { fields, partitionColumns, files: files.filter(({ rowCount }) => rowCount > 0) };
}

// PostgreSQL's types, and which of them stands for each of DuckDB's.

export interface PostgresType {
  oid: number;
  arrayOid: number;
  /** As in `pg_type`. */
  name: string;
  /** As `format_type` writes it. */
  sqlName: string;
  /** Bytes, or -1 where it varies. */
  length: number;
  category: string;
  /** The DuckDB type of a parameter of this type. */
  engineType: string;
}

export interface ColumnType {
  /** For an array, the type of its items. */
  base: PostgresType;
  isArray: boolean;
  oid: number;
  /** `atttypmod`: a decimal's precision and scale, or -1. */
  modifier: number;
}

const table: [name: string, oid: number, arrayOid: number, sqlName: string, length: number, string, string][] = [
  ['bool', 16, 1000, 'boolean', 1, 'B', 'BOOLEAN'],
  ['bytea', 17, 1001, 'bytea', -1, 'U', 'BLOB'],
  ['int8', 20, 1016, 'bigint', 8, 'N', 'BIGINT'],
  ['int2', 21, 1005, 'smallint', 2, 'N', 'SMALLINT'],
  ['int4', 23, 1007, 'integer', 4, 'N', 'INTEGER'],
  ['text', 25, 1009, 'text', -1, 'S', 'VARCHAR'],
  ['oid', 26, 1028, 'oid', 4, 'N', 'UINTEGER'],
  ['json', 114, 199, 'json', -1, 'U', 'JSON'],
  ['float4', 700, 1021, 'real', 4, 'N', 'FLOAT'],
  ['float8', 701, 1022, 'double precision', 8, 'N', 'DOUBLE'],
  ['date', 1082, 1182, 'date', 4, 'D', 'DATE'],
  ['time', 1083, 1183, 'time without time zone', 8, 'D', 'TIME'],
  ['timestamp', 1114, 1115, 'timestamp without time zone', 8, 'D', 'TIMESTAMP'],
  ['timestamptz', 1184, 1185, 'timestamp with time zone', 8, 'D', 'TIMESTAMP WITH TIME ZONE'],
  ['interval', 1186, 1187, 'interval', 16, 'T', 'INTERVAL'],
  ['numeric', 1700, 1231, 'numeric', -1, 'N', 'DECIMAL'],
  ['uuid', 2950, 2951, 'uuid', 16, 'U', 'UUID'],
  // No column has these, but a parameter may.
  ['char', 18, 1002, '"char"', 1, 'Z', 'VARCHAR'],
  ['name', 19, 1003, 'name', 64, 'S', 'VARCHAR'],
  ['bpchar', 1042, 1014, 'character', -1, 'S', 'VARCHAR'],
  ['varchar', 1043, 1015, 'character varying', -1, 'S', 'VARCHAR'],
  ['jsonb', 3802, 3807, 'jsonb', -1, 'U', 'JSON'],
];

export const postgresTypes: PostgresType[] = table.map(
  ([name, oid, arrayOid, sqlName, length, category, engineType]) => ({
    name,
    oid,
    arrayOid,
    sqlName,
    length,
    category,
    engineType,
  }),
);

/** DuckDB's types that PostgreSQL lacks, and the ones that hold their values. */
const standIns: [RegExp, string][] = [
  [/\]$|^(STRUCT|MAP|TUPLE)\b/, 'JSON'],
  [/^U?TINYINT$/, 'SMALLINT'],
  [/^USMALLINT$/, 'INTEGER'],
  [/^(DECIMAL|UBIGINT|U?HUGEINT|BIGNUM)/, 'DECIMAL'],
  [/^TIMESTAMP_/, 'TIMESTAMP'],
];

/** A list is an array. A list of lists, a map or a struct is JSON, and any other unknown type is text. */
export function columnTypeOf(engineType: string): ColumnType {
  const item = /^([^[]*)\[\d*\]$/.exec(engineType)?.[1];
  const isArray = item !== undefined && !/^(STRUCT|MAP|TUPLE)\b/.test(item);
  const own = isArray ? item : engineType;
  const held = standIns.find(([pattern]) => pattern.test(own))?.[1] ?? own;
  const base = postgresTypes.find((type) => type.engineType === held);
  if (!base) return columnTypeOf(isArray ? 'VARCHAR[]' : 'VARCHAR');
  const [, precision, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(own) ?? [];
  const modifier = precision ? (Number(precision) << 16) + Number(scale) + 4 : -1;
  return { base, isArray, oid: isArray ? base.arrayOid : base.oid, modifier };
}

export function typeWithOid(oid: number): ColumnType | undefined {
  const base = postgresTypes.find((type) => type.oid === oid || type.arrayOid === oid);
  return base && { base, isArray: base.arrayOid === oid, oid, modifier: -1 };
}

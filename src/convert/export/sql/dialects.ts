// How each database writes DDL.

import { TrothError } from '../../../support/errors.ts';
import { quoteName, quoteText } from '../../../support/sql-text.ts';

type ScalarType =
  | 'text'
  | 'uuid'
  | 'bytes'
  | 'i16'
  | 'i32'
  | 'i64'
  | 'f32'
  | 'f64'
  | 'boolean'
  | 'date'
  | 'time'
  | 'local'
  | 'zoned'
  | 'json';

export interface DdlDialect {
  name(name: string): string;
  text(text: string): string;
  types: Record<ScalarType, string>;
  decimal: string;
  /** Text with an enforced length, up to `longest`. */
  varchar?: { write(length: number): string; longest: number };
  /** The length of a text key that states none, where unbounded text cannot be indexed. */
  keyLength?: number;
  array?(item: string): string;
  struct?(fields: [name: string, type: string][]): string;
  /** For a dialect whose columns are not null unless their type says so. */
  nullable?(type: string): string;
  /** `declared` keys are recorded but never enforced. */
  keys: 'enforced' | 'declared' | 'none';
  /** What follows a key that is only declared. */
  keySuffix?: string;
  hasUnique: boolean;
  /** Whether a foreign key can be added once both tables exist. */
  altersTables: boolean;
  checks?: { length: string; matches?(column: string, pattern: string): string };
  /** How descriptions are stored; `none` writes them as SQL comments. */
  comments: 'statement' | 'inline' | 'options' | 'none';
  tableSuffix?(primaryKey: string[]): string;
}

const standardTypes: DdlDialect['types'] = {
  text: 'VARCHAR',
  uuid: 'UUID',
  bytes: 'VARBINARY',
  i16: 'SMALLINT',
  i32: 'INTEGER',
  i64: 'BIGINT',
  f32: 'REAL',
  f64: 'DOUBLE PRECISION',
  boolean: 'BOOLEAN',
  date: 'DATE',
  time: 'TIME',
  local: 'TIMESTAMP',
  zoned: 'TIMESTAMP WITH TIME ZONE',
  json: 'JSON',
};

const sized = (type: string, longest: number, unit = ''): NonNullable<DdlDialect['varchar']> => ({
  write: (length) => `${type}(${length}${unit})`,
  longest,
});
const fieldList = (fields: [string, string][], separator = ' '): string =>
  fields.map((field) => field.join(separator)).join(', ');
const backticks = (name: string): string => `\`${name.replaceAll('`', '``')}\``;
const backslashed = (text: string, quote: string): string =>
  `${quote}${text
    .replace(new RegExp(`[\\\\${quote}]`, 'g'), '\\$&')
    .replaceAll('\n', '\\n')
    .replaceAll('\r', '\\r')}${quote}`;
const escapedText = (text: string): string => backslashed(text, "'");
// Doubling the quote holds whether or not the server reads backslash escapes.
const doubledText = (text: string): string => quoteText(text.replaceAll('\\', '\\\\'));

const standard: DdlDialect = {
  name: quoteName,
  text: quoteText,
  types: standardTypes,
  decimal: 'DECIMAL',
  keys: 'enforced',
  hasUnique: true,
  altersTables: true,
  comments: 'statement',
};

const dialects: Record<string, DdlDialect> = {
  postgres: {
    ...standard,
    types: { ...standardTypes, text: 'TEXT', bytes: 'BYTEA', zoned: 'TIMESTAMPTZ', json: 'JSONB' },
    decimal: 'NUMERIC',
    varchar: sized('VARCHAR', 10_485_760),
    array: (item) => `${item}[]`,
    checks: { length: 'char_length', matches: (column, pattern) => `${column} ~ ${pattern}` },
  },
  mysql: {
    ...standard,
    name: backticks,
    text: doubledText,
    types: {
      ...standardTypes,
      text: 'TEXT',
      uuid: 'CHAR(36)',
      bytes: 'LONGBLOB',
      f32: 'FLOAT',
      f64: 'DOUBLE',
      time: 'TIME(6)',
      local: 'DATETIME(6)',
      zoned: 'TIMESTAMP(6)',
    },
    varchar: sized('VARCHAR', 4000),
    keyLength: 255,
    checks: { length: 'char_length', matches: (column, pattern) => `${column} REGEXP concat('(?-i)', ${pattern})` },
    comments: 'inline',
  },
  sqlite: {
    ...standard,
    types: {
      ...standardTypes,
      text: 'TEXT',
      uuid: 'TEXT',
      bytes: 'BLOB',
      i16: 'INTEGER',
      i64: 'BIGINT',
      f64: 'REAL',
      zoned: 'TIMESTAMP',
    },
    altersTables: false,
    checks: { length: 'length' },
    comments: 'none',
  },
  duckdb: {
    ...standard,
    types: { ...standardTypes, bytes: 'BLOB', f64: 'DOUBLE', zoned: 'TIMESTAMPTZ' },
    array: (item) => `${item}[]`,
    struct: (fields) => `STRUCT(${fieldList(fields)})`,
    altersTables: false,
    checks: { length: 'length', matches: (column, pattern) => `regexp_matches(${column}, ${pattern})` },
  },
  sqlserver: {
    ...standard,
    name: (name) => `[${name.replaceAll(']', ']]')}]`,
    text: (text) => `N${quoteText(text)}`,
    types: {
      ...standardTypes,
      text: 'NVARCHAR(MAX)',
      uuid: 'UNIQUEIDENTIFIER',
      bytes: 'VARBINARY(MAX)',
      f64: 'FLOAT',
      boolean: 'BIT',
      local: 'DATETIME2',
      zoned: 'DATETIMEOFFSET',
      json: 'NVARCHAR(MAX)',
    },
    varchar: sized('NVARCHAR', 4000),
    keyLength: 450,
    checks: { length: 'len' },
    comments: 'none',
  },
  oracle: {
    ...standard,
    types: {
      ...standardTypes,
      text: 'VARCHAR2(4000)',
      uuid: 'VARCHAR2(36)',
      bytes: 'BLOB',
      i16: 'NUMBER(5)',
      i32: 'NUMBER(10)',
      i64: 'NUMBER(19)',
      f32: 'BINARY_FLOAT',
      f64: 'BINARY_DOUBLE',
      boolean: 'NUMBER(1)',
      time: 'INTERVAL DAY TO SECOND',
      json: 'CLOB',
    },
    decimal: 'NUMBER',
    varchar: sized('VARCHAR2', 4000, ' CHAR'),
    checks: { length: 'length' },
  },
  snowflake: {
    ...standard,
    // Unquoted names are upper case here, so quoting a plain name as written would hide it from users' queries.
    name: (name) => quoteName(/^[A-Za-z_]\w*$/.test(name) ? name.toUpperCase() : name),
    text: doubledText,
    types: { ...standardTypes, uuid: 'VARCHAR(36)', local: 'TIMESTAMP_NTZ', zoned: 'TIMESTAMP_TZ', json: 'VARIANT' },
    decimal: 'NUMBER',
    varchar: sized('VARCHAR', 16_777_216),
    keys: 'declared',
  },
  redshift: {
    ...standard,
    text: doubledText,
    types: {
      ...standardTypes,
      text: 'VARCHAR(MAX)',
      uuid: 'CHAR(36)',
      bytes: 'VARBYTE',
      zoned: 'TIMESTAMPTZ',
      json: 'SUPER',
    },
    keys: 'declared',
  },
  bigquery: {
    ...standard,
    name: (name) => backslashed(name, '`'),
    text: escapedText,
    types: {
      ...standardTypes,
      text: 'STRING',
      uuid: 'STRING',
      bytes: 'BYTES',
      i16: 'INT64',
      i32: 'INT64',
      i64: 'INT64',
      f32: 'FLOAT64',
      f64: 'FLOAT64',
      boolean: 'BOOL',
      local: 'DATETIME',
      zoned: 'TIMESTAMP',
    },
    decimal: 'BIGNUMERIC',
    varchar: sized('STRING', Number.MAX_SAFE_INTEGER),
    array: (item) => (item.startsWith('ARRAY') ? 'JSON' : `ARRAY<${item}>`),
    struct: (fields) => `STRUCT<${fieldList(fields)}>`,
    keys: 'declared',
    keySuffix: ' NOT ENFORCED',
    hasUnique: false,
    comments: 'options',
  },
  databricks: {
    ...standard,
    name: backticks,
    text: escapedText,
    types: {
      ...standardTypes,
      text: 'STRING',
      uuid: 'STRING',
      bytes: 'BINARY',
      f32: 'FLOAT',
      f64: 'DOUBLE',
      time: 'STRING',
      local: 'TIMESTAMP_NTZ',
      zoned: 'TIMESTAMP',
      json: 'VARIANT',
    },
    varchar: sized('VARCHAR', 2 ** 31 - 1),
    array: (item) => `ARRAY<${item}>`,
    struct: (fields) => `STRUCT<${fieldList(fields, ': ')}>`,
    keys: 'declared',
    hasUnique: false,
    comments: 'inline',
  },
  trino: {
    ...standard,
    types: {
      ...standardTypes,
      f64: 'DOUBLE',
      time: 'TIME(6)',
      local: 'TIMESTAMP(6)',
      zoned: 'TIMESTAMP(6) WITH TIME ZONE',
    },
    varchar: sized('VARCHAR', 2 ** 31 - 2),
    array: (item) => `ARRAY(${item})`,
    struct: (fields) => `ROW(${fieldList(fields)})`,
    keys: 'none',
    hasUnique: false,
    comments: 'inline',
  },
  clickhouse: {
    ...standard,
    name: (name) => backslashed(name, '`'),
    text: escapedText,
    types: {
      text: 'String',
      uuid: 'UUID',
      bytes: 'String',
      i16: 'Int16',
      i32: 'Int32',
      i64: 'Int64',
      f32: 'Float32',
      f64: 'Float64',
      boolean: 'Bool',
      date: 'Date32',
      time: 'String',
      local: 'DateTime64(6)',
      zoned: "DateTime64(6, 'UTC')",
      json: 'String',
    },
    decimal: 'Decimal',
    array: (item) => `Array(${item})`,
    struct: (fields) => `Tuple(${fieldList(fields)})`,
    nullable: (type) => (/^(Array|Tuple|Map|Nullable|LowCardinality)\(/.test(type) ? type : `Nullable(${type})`),
    keys: 'none',
    hasUnique: false,
    comments: 'inline',
    tableSuffix: (key) => ` ENGINE = MergeTree ORDER BY tuple(${key.join(', ')})`,
  },
};

const aliases = new Map([
  ['postgresql', 'postgres'],
  ['mariadb', 'mysql'],
  ['mssql', 'sqlserver'],
  ['tsql', 'sqlserver'],
  ['spark', 'databricks'],
]);

export const dialectNames: string[] = Object.keys(dialects);

/** The dialect's own name for a name, alias or server type. */
export function dialectNamed(name: string | undefined): string | undefined {
  const lower = name?.toLowerCase() ?? '';
  return aliases.get(lower) ?? dialectNames.find((own) => own === lower);
}

export function ddlDialect(name: string): DdlDialect {
  const dialect = dialects[dialectNamed(name) ?? ''];
  if (dialect) return dialect;
  throw new TrothError('dialect-unknown', `There is no SQL dialect "${name}"`, {
    hint: `Choose one of ${dialectNames.join(', ')}.`,
  });
}

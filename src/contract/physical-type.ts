// Parses the SQL types of any dialect.

export type TypeFamily =
  | 'text'
  | 'integer'
  | 'float'
  | 'decimal'
  | 'boolean'
  | 'date'
  | 'timestamp'
  | 'time'
  | 'array'
  | 'object'
  | 'map'
  | 'binary'
  | 'json'
  /** The type of a column that has never held a value. */
  | 'null'
  | 'other';

/** A SQL type, as a contract declares it or a catalog reports it. */
export interface DataType {
  family: TypeFamily;
  /** Lower case, with aliases resolved and parameters removed: `int4` and `INT(11)` are both `integer`. */
  name: string;
  written: string;
  /** Unset for `int` and `float`, which mean different widths in different systems. */
  bits?: number;
  unsigned?: boolean;
  precision?: number;
  scale?: number;
  length?: number;
  zoned?: boolean;
  fields?: { name: string; type: DataType }[];
  /** An array's elements, or a map's values. */
  element?: DataType;
}

/** The first name of each row is the one that the others stand for. */
const knownTypes: [TypeFamily, names: string, traits?: Partial<DataType>][] = [
  ['text', 'varchar,character varying,varchar2,nvarchar,nvarchar2,national character varying'],
  ['text', 'char,character,bpchar,nchar'],
  ['text', 'text,string,clob,ntext,tinytext,mediumtext,longtext,citext,name,utf8'],
  ['text', 'uuid,uniqueidentifier'],
  ['text', 'enum'],
  ['integer', 'tinyint,int1,byte', { bits: 8 }],
  ['integer', 'smallint,int2,int16,short,smallserial', { bits: 16 }],
  ['integer', 'mediumint', { bits: 24 }],
  ['integer', 'integer,int'],
  ['integer', 'integer,int4,int32,serial', { bits: 32 }],
  ['integer', 'bigint,int8,int64,long,bigserial', { bits: 64 }],
  ['integer', 'hugeint,int128', { bits: 128 }],
  ['integer', 'utinyint,uint8', { bits: 8, unsigned: true }],
  ['integer', 'usmallint,uint16', { bits: 16, unsigned: true }],
  ['integer', 'uinteger,uint32', { bits: 32, unsigned: true }],
  ['integer', 'ubigint,uint64', { bits: 64, unsigned: true }],
  ['integer', 'uhugeint', { bits: 128, unsigned: true }],
  ['float', 'float'],
  ['float', 'real,float4,float32,binary_float', { bits: 32 }],
  ['float', 'double,double precision,float8,float64,binary_double', { bits: 64 }],
  ['decimal', 'decimal,numeric,number,dec,bignumeric,bigdecimal,money'],
  ['boolean', 'boolean,bool'],
  ['date', 'date'],
  [
    'timestamp',
    'timestamp,timestamp without time zone,timestamp_ntz,timestampntz,datetime,datetime2,timestamp_s,timestamp_ms,timestamp_ns',
    { zoned: false },
  ],
  [
    'timestamp',
    'timestamp,timestamp with time zone,timestamp with local time zone,timestamptz,timestamp_tz,timestamp_ltz,timestamptz_ns,datetimeoffset',
    { zoned: true },
  ],
  ['time', 'time,time without time zone,time_ns', { zoned: false }],
  ['time', 'time,time with time zone,timetz', { zoned: true }],
  ['array', 'array,list'],
  ['object', 'struct,row,record,object'],
  ['map', 'map,hstore'],
  ['binary', 'binary,bytes,bytea,blob,varbinary,raw,tinyblob,mediumblob,longblob'],
  ['json', 'json'],
  ['json', 'jsonb'],
  ['json', 'variant,super'],
  ['null', 'null,"null",void'],
  ['other', 'interval'],
];

const typesByName = new Map(
  knownTypes
    .flatMap(([family, names, traits]) => {
      const aliases = names.split(',');
      // Later rows repeat a first name only to say what their aliases stand for.
      return aliases.map((alias) => [alias, { family, name: aliases[0] ?? alias, ...traits }] as const);
    })
    .reverse(),
);

export const isNumeric = ({ family }: DataType): boolean =>
  family === 'integer' || family === 'float' || family === 'decimal';
export const isTemporal = ({ family }: DataType): boolean => family === 'date' || family === 'timestamp';
export const isKnownType = (type: DataType): boolean => typesByName.has(type.name);

/** Splits at commas that are outside brackets and quotes. */
function splitArguments(text: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"]|"")*"|`[^`]*`|'(?:[^']|'')*'|[\s\S]/g)) {
    if (token === '(' || token === '<') depth++;
    if (token === ')' || token === '>') depth--;
    if (token === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

function parseField(text: string, depth: number): { name: string; type: DataType } {
  const [, quoted, ticked, bare, type = ''] =
    /^(?:"((?:[^"]|"")*)"|`([^`]*)`|([^\s:]+))\s*:?\s*([\s\S]*)$/.exec(text) ?? [];
  return { name: quoted?.replaceAll('""', '"') ?? ticked ?? bare ?? text, type: parseType(type, depth) };
}

const deepestType = 64;

/** Reads any dialect's spelling. An unknown name, or what is nested past all reason, gives the family `other`. */
export function parsePhysicalType(written: string): DataType {
  return parseType(written, 0);
}

function parseType(written: string, depth: number): DataType {
  if (depth > deepestType) return { family: 'other', name: written, written };
  const text = written.trim().replace(/\s+not null$/i, '');
  const [, element] = /^([\s\S]+)\[\d*\]$/.exec(text) ?? [];
  if (element !== undefined) return { family: 'array', name: 'array', written, element: parseType(element, depth + 1) };

  const [, before = text, inside = '', after = ''] = /^([^(<]*)[(<]([\s\S]*)[)>]([^)>]*)$/.exec(text) ?? [];
  const words = `${before} ${after}`.toLowerCase().split(/\s+/).filter(Boolean);
  const name = words.filter((word) => word !== 'unsigned' && word !== 'zerofill').join(' ');
  const type: DataType = { ...(typesByName.get(name) ?? { family: 'other', name }), written };
  if (words.includes('unsigned')) type.unsigned = true;

  const parameters = splitArguments(inside);
  const [first = 0, second] = parameters.map((parameter) => Number.parseInt(parameter, 10));
  const last = parameters.at(-1);
  if (last === undefined) return type;
  if (type.family === 'object') type.fields = parameters.map((field) => parseField(field, depth + 1));
  if (type.family === 'array' || type.family === 'map') type.element = parseType(last, depth + 1);
  if (type.family === 'text' && first > 0) type.length = first;
  if (type.family === 'decimal' && first > 0) Object.assign(type, { precision: first, scale: second || 0 });
  return type;
}

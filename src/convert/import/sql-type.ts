// Turns a SQL type into a column.

import { logicalTypeOf } from '../../contract/declared-type.ts';
import type { Column } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import { draftColumn } from '../draft.ts';

// Names that only schemas use, for types that catalogs report under another.
const aliases: [RegExp, string][] = [
  [/^(?:nullable|lowcardinality)\((.*)\)$/is, '$1'],
  [/^smallserial$|^serial2$/i, 'smallint'],
  [/^serial4?$/i, 'integer'],
  [/^bigserial$|^serial8$/i, 'bigint'],
];

/** Types that only one database has, or that mean something else there. The first match wins. */
const dialectTypes: Record<string, [RegExp, Partial<Column>][]> = {
  sqlserver: [
    [/^bit$/i, { logicalType: 'boolean' }],
    [/^tinyint$/i, { logicalType: 'integer', physicalType: undefined, minimum: '0', maximum: '255' }],
    [/^smallmoney$/i, { logicalType: 'number' }],
    [/^smalldatetime$/i, { logicalType: 'timestamp' }],
    [/^(sysname|xml)$/i, { logicalType: 'string' }],
    [/^timestamp$/i, { logicalType: undefined, physicalType: 'rowversion' }],
  ],
  oracle: [
    [/^date$/i, { logicalType: 'timestamp' }],
    [/^number\s*\(\s*(\*\s*,\s*0|\d+(\s*,\s*0)?)\s*\)$/i, { logicalType: 'integer' }],
    [/^(long|nclob|u?rowid|xmltype)$/i, { logicalType: 'string', physicalType: undefined }],
    [/^smallint$/i, { logicalType: 'integer', physicalType: 'NUMBER(38)' }],
  ],
  mysql: [
    [/^year\b/i, { logicalType: 'integer' }],
    [/^set\s*\(/i, { logicalType: 'string', physicalType: undefined }],
  ],
  postgres: [[/^(inet|cidr)$/i, { logicalType: 'string' }]],
  snowflake: [[/^(byte|tiny|small|big)int$/i, { logicalType: 'integer', physicalType: 'NUMBER(38,0)' }]],
  bigquery: [[/^(byte|tiny|small)int$/i, { logicalType: 'integer', physicalType: 'INT64' }]],
  clickhouse: [
    [/^Int8$/, { logicalType: 'integer', format: 'i8' }],
    [/^(U?Int256|UInt128)$/, { logicalType: 'integer' }],
    [/^Decimal\d+\(/, { logicalType: 'number' }],
    [/^DateTime64\b/, { logicalType: 'timestamp' }],
    [/^Date32$/, { logicalType: 'date' }],
    [/^(FixedString\(|IPv[46]$)/, { logicalType: 'string' }],
  ],
};

/** What a SQL type says about a column, nested parts included. */
export function columnOfType(written: string, dialect = 'postgres'): Partial<Column> {
  // SQL Server scripts quote the names of types.
  let name = written
    .trim()
    .replace(/^\[(\w+)\]/, '$1')
    .replace(/\s*\n\s*/g, ' ');
  if (name === '') return {};
  const isSerial = /^(small|big)?serial\d?$/i.test(name);
  for (const [pattern, replacement] of aliases) while (pattern.test(name)) name = name.replace(pattern, replacement);
  const values = /^enum\d*\s*\(/i.test(name) ? name.match(/(?:'[^']*')+/g) : undefined;
  if (values)
    return { logicalType: 'string', allowedValues: values.map((value) => value.slice(1, -1).replaceAll("''", "'")) };
  const own = dialectTypes[dialect]?.find(([pattern]) => pattern.test(name))?.[1];
  return {
    ...columnOfDataType(parsePhysicalType(name)),
    physicalType: name,
    ...(isSerial && { required: true }),
    ...own,
  };
}

function columnOfDataType(type: DataType): Partial<Column> {
  const logicalType = logicalTypeOf(type);
  const nested = (name: string, part: DataType): Column =>
    draftColumn(name, { ...columnOfDataType(part), physicalType: part.written });
  return {
    // ODCS 3.1 has no type for maps.
    logicalType: logicalType === 'map' ? 'object' : logicalType,
    properties: type.fields?.map((field) => nested(field.name, field.type)),
    items: type.family === 'array' && type.element ? nested('items', type.element) : undefined,
  };
}

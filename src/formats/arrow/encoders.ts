// Each Arrow type as a DuckDB type, and its values as JSON from which DuckDB gets exactly those values.

import { type DataType, type Field, Type } from '@uwdata/flechette/src/index.js';
import { formatDecimal } from '../../support/decimal.ts';
import { quoteName } from '../../support/sql-text.ts';
import { dayText, instantText, secondsPerDay } from '../iso-time.ts';
import type { SpooledColumn } from '../json-spool.ts';

export interface Encoder extends Omit<SpooledColumn, 'name'> {
  encode(value: unknown): string;
}

const widestDecimal = 38;
const integerTypes: Record<number, string> = { 8: 'TINYINT', 16: 'SMALLINT', 32: 'INTEGER', 64: 'BIGINT' };

const encoder = <Value>(type: string, encode: (value: Value) => string): Encoder => ({
  type,
  encode: (value) => (value === null || value === undefined ? 'null' : encode(value as Value)),
});

const looseJson = (value: unknown): string =>
  JSON.stringify(value, (_, inner) => (typeof inner === 'bigint' ? String(inner) : inner));
const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex');

function timeOfDay(units: number | bigint, digits: number): string {
  const text = instantText(units, digits);
  if (!text.startsWith('1970-01-01T')) throw new Error('it holds a time of day past 24 hours');
  return `"${text.slice(11)}"`;
}

function structEncoder(children: Field[]): Encoder {
  const members = children.map((child) => ({ name: child.name, key: JSON.stringify(child.name), ...encoderOf(child) }));
  if (members.length === 0) return encoder('JSON', () => '{}');
  return encoder<Record<string, unknown>>(
    `STRUCT(${members.map(({ name, type }) => `${quoteName(name)} ${type}`).join(', ')})`,
    (row) => `{${members.map(({ name, key, encode }) => `${key}:${encode(row[name])}`).join(',')}}`,
  );
}

function mapEncoder([keys, values]: Field[]): Encoder {
  const [key, value] = [encoderOf(keys as Field), encoderOf(values as Field)];
  const keyText = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
  return encoder<[unknown, unknown][]>(
    `MAP(${key.type}, ${value.type})`,
    (entries) => `{${entries.map(([k, v]) => `${keyText(key.encode(k))}:${value.encode(v)}`).join(',')}}`,
  );
}

function typeEncoder(type: DataType): Encoder {
  switch (type.typeId) {
    case Type.Null:
      return encoder('"NULL"', () => 'null');
    case Type.Bool:
      return encoder('BOOLEAN', String);
    case Type.Int:
      return encoder(`${type.signed ? '' : 'U'}${integerTypes[type.bitWidth]}`, String);
    case Type.Float:
      return encoder<number>(type.precision === 2 ? 'DOUBLE' : 'FLOAT', (value) =>
        Number.isFinite(value) ? String(value) : `"${value}"`,
      );
    case Type.Decimal: {
      const scale = Math.max(type.scale, 0);
      const precision = Math.max(type.precision + scale - type.scale, scale);
      const factor = 10n ** BigInt(scale - type.scale);
      const text = (digits: bigint): string => `"${formatDecimal({ digits: BigInt(digits) * factor, scale })}"`;
      if (precision <= widestDecimal) return encoder(`DECIMAL(${precision},${scale})`, text);
      return { ...encoder('VARCHAR', text), wide: { precision, scale } };
    }
    case Type.Utf8:
    case Type.LargeUtf8:
    case Type.Utf8View:
      return encoder<string>('VARCHAR', (text) => JSON.stringify(text));
    case Type.Binary:
    case Type.LargeBinary:
    case Type.BinaryView:
    case Type.FixedSizeBinary:
      return encoder<Uint8Array>('BLOB', (bytes) => `"${hexOf(bytes).replace(/../g, '\\\\x$&')}"`);
    case Type.Date:
      return encoder<number>('DATE', (ms) => `"${dayText(Math.floor(ms / (secondsPerDay * 1000)))}"`);
    case Type.Time:
      return encoder<bigint>(type.unit === 3 ? 'TIME_NS' : 'TIME', (units) => timeOfDay(units, type.unit * 3));
    case Type.Timestamp:
      return encoder<bigint>(
        `TIMESTAMP${type.timezone ? 'TZ' : ''}${type.unit === 3 ? '_NS' : ''}`,
        (units) => `"${instantText(units, type.unit * 3)}"`,
      );
    // As Parquet stores it.
    case Type.Duration:
      return encoder('BIGINT', String);
    case Type.List:
    case Type.LargeList:
    case Type.ListView:
    case Type.LargeListView:
    case Type.FixedSizeList: {
      const item = encoderOf(type.children[0]);
      return encoder<Iterable<unknown>>(`${item.type}[]`, (items) => `[${Array.from(items, item.encode).join(',')}]`);
    }
    case Type.Struct:
      return structEncoder(type.children);
    case Type.Map:
      return mapEncoder((type.children[0].type as { children: Field[] }).children);
    case Type.Dictionary:
      return typeEncoder(type.dictionary);
    case Type.RunEndEncoded:
      return encoderOf(type.children[1]);
    default:
      return encoder('JSON', looseJson);
  }
}

export function encoderOf({ type, metadata }: Field): Encoder {
  const extension = metadata?.get('ARROW:extension:name');
  if (extension === 'arrow.uuid') return encoder<Uint8Array>('UUID', (bytes) => `"${hexOf(bytes)}"`);
  return typeEncoder(type);
}

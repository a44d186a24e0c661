// Decodes Avro's scalar and logical types.

import { dayText, instantText } from '../iso-time.ts';
import type { ByteReader } from './byte-reader.ts';

/** Reads one value as JSON text from which DuckDB gets exactly that value as `type`. */
export interface Decoder {
  type: string;
  /** Set for a decimal too wide for the engine, whose `type` is text. */
  wide?: { precision: number; scale: number } | undefined;
  read(reader: ByteReader): string;
}

export interface ScalarSchema {
  type: string;
  logicalType?: string;
  size?: number;
  precision?: number;
  scale?: number;
}

const widestDecimal = 38;
const floatText = (value: number): string => (Number.isFinite(value) ? String(value) : `"${value}"`);

const instant = (type: string, digits: number): Decoder => ({
  type,
  read: (reader) => `"${instantText(reader.long(), digits)}"`,
});
const timeOfDay = (digits: number): Decoder => ({
  type: 'TIME',
  read(reader) {
    const text = instantText(reader.long(), digits);
    if (!text.startsWith('1970-01-01T')) throw new Error('it holds a time of day past 24 hours');
    return `"${text.slice(11)}"`;
  },
});

const decoders = new Map<string, Decoder>([
  ['null', { type: 'VARCHAR', read: () => 'null' }],
  ['boolean', { type: 'BOOLEAN', read: (reader) => String(reader.bytes[reader.skip(1)] !== 0) }],
  ['int', { type: 'INTEGER', read: (reader) => String(reader.long()) }],
  ['long', { type: 'BIGINT', read: (reader) => String(reader.long()) }],
  ['float', { type: 'FLOAT', read: (reader) => floatText(reader.bytes.readFloatLE(reader.skip(4))) }],
  ['double', { type: 'DOUBLE', read: (reader) => floatText(reader.bytes.readDoubleLE(reader.skip(8))) }],
  ['string', { type: 'VARCHAR', read: (reader) => JSON.stringify(reader.string()) }],
  ['int date', { type: 'DATE', read: (reader) => `"${dayText(reader.int())}"` }],
  ['int time-millis', timeOfDay(3)],
  ['long time-micros', timeOfDay(6)],
  ['long timestamp-millis', instant('TIMESTAMPTZ', 3)],
  ['long timestamp-micros', instant('TIMESTAMPTZ', 6)],
  ['long timestamp-nanos', instant('TIMESTAMPTZ_NS', 9)],
  ['long local-timestamp-millis', instant('TIMESTAMP', 3)],
  ['long local-timestamp-micros', instant('TIMESTAMP', 6)],
  ['long local-timestamp-nanos', instant('TIMESTAMP_NS', 9)],
]);

function decimalText(bytes: Buffer, scale: number): string {
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `"${unscaled < 0n ? '-' : ''}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}"`;
}

function binaryDecoder({ type, logicalType, size = 0, precision = 0, scale = 0 }: ScalarSchema): Decoder {
  const bytes = (reader: ByteReader): Buffer => reader.fixed(type === 'fixed' ? size : reader.int());
  if (
    logicalType === 'decimal' &&
    Number.isInteger(precision) &&
    Number.isInteger(scale) &&
    precision > 0 &&
    scale >= 0 &&
    scale <= precision
  ) {
    const read = (reader: ByteReader): string => decimalText(bytes(reader), scale);
    if (precision > widestDecimal) return { type: 'VARCHAR', wide: { precision, scale }, read };
    return { type: `DECIMAL(${precision},${scale})`, read };
  }
  if (logicalType === 'uuid' && size === 16)
    return { type: 'UUID', read: (reader) => `"${bytes(reader).toString('hex')}"` };
  return { type: 'BLOB', read: (reader) => `"${bytes(reader).toString('hex').replace(/../g, '\\\\x$&')}"` };
}

/** Undefined for a type that is not a scalar. As Avro asks, an unknown logical type reads as the type beneath it. */
export function scalarDecoder(schema: ScalarSchema): Decoder | undefined {
  if (schema.type === 'bytes' || schema.type === 'fixed') return binaryDecoder(schema);
  return decoders.get(`${schema.type} ${schema.logicalType}`) ?? decoders.get(schema.type);
}

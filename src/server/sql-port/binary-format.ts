// PostgreSQL's binary format for values, converted from and to its text format.
import { type ArrayItems, readArrayText } from '../../products/query/postgres/array-text.ts';
import type { ColumnType } from '../../products/query/postgres/types.ts';
import { SqlError } from './errors.ts';
import { Fields, int16, int32, sized, utf8 } from './messages.ts';

interface Codec {
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

/** PostgreSQL counts from the start of 2000. */
const epochMs = Date.UTC(2000, 0);
const dayMs = 86_400_000;
const negative = 0x4000;
const specialNumerics = new Map([
  [0xc000, 'NaN'],
  [0xd000, 'Infinity'],
  [0xf000, '-Infinity'],
]);

function fixed(length: number, write: (bytes: Buffer, text: string) => void, read: (bytes: Buffer) => unknown): Codec {
  return {
    encode(text) {
      const bytes = Buffer.alloc(length);
      write(bytes, text);
      return bytes;
    },
    decode(bytes) {
      if (bytes.length !== length) throw new RangeError('The length does not suit the type');
      return String(read(bytes));
    },
  };
}

const integer = (length: number): Codec =>
  fixed(
    length,
    (bytes, text) => bytes.writeIntBE(Number(text), 0, length),
    (bytes) => bytes.readIntBE(0, length),
  );

/** Of `-12:30:05.25`. */
function microsecondsOf(clock: string): bigint {
  const [, sign, hours = 0, minutes = 0, seconds = 0, fraction = ''] =
    /([+-]?)(\d+)(?::(\d+))?(?::(\d+))?(?:\.(\d+))?/.exec(clock) ?? [];
  const whole = (BigInt(hours) * 60n + BigInt(minutes)) * 60n + BigInt(seconds);
  return (sign === '-' ? -1n : 1n) * (whole * 1_000_000n + BigInt(fraction.padEnd(6, '0').slice(0, 6)));
}

function clockOf(microseconds: bigint): string {
  return (
    new Date(Number(microseconds / 1000n)).toISOString().slice(11, -1) + String(microseconds % 1000n).padStart(3, '0')
  );
}

function daysOf(text: string): number {
  const [year = 0, month = 1, day] = text.split(/[- ]/, 3).map(Number);
  return (new Date(0).setUTCFullYear(text.endsWith('BC') ? 1 - year : year, month - 1, day) - epochMs) / dayMs;
}

function dateOf(days: number): string {
  const date = new Date(epochMs + days * dayMs);
  const year = date.getUTCFullYear();
  return `${String(year > 0 ? year : 1 - year).padStart(4, '0')}${date.toISOString().slice(-20, -14)}${year > 0 ? '' : ' (BC)'}`;
}

/** Dates and timestamps have the largest and the smallest integer for their infinities. */
function withInfinities(codec: Codec, length: number): Codec {
  const ends: [string, Buffer][] = [
    ['infinity', Buffer.alloc(length, 0xff).fill(0x7f, 0, 1)],
    ['-infinity', Buffer.alloc(length).fill(0x80, 0, 1)],
  ];
  return {
    encode: (text) => ends.find(([name]) => name === text)?.[1] ?? codec.encode(text),
    decode: (bytes) => ends.find(([, end]) => end.equals(bytes))?.[0] ?? codec.decode(bytes),
  };
}

function timestamp(zone: string): Codec {
  const day = BigInt(dayMs) * 1000n;
  const codec = fixed(
    8,
    (bytes, text) => {
      const [, clock = '0', offset = '0'] = / ([\d:.]+)([+-][\d:]+)?/.exec(text) ?? [];
      bytes.writeBigInt64BE(BigInt(daysOf(text)) * day + microsecondsOf(clock) - microsecondsOf(offset));
    },
    (bytes) => {
      const since = bytes.readBigInt64BE();
      const ofDay = ((since % day) + day) % day;
      return `${dateOf(Number((since - ofDay) / day))} ${clockOf(ofDay)}${zone}`;
    },
  );
  return withInfinities(codec, 8);
}

/** Digits in base 10,000, after their count, the weight of the first, the sign and the scale. */
const numeric: Codec = {
  encode(text) {
    const [whole = '', fraction = ''] = text.replace(/^-?0*/, '').split('.');
    const [wholeGroups, fractionGroups] = [Math.ceil(whole.length / 4), Math.ceil(fraction.length / 4)];
    const digits = whole.padStart(wholeGroups * 4, '0') + fraction.padEnd(fractionGroups * 4, '0');
    const groups = (digits.match(/.{4}/g) ?? []).map(Number);
    const first = groups.findIndex(Boolean);
    const kept = groups.slice(first, groups.findLastIndex(Boolean) + 1);
    const head = [
      kept.length,
      first < 0 ? 0 : wholeGroups - 1 - first,
      text.startsWith('-') ? negative : 0,
      fraction.length,
    ];
    return Buffer.concat([...head, ...kept].map(int16));
  },
  decode(bytes) {
    const [count, weight, sign, scale] = [
      bytes.readUInt16BE(0),
      bytes.readInt16BE(2),
      bytes.readUInt16BE(4),
      bytes.readUInt16BE(6),
    ];
    const group = (index: number): string =>
      String(index >= 0 && index < count ? bytes.readUInt16BE(8 + index * 2) : 0).padStart(4, '0');
    const groups = (length: number, from: number): string =>
      Array.from({ length }, (_, index) => group(from + index)).join('');
    const whole = groups(Math.max(weight + 1, 0), 0).replace(/^0+/, '') || '0';
    const fraction = groups(Math.ceil(scale / 4), weight + 1).slice(0, scale);
    return specialNumerics.get(sign) ?? `${sign === negative ? '-' : ''}${whole}${fraction && `.${fraction}`}`;
  },
};

const plainText: Codec = { encode: (text) => Buffer.from(text), decode: utf8 };

const codecs: Record<string, Codec> = {
  bool: fixed(
    1,
    (bytes, text) => bytes.writeUInt8(Number(text === 't')),
    (bytes) => bytes[0] !== 0,
  ),
  bytea: { encode: (text) => Buffer.from(text.slice(2), 'hex'), decode: (bytes) => `\\x${bytes.toString('hex')}` },
  int2: integer(2),
  int4: integer(4),
  oid: fixed(
    4,
    (bytes, text) => bytes.writeUInt32BE(Number(text)),
    (bytes) => bytes.readUInt32BE(),
  ),
  int8: fixed(
    8,
    (bytes, text) => bytes.writeBigInt64BE(BigInt(text)),
    (bytes) => bytes.readBigInt64BE(),
  ),
  float4: fixed(
    4,
    (bytes, text) => bytes.writeFloatBE(Number(text)),
    (bytes) => bytes.readFloatBE(),
  ),
  float8: fixed(
    8,
    (bytes, text) => bytes.writeDoubleBE(Number(text)),
    (bytes) => bytes.readDoubleBE(),
  ),
  numeric,
  date: withInfinities(
    fixed(
      4,
      (bytes, text) => bytes.writeInt32BE(daysOf(text)),
      (bytes) => dateOf(bytes.readInt32BE()),
    ),
    4,
  ),
  time: fixed(
    8,
    (bytes, text) => bytes.writeBigInt64BE(microsecondsOf(text)),
    (bytes) => clockOf(bytes.readBigInt64BE()),
  ),
  timestamp: timestamp(''),
  timestamptz: timestamp('+00'),
  interval: fixed(
    16,
    (bytes, text) => {
      const count = (unit: string): number => Number(new RegExp(`(-?\\d+) ${unit}`).exec(text)?.[1] ?? 0);
      bytes.writeBigInt64BE(microsecondsOf(/\S+:\S+/.exec(text)?.[0] ?? '0'));
      bytes.writeInt32BE(count('day'), 8);
      bytes.writeInt32BE(count('year') * 12 + count('mon'), 12);
    },
    (bytes) => `${bytes.readInt32BE(12)} months ${bytes.readInt32BE(8)} days ${bytes.readBigInt64BE()} microseconds`,
  ),
  uuid: fixed(
    16,
    (bytes, text) => bytes.write(text.replaceAll('-', ''), 'hex'),
    (bytes) => bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  ),
  // After a byte for the version.
  jsonb: { encode: (text) => Buffer.from(`\x01${text}`), decode: (bytes) => utf8(bytes.subarray(1)) },
};

export function toBinary(text: string, { base, isArray }: ColumnType): Buffer {
  const { encode } = codecs[base.name] ?? plainText;
  if (!isArray) return encode(text);
  const items = readArrayText(text).map((item) => (item === null ? null : encode(String(item))));
  const head = [
    Math.min(items.length, 1),
    Number(items.includes(null)),
    base.oid,
    ...(items.length > 0 ? [items.length, 1] : []),
  ];
  return Buffer.concat([...head.map(int32), ...items.flatMap(sized)]);
}

export function fromBinary(bytes: Buffer, { base, isArray }: ColumnType): string | ArrayItems {
  const { decode } = codecs[base.name] ?? plainText;
  try {
    if (!isArray) return decode(bytes);
    const fields = new Fields(bytes);
    const dimensions = fields.bytes(12).readInt32BE();
    if (dimensions > 1) throw new RangeError('An array has more than one dimension');
    const items: ArrayItems = [];
    for (let left = dimensions && fields.bytes(8).readInt32BE(); left > 0; left--) {
      const item = fields.value();
      items.push(item && decode(item));
    }
    return items;
  } catch {
    throw new SqlError(
      'invalidBinary',
      `A parameter is not a binary ${base.name}${isArray ? ' array of one dimension' : ''}`,
    );
  }
}

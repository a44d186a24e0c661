// Thrift's compact protocol, in which Parquet writes its footer and page headers.

/** A struct's fields by their ids. A binary field is where its bytes start and end. */
export type Struct = Field[] & { start: number; end: number };
export type Field = number | boolean | undefined | Struct | Field[];

const types = { yes: 1, no: 2, byte: 3, i32: 5, i64: 6, double: 7, binary: 8, list: 9, set: 10, struct: 12 } as const;

/** Throws a RangeError for bytes that are cut off or are not Thrift. Numbers past 2^53 are rounded. */
export class ThriftReader {
  at: number;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array, at = 0) {
    this.#bytes = bytes;
    this.at = at;
  }

  #byte(): number {
    const byte = this.#bytes[this.at++];
    if (byte === undefined) throw new RangeError('The metadata is cut off');
    return byte;
  }

  varint(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const next = this.#byte();
      value += (next & 127) * weight;
      if (next < 128) return value;
    }
  }

  #signed(): number {
    const value = this.varint();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  #value(type: number): Field {
    if (type <= types.byte) return this.#byte();
    if (type <= types.i64) return this.#signed();
    if (type === types.struct) return this.struct();
    if (type === types.binary || type === types.double) {
      const length = type === types.double ? 8 : this.varint();
      this.at += length;
      return [this.at - length, this.at];
    }
    if (type !== types.list && type !== types.set) throw new RangeError(`Parquet uses no Thrift type ${type}`);
    const header = this.#byte();
    const items: Field[] = [];
    for (let left = header >> 4 === 15 ? this.varint() : header >> 4; left > 0; left--)
      items.push(this.#value(header & 15));
    return items;
  }

  /** Stops after the field `lastId`, if one is given. */
  struct(lastId?: number): Struct {
    const struct = [] as unknown as Struct;
    struct.start = this.at;
    for (let id = 0, header = this.#byte(); header !== 0; header = this.#byte()) {
      id = header >> 4 === 0 ? this.#signed() : id + (header >> 4);
      const type = header & 15;
      struct[id] = type <= types.no ? type === types.yes : this.#value(type);
      if (id === lastId) break;
    }
    struct.end = this.at;
    return struct;
  }
}

/** A value to write: its type, and its bytes. */
export type Written = [type: number, bytes: number[]];

const varint = (value: number): number[] =>
  value < 128 ? [value] : [128 | (value % 128), ...varint(Math.floor(value / 128))];

/** Only for numbers that are not negative. */
export const thrift = {
  i32: (value: number): Written => [types.i32, varint(2 * value)],
  i64: (value: number): Written => [types.i64, varint(2 * value)],
  text: (text: string): Written => [types.binary, [...varint(Buffer.byteLength(text)), ...Buffer.from(text)]],
  list: (items: Written[]): Written => [
    types.list,
    [0xf0 | (items[0]?.[0] ?? types.struct), ...varint(items.length), ...items.flatMap(([, bytes]) => bytes)],
  ],
  copy: (struct: Uint8Array): Written => [types.struct, [...struct]],
  struct(fields: Record<number, Written>): Written {
    const ids = Object.keys(fields).map(Number);
    const bytes = Object.values(fields).flatMap(([type, own], index) => [
      (((ids[index] as number) - (ids[index - 1] ?? 0)) << 4) | type,
      ...own,
    ]);
    return [types.struct, [...bytes, 0]];
  },
};

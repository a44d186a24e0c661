// A result that is sent in parts, as a client asks for its rows.
import type { FileHandle } from 'node:fs/promises';
import { columnTypeOf } from '../../products/query/postgres/types.ts';
import { toBinary } from './binary-format.ts';
import type { Channel } from './channel.ts';
import { type Column, Fields, type Formats, isBinary, replies } from './messages.ts';

const readAtOnce = 2 ** 18;
/** A message's type and length. */
const headerBytes = 5;

export type RowValues = (Buffer | null)[];

function valuesIn(dataRow: Buffer): RowValues {
  const fields = new Fields(dataRow);
  return fields.list(() => fields.value());
}

export function inFormats(texts: RowValues, columns: Column[], formats: Formats): RowValues {
  return columns.map(({ type }, index) => {
    const text = texts[index] ?? null;
    return text && isBinary(formats, index) ? toBinary(text.toString(), type) : text;
  });
}

export function textColumns(names: string[]): Column[] {
  return names.map((name) => ({ name, type: columnTypeOf('VARCHAR') }));
}

/** DataRow messages in text format, in a file or in memory. */
export class Rows {
  readonly columns: Column[];
  #file: FileHandle | undefined;
  #unsent: Buffer;

  constructor(columns: Column[], source: FileHandle | string[][]) {
    const held = Array.isArray(source) ? source : [];
    this.columns = columns;
    this.#file = Array.isArray(source) ? undefined : source;
    this.#unsent = Buffer.concat(held.map((row) => replies.dataRow(row.map((text) => Buffer.from(text)))));
  }

  /** Sends up to `most` rows, and tells how many. `encode` makes another message of each. */
  async send(channel: Channel, most: number, encode?: (values: RowValues) => Buffer): Promise<number> {
    let count = 0;
    do {
      const bytes = this.#unsent;
      let end = 0;
      while (count < most && end + this.#sizeAt(end) <= bytes.length) {
        const start = end;
        end += this.#sizeAt(end);
        count++;
        if (encode) channel.send(encode(valuesIn(bytes.subarray(start + headerBytes, end))));
      }
      if (!encode) channel.send(bytes.subarray(0, end));
      this.#unsent = bytes.subarray(end);
      await channel.flushIfFull();
    } while (count < most && (await this.#readMore()));
    return count;
  }

  async close(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }

  /** Of the message at this offset, or of its header while that is incomplete. */
  #sizeAt(offset: number): number {
    return offset + headerBytes > this.#unsent.length ? headerBytes : this.#unsent.readInt32BE(offset + 1) + 1;
  }

  async #readMore(): Promise<boolean> {
    if (!this.#file) return false;
    const bytes = Buffer.allocUnsafe(this.#sizeAt(0) + readAtOnce);
    const kept = this.#unsent.copy(bytes);
    const { bytesRead } = await this.#file.read(bytes, kept, bytes.length - kept);
    this.#unsent = bytes.subarray(0, kept + bytesRead);
    if (bytesRead === 0) await this.close();
    return bytesRead > 0;
  }
}

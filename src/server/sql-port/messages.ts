// The messages of PostgreSQL's protocol, version 3.0: reading a client's, and writing the server's.
import { isUtf8 } from 'node:buffer';
import type { ColumnType } from '../../products/query/postgres/types.ts';
import { SqlError, sqlStates } from './errors.ts';

export interface Column {
  name: string;
  type: ColumnType;
}

/** As a Bind message gives them: none for all text, one for all alike, or one each. */
export type Formats = number[];

export const isBinary = (formats: Formats, index: number): boolean => formats[formats.length === 1 ? 0 : index] === 1;

export function utf8(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new SqlError('invalidEncoding', 'The text is not valid UTF-8');
}

/** Reads a message's fields in order. */
export class Fields {
  readonly #body: Buffer;
  #at = 0;

  constructor(body: Buffer) {
    this.#body = body;
  }

  bytes(length: number): Buffer {
    if (length < 0 || this.#at + length > this.#body.length) {
      throw new SqlError('protocolViolation', 'A message is shorter than its fields');
    }
    this.#at += length;
    return this.#body.subarray(this.#at - length, this.#at);
  }

  int16(): number {
    return this.bytes(2).readUInt16BE();
  }

  int32(): number {
    return this.bytes(4).readInt32BE();
  }

  text(): string {
    return utf8(this.bytes(Math.max(this.#body.indexOf(0, this.#at) + 1, 0) - this.#at).subarray(0, -1));
  }

  /** Bytes after their length, or null. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  /** Items after their count. */
  list<Item>(read: () => Item): Item[] {
    return Array.from({ length: this.int16() }, read);
  }
}

export function int16(value: number): Buffer {
  return Buffer.from([value >> 8, value]);
}

export function int32(value: number): Buffer {
  return Buffer.from([value >> 24, value >> 16, value >> 8, value]);
}

export function sized(value: Buffer | null): Buffer[] {
  return value ? [int32(value.length), value] : [int32(-1)];
}

/** Text is ended with a zero byte. */
export function message(type: string, fields: (Buffer | string)[] = []): Buffer {
  const parts = fields.map((field) =>
    typeof field === 'string' ? Buffer.from(`${field.replaceAll('\0', '')}\0`) : field,
  );
  const length = parts.reduce((sum, part) => sum + part.length, 4);
  return Buffer.concat([Buffer.from(type), int32(length), ...parts]);
}

function report(type: 'E' | 'N', severity: string, code: string, text: string, routine?: string): Buffer {
  return message(type, [
    `S${severity}`,
    `V${severity}`,
    `C${code}`,
    `M${text}`,
    ...(routine ? [`R${routine}`] : []),
    '',
  ]);
}

export const replies = {
  askForPassword: message('R', [int32(3)]),
  authenticated: message('R', [int32(0)]),
  parseComplete: message('1'),
  bindComplete: message('2'),
  closeComplete: message('3'),
  noData: message('n'),
  emptyQuery: message('I'),
  portalSuspended: message('s'),
  olderProtocol: (unknownOptions: string[]): Buffer =>
    message('v', [int32(3 << 16), int32(unknownOptions.length), ...unknownOptions]),
  backendKey: (processId: number, secret: Buffer): Buffer => message('K', [int32(processId), secret]),
  parameterStatus: (name: string, value: string): Buffer => message('S', [name, value]),
  readyForQuery: (status: string): Buffer => message('Z', [Buffer.from(status)]),
  commandComplete: (tag: string): Buffer => message('C', [tag]),
  parameterDescription: (oids: number[]): Buffer => message('t', [int16(oids.length), ...oids.map(int32)]),
  dataRow: (values: (Buffer | null)[]): Buffer => message('D', [int16(values.length), ...values.flatMap(sized)]),
  rowDescription: (columns: Column[], formats: Formats): Buffer =>
    message('T', [
      int16(columns.length),
      ...columns.flatMap(({ name, type }, index) => [
        ...[name, int32(0), int16(0), int32(type.oid)],
        ...[int16(type.isArray ? -1 : type.base.length), int32(type.modifier), int16(Number(isBinary(formats, index)))],
      ]),
    ]),
  error: ({ state, message: text, routine }: SqlError, severity = 'ERROR'): Buffer =>
    report('E', severity, sqlStates[state], text, routine),
  warning: (text: string): Buffer => report('N', 'WARNING', sqlStates.warning, text),
};

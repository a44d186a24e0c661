// Reads the messages of PostgreSQL's own logical decoding plug-in, pgoutput, in version 1 of its protocol.

/** Stands for a large value that an update did not touch, and that the log therefore leaves out. */
export const unchanged: unique symbol = Symbol('unchanged');

export type Tuple = (string | null | typeof unchanged)[];

export type Message =
  | { kind: 'begin'; xid: number; commitLsn: bigint; committedAt: string }
  | { kind: 'commit'; endLsn: bigint }
  | { kind: 'relation'; relation: number; columns: string[] }
  /** An insert has only `row`, and a delete only `old`. An update has `old` if its key changed or the identity is full. */
  | { kind: 'change'; relation: number; old?: Tuple; isOldWhole?: boolean; row?: Tuple }
  | { kind: 'truncate'; relations: number[] }
  | { kind: 'other' };

const postgresEpochMs = Date.UTC(2000, 0, 1);

export function parseLsn(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

export const formatLsn = (lsn: bigint): string => `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`;

function formatTime(microseconds: bigint): string {
  const time = new Date(postgresEpochMs + Number(microseconds / 1000n)).toISOString();
  return `${time.slice(0, -1)}${String(microseconds % 1000n).padStart(3, '0')}Z`;
}

class Reader {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  skip(count: number): number {
    this.#at += count;
    return this.#at - count;
  }

  letter = (): string => String.fromCharCode(this.#bytes.readUInt8(this.skip(1)));
  short = (): number => this.#bytes.readUInt16BE(this.skip(2));
  word = (): number => this.#bytes.readUInt32BE(this.skip(4));
  long = (): bigint => this.#bytes.readBigUInt64BE(this.skip(8));

  name(): string {
    const end = this.#bytes.indexOf(0, this.#at);
    return this.#bytes.toString('utf8', this.skip(end + 1 - this.#at), end);
  }

  tuple(): Tuple {
    const values: Tuple = [];
    for (let left = this.short(); left > 0; left--) {
      const kind = this.letter();
      if (kind !== 't') values.push(kind === 'u' ? unchanged : null);
      else values.push(this.#bytes.toString('utf8', this.skip(this.word()), this.#at));
    }
    return values;
  }
}

function readRelation(reader: Reader): Message {
  const relation = reader.word();
  // Its schema, name and replica identity.
  reader.name();
  reader.name();
  reader.skip(1);
  const columns = Array.from({ length: reader.short() }, () => {
    reader.skip(1);
    const name = reader.name();
    reader.skip(8);
    return name;
  });
  return { kind: 'relation', relation, columns };
}

export function parseMessage(bytes: Buffer): Message {
  const reader = new Reader(bytes);
  const type = reader.letter();
  switch (type) {
    case 'B':
      return { kind: 'begin', commitLsn: reader.long(), committedAt: formatTime(reader.long()), xid: reader.word() };
    case 'C':
      reader.skip(9);
      return { kind: 'commit', endLsn: reader.long() };
    case 'R':
      return readRelation(reader);
    case 'I':
    case 'U':
    case 'D': {
      const [relation, mark, first] = [reader.word(), reader.letter(), reader.tuple()];
      if (mark === 'N') return { kind: 'change', relation, row: first };
      const change = { kind: 'change', relation, old: first, isOldWhole: mark === 'O' } as const;
      if (type === 'D') return change;
      reader.skip(1);
      return { ...change, row: reader.tuple() };
    }
    case 'T': {
      const length = reader.word();
      reader.skip(1);
      return { kind: 'truncate', relations: Array.from({ length }, reader.word) };
    }
    default:
      return { kind: 'other' };
  }
}

/** Whether a snapshot, written `xmin:xmax:running,…`, sees a committed transaction. The log has only 32 bits of its id. */
export function visibilityIn(snapshot: string): (xid: number) => boolean {
  const low = (text: string): number => Number(BigInt.asUintN(32, BigInt(text)));
  const [, next = '', running = ''] = snapshot.split(':');
  const [firstUnseen, open] = [low(next), new Set(running.split(',').filter(Boolean).map(low))];
  return (xid) => ((xid - firstUnseen) | 0) < 0 && !open.has(xid);
}

// Reads JSON records, whose keys mostly come in the same order.
import { type CellFormat, type CellPlan, type Layout, plainFormat, type ValueTest } from '../../plan/prefilter-plan.ts';
import type { Batch, BatchColumn } from '../batch.ts';
import { Code, codeMaker, fewColumns } from '../code.ts';
import { placeKeys } from '../task.ts';
import { type Block, byteSet, type RowReader } from './block.ts';
import { type CellReader, cellReader, type Syntax, type UsualSyntax, usualCellCode } from './cells.ts';
import {
  closeBrace,
  closeBracket,
  comma,
  openBrace,
  openBracket,
  quote,
  skipSet,
  stringEnd,
  stringStops,
  valueEnd,
  valueStart,
} from './json-syntax.ts';

const whitespace = byteSet(' \t\r\n');
const valueEnds = byteSet(' \t\r\n,}]');
const nullWord = Buffer.from('null').readInt32LE();
/** So many bytes of whole records must follow a place for it to be taken for a record's start. */
const bytesToGuess = 8192;

interface Member {
  name: string;
  /** Unset for one that is only stepped over. */
  test?: ValueTest | undefined;
  format?: CellFormat;
  /** Unset for a nested one, whose fault is its whole column's. */
  column?: BatchColumn | undefined;
}

/** Compiles the readers of one block's values. */
class JsonReaders {
  /** For each kind of object, and each of its members, where the last object to have it starts. */
  readonly owners: Int32Array[] = [];
  readonly #block: Block;
  readonly #batch: Batch;
  readonly #spaces: Uint8Array;
  readonly #newCode: () => Code;

  constructor(block: Block, batch: Batch, spaces: Uint8Array) {
    [this.#block, this.#batch, this.#spaces, this.#newCode] = [block, batch, spaces, codeMaker()];
  }

  readonly skip: CellReader = (at) => valueEnd(this.#block.bytes, at, this.#spaces);

  readonly #unescape = (start: number, end: number): number => {
    const { bytes, spare } = this.#block;
    return spare + bytes.write(JSON.parse(bytes.toString('utf8', start - 1, end + 1)), spare);
  };

  #spaceCode(code: Code): string {
    return `while (${code.name(this.#spaces)}[b[p]] === 1) p++;`;
  }

  #nestedCode(code: Code, { kind, properties, items }: ValueTest): string | undefined {
    const call = (reader: CellReader): string => `p = ${code.name(reader)}(p, n); if (p < 0) return -1;`;
    if (kind === 'any') return call(this.skip);
    if (kind === 'object')
      return `if (c !== ${openBrace}) return -1; ${call(this.object([...properties].map(([name, test]) => ({ name, test }))))}`;
    if (kind !== 'array') return undefined;
    const space = this.#spaceCode(code);
    return `if (c !== ${openBracket}) return -1; p++; ${space}
      if (b[p] !== ${closeBracket}) for (;;) { ${call(this.#value({ name: '', test: items }))} v++; ${space} if (b[p] !== ${comma}) break; p++; ${space} }
      if (b[p++] !== ${closeBracket}) return -1;`;
  }

  #value({ test, format = plainFormat, column }: Member): CellReader {
    if (!test) return this.skip;
    const code = this.#newCode();
    const isQuoted = ['date', 'timestamp', 'time'].includes(test.kind);
    const atQuote = `if (b[p++] !== ${quote}) return -1;`;
    const syntax: Syntax = {
      findNull: `if (c === 110 && view.getInt32(p, true) === ${nullWord}) e = p + 4;`,
      open: isQuoted ? atQuote : 'const isMarkFree = true;',
      close: isQuoted ? atQuote : `if (${code.name(valueEnds)}[b[p]] === 0) return -1;`,
      findText: `${atQuote} s = p; while (${code.name(stringStops)}[b[p]] === 0) p++;
        if (b[p] === ${quote}) p++; else { isEscaped = true; p = ${code.name(stringEnd)}(b, p); if (p < 0) return -1; }
        e = p - 1;`,
      unescape: this.#unescape,
      other: this.#nestedCode(code, test),
    };
    return cellReader({ code, block: this.#block, syntax, isJson: true, test, format, column });
  }

  #usualCode(code: Code, { test, format = plainFormat, column }: Member): string | undefined {
    const atQuote = `if (b[p++] !== ${quote}) break;`;
    const isQuoted = ['text', 'date', 'timestamp', 'time'].includes(test?.kind ?? '');
    const close = isQuoted ? atQuote : `if (${code.name(valueEnds)}[b[p]] === 0) break;`;
    const syntax: UsualSyntax = {
      isNull: [`view.getInt32(p, true) === ${nullWord}`, 4],
      open: isQuoted ? atQuote : '',
      close,
      stops: stringStops,
    };
    return test && usualCellCode({ code, block: this.#block, isJson: true, test, format, column }, syntax, 'break');
  }

  /** Reads the object whose opening brace is at a place. One that repeats a member's key is refused. */
  object(members: Member[]): CellReader {
    const { bytes } = this.#block;
    const readers = members.map((member) => this.#value(member));
    const keys = members.map(({ name }) => Buffer.from(`${JSON.stringify(name)}:`));
    const indexes = new Map(members.map(({ name }, index) => [name, index]));
    const owners = new Int32Array(members.length).fill(-1);
    this.owners.push(owners);
    /** One number: the member that `readCarefully` found, or -1. */
    const latest = new Int32Array(1);

    /** One member, with any key and any spaces, and a doubt if it may not pass. */
    const readCarefully = (start: number, row: number, owner: number, expected: number): number => {
      const keyEnd = bytes[start] === quote ? stringEnd(bytes, start + 1) : ~start;
      const at = valueStart(bytes, keyEnd, this.#spaces);
      if (at < 0) return at;
      const key = keys[expected];
      let same = 0;
      while (key && start + same < keyEnd && bytes[start + same] === key[same]) same++;
      const written = start + same === keyEnd ? undefined : bytes.toString('utf8', start + 1, keyEnd - 1);
      const index =
        written === undefined
          ? expected
          : (indexes.get(written.includes('\\') ? JSON.parse(`"${written}"`) : written) ?? -1);
      latest[0] = index;
      if (index < 0) return this.skip(at, row);
      if (owners[index] === owner) return ~start;
      owners[index] = owner;
      const passed = (readers[index] as CellReader)(at, row);
      const { column } = members[index] as Member;
      if (passed >= 0 || !column) return passed;
      const end = this.skip(at, row);
      if (end >= 0) this.#batch.candidates.doubt(row, column.subject, at, end);
      return end;
    };
    /** False when a nested object may not lack one of them. */
    const takeAbsent = (owner: number, row: number): boolean => {
      for (let index = 0; index < members.length; index++) {
        const { column, test } = members[index] as Member;
        if (owners[index] === owner) continue;
        if (column) this.#batch.setNull(column, row);
        else if (test?.nulls === 'doubt') return false;
      }
      return true;
    };

    const code = new Code();
    const [seen, space] = [code.name(owners), this.#spaceCode(code)];
    const onward = `${space} if (b[p] !== ${comma}) break members; p = (p + 1) | 0; ${space} start = p;`;
    const cases = keys.slice(0, fewColumns).map((key, index) => {
      const places = [...new Set(Array.from(key, (_, at) => Math.min(at & ~3, key.length - 4)))];
      const differs =
        key.length < 4
          ? 'true'
          : places.map((at) => `view.getInt32(p + ${at}, true) !== ${key.readInt32LE(at)}`).join(' || ');
      const read =
        this.#usualCode(code, members[index] as Member) ?? `p = ${code.name(readers[index])}(p, n); if (p < 0) break;`;
      return `case ${index}: if (${differs} || ${seen}[${index}] === owner) break;
        p = (p + ${key.length}) | 0; ${space} ${read}
        ${seen}[${index}] = owner; found++; next = ${index + 1}; ${onward}`;
    });
    return code.build(
      'p, n',
      `const b = ${code.name(bytes)}, view = ${code.name(this.#block.view)}, owner = p;
      let next = 0, found = 0;
      p++; ${space}
      let start = p;
      if (b[p] !== ${closeBrace}) members: for (;;) {
        switch (next) { ${cases.join('\n')} }
        p = ${code.name(readCarefully)}(start, n, owner, next); if (p < 0) return p;
        const member = ${code.name(latest)}[0]; if (member >= 0) { found++; next = member + 1; }
        ${onward}
      }
      if (b[p] !== ${closeBrace} || (found < ${members.length} && !${code.name(takeAbsent)}(owner, n))) return ~p;
      return p + 1;`,
    );
  }
}

export function jsonRows(
  { records }: Extract<Layout, { format: 'json' }>,
  cells: CellPlan[],
  block: Block,
  batch: Batch,
): RowReader {
  const { bytes } = block;
  const spaces = records === 'lines' ? byteSet(' \t\r') : whitespace;
  const readers = new JsonReaders(block, batch, spaces);
  const readRecord = readers.object(
    cells.map(({ name, subject, format }) => {
      const column = subject === undefined ? undefined : batch.column(subject);
      return { name, format, column, test: column?.test };
    }),
  );
  const skipBlank = (at: number): number => skipSet(bytes, at, whitespace);
  const afterArray = (close: number): number => {
    const at = skipBlank(close + 1);
    return bytes[close] !== closeBracket ? ~close : block.isLast && at === block.end ? at : ~at;
  };
  const endRow = (_: number, end: number): number => {
    const at = skipSet(bytes, end, spaces);
    if (records !== 'array') return records === 'sequence' || bytes[at] === 0x0a ? skipBlank(at) : ~at;
    if (bytes[at] !== comma) return afterArray(at);
    const next = skipBlank(at + 1);
    return bytes[next] === openBrace ? next : ~next;
  };
  const startsRecords = (start: number): boolean => {
    let at = start;
    while (at >= 0 && at < Math.min(start + bytesToGuess, block.end)) {
      at = bytes[at] === openBrace ? readers.skip(at, 0) : ~at;
      if (at >= 0) at = endRow(start, at);
    }
    return at >= 0 || block.isNearEnd(~at);
  };

  return {
    firstRow() {
      const at = skipBlank(0);
      if (records !== 'array') return at;
      const first = skipBlank(at + 1);
      return bytes[at] !== openBracket ? ~at : bytes[first] === openBrace ? first : afterArray(first);
    },
    guessRow() {
      for (let at = bytes.indexOf(openBrace, 1); at > 0 && at < block.end; at = bytes.indexOf(openBrace, at + 1))
        if (startsRecords(at)) return at;
      return block.isLast ? block.end : ~0;
    },
    skipBlank,
    readRow: (at, row) => (bytes[at] === openBrace ? readRecord(at, row) : ~at),
    endRow,
    refresh() {
      for (const owners of readers.owners) owners.fill(-1);
    },
    excerpt(start, end, file, position, into) {
      const isEmpty = skipBlank(start + 1) === end - 1;
      into.ascii(`{"${placeKeys[0]}":${file},"${placeKeys[1]}":${position}${isEmpty ? '' : ','}`);
      const from = into.length;
      into.copy(bytes, start + 1, end);
      if (records !== 'lines')
        for (let at = from; at < into.length; at++) if (into.bytes[at] === 0x0a) into.bytes[at] = 0x20;
      into.ascii('\n');
    },
  };
}

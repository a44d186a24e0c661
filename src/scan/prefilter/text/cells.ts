// The function that reads and tests one cell of CSV or one value of JSON.
import { type Automaton, listAutomaton } from '../../plan/automaton.ts';
import type { CellFormat, ValueTest } from '../../plan/prefilter-plan.ts';
import { type BatchColumn, keepCode, nullCode, storeCode } from '../batch.ts';
import { type Code, lengthCode, lengthMayMatter, readsText, testCode } from '../code.ts';
import type { Block } from './block.ts';
import { clockAt, dateAt, microsecondsPerDay, notRead, patternedTime, tail, timeTail } from './times.ts';

/** Gives the end of the cell at `at` in row `row` of the batch, or -1 when it may not pass. */
export type CellReader = (at: number, row: number) => number;

/** How a format sets its values apart. The code moves `p` on, and returns -1 for what it does not take. */
export interface Syntax {
  /** Sets `e` to the end of a null at `p`, or to -1. */
  findNull: string;
  /** Around a value that is no text. */
  open: string;
  close: string;
  /** Sets `s` and `e` around a text, and `isEscaped` if its bytes are not yet its content. */
  findText: string;
  /** Puts that content in the block's spare room, and gives its end. */
  unescape(start: number, end: number): number;
  /** Reads what no other code here does. */
  other?: string | undefined;
}

const fail = 'return -1';
const powersOfTen = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** The digits as one whole number, whatever mark is among them. */
function allDigits(bytes: Uint8Array, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++)
    if ((bytes[at] as number) >= 48) value = value * 10 + ((bytes[at] as number) - 48);
  return value;
}

const parseNumber = (bytes: Buffer, start: number, end: number): number =>
  Number(bytes.toString('latin1', start, end).replace(',', '.'));

function numberCode(
  code: Code,
  { kind, scale, capacity }: ValueTest,
  mark: string,
  isJson: boolean,
  isExact: string,
): string {
  const digits = 'while ((c = b[p] - 48) >>> 0 < 10) { i = (Math.imul(i, 10) + c) | 0; p++; }';
  const parsed = `${code.name(parseNumber)}(b, s, p)`;
  const unit = code.name(10 ** scale);
  const long = {
    // Its low bits tell it from the numbers that are read as the same double.
    integer: `if (places > 0 || b[s] === 48) ${fail}; more = i;`,
    decimal: `if (places > ${code.name(scale)} || v >= ${code.name(capacity * (1 - 1e-14))}) ${fail}; if (${isExact}) v = ${parsed};`,
    float: `if (${isExact}) v = ${parsed};`,
  }[kind as 'integer' | 'decimal' | 'float'];
  const exponent = `if (c === 53 || c === 21) {
      c = b[++p]; if (c === 43 || c === 45) p++;
      e = p; ${digits} if (p === e || p - e > 2) ${fail};
      v = ${parsed};
    }`;
  return `const isNegative = b[p] === 45; if (isNegative) p++;
    let i = 0, places = 0; s = p;
    ${digits}
    let count = p - s;
    if (count === 0 ${isJson ? '|| (count > 1 && b[s] === 48)' : ''}) ${fail};
    if (c === ${mark.charCodeAt(0) - 48} && isMarkFree) { e = ++p; ${digits} places = p - e; if (places === 0) ${fail}; count += places; }
    v = i;
    if (count > 9) { if (count > 22) ${fail}; v = ${code.name(allDigits)}(b, s, p); }
    if (places > 0) v /= ${code.name(powersOfTen)}[places];
    if (count > 15) { isLong = true; ${long} }
    ${kind === 'float' ? exponent : `if (v >= ${code.name(capacity)} || (places > ${code.name(scale)} && Math.round(v * ${unit}) / ${unit} !== v)) ${fail};`}
    if (isNegative) v = -v;`;
}

/** JSON has only the lower case. `v` is 1 for the first of the pair. */
function booleanCode(code: Code, pair: [string, string], isJson: boolean, fail: string): string {
  const cases = (word: string): string[] =>
    isJson ? [word] : [word, word.toUpperCase(), word.replace(/./, (first) => first.toUpperCase())];
  const { next, shift, accepts } = listAutomaton(pair.flatMap(cases)) as Automaton;
  return `v = (b[p] | 32) === ${code.name(pair[0].charCodeAt(0) | 32)} ? 1 : 0;
    for (s = 1; (c = ${code.name(next)}[(b[p] << ${shift}) + s]) !== 0; p++) s = c;
    if (${code.name(accepts)}[s] === 0) ${fail};`;
}

function timeCode(code: Code, kind: ValueTest['kind'], fail: string): string {
  const date = `s = ${code.name(dateAt)}(view, p); if (s === ${notRead}) ${fail}; p += 10; v = s * ${microsecondsPerDay};`;
  const clock = `e = ${code.name(clockAt)}(view, p); if (e === ${notRead}) ${fail}; p += b[p + 5] === 58 ? 8 : 5;`;
  const rest = `c = b[p]; if (c === 46 || c === 90 || c === 43 || c === 45) { p = ${code.name(timeTail)}(b, p, ${kind === 'timestamp'}); v += ${code.name(tail)}[0]; }`;
  if (kind === 'time') return `${clock} v = e * 1e6; ${rest}`;
  // Spreadsheets and data frames write a date as its midnight.
  return `${date} c = b[p]; if (c === 32 || c === 84) { p++; ${clock} ${kind === 'date' ? `if (e !== 0) ${fail};` : `v += e * 1e6; ${rest}`} }`;
}

export interface CellRequest {
  code: Code;
  block: Block;
  syntax: Syntax;
  isJson: boolean;
  test: ValueTest;
  format: CellFormat;
  /** Unset for a nested value. */
  column: BatchColumn | undefined;
}

function readCode({ code, block, syntax, isJson, test, format, column }: CellRequest): string {
  const { kind } = test;
  const isKept = column?.values !== undefined;
  if (syntax.other) return syntax.other;
  if (kind === 'text' || kind === 'any') {
    const needsContent = isKept || readsText(test) ? 'true' : `e - s > ${code.name(test.high)}`;
    return `${syntax.findText}
      let isAscii = ${code.name(block.isAscii)}[0] === 1;
      if (isEscaped && ${needsContent}) { e = ${code.name(syntax.unescape)}(s, e); s = ${block.spare}; isAscii = false; }
      ${lengthCode(code, test, !!column?.isOperand)}`;
  }
  if (format.dates) {
    return `${syntax.findText} v = ${code.name(patternedTime)}(${code.name(format.dates)}, b, s, e);
      if (isEscaped || v !== v ${kind === 'date' ? `|| v % ${microsecondsPerDay} !== 0` : ''}) ${fail};`;
  }
  const isNumber = kind === 'integer' || kind === 'decimal' || kind === 'float';
  const value = isNumber
    ? numberCode(
        code,
        test,
        format.decimalMark,
        isJson,
        column && isKept ? `${code.name(column.isWanted)}[0] === 1` : 'false',
      )
    : kind === 'boolean'
      ? booleanCode(code, format.booleans, isJson, fail)
      : timeCode(code, kind, fail);
  return `${syntax.open} ${value} ${syntax.close}`;
}

export function cellReader(request: CellRequest): CellReader {
  const { code, block, syntax, test, column } = request;
  const body = `const b = ${code.name(block.bytes)}, view = ${code.name(block.view)};
    let v = 0, s = 0, e = -1, c = b[p], more = 0, isLong = false, isEscaped = false;
    ${syntax.findNull}
    if (e >= 0) { ${column ? nullCode(code, column, fail) : test.nulls === 'doubt' ? `${fail};` : ''} return e; }
    ${column ? storeCode(code, column, 'Infinity') : ''}
    ${readCode(request)}
    ${column ? keepCode(code, column, test.kind === 'text' ? 'bytes' : 'number') : ''}
    ${testCode(code, test, fail)}
    return p;`;
  return code.build('p, n', body);
}

/** Up to nine digits, which need no more than 32 bits. */
function shortNumberCode(
  code: Code,
  { kind, scale, capacity, low }: ValueTest,
  mark: string,
  isJson: boolean,
  fail: string,
): string {
  const digits = 'while ((c = (b[p] - 48) | 0) >>> 0 < 10) { i = (Math.imul(i, 10) + c) | 0; p = (p + 1) | 0; }';
  const sign =
    low >= 0
      ? ['', '']
      : ['const minus = +(b[p] === 45); p = (p + minus) | 0;', 'i = ((i ^ (0 - minus)) + minus) | 0;'];
  const whole = `${sign[0]} let i = 0; s = p; ${digits} ${isJson ? `if ((b[s] === 48) & (((p - s) | 0) > 1)) ${fail};` : ''}`;
  if (kind === 'integer') return `${whole} if ((p - s - 1) >>> 0 > 8) ${fail}; ${sign[1]} v = i;`;
  return `${whole} if (p === s) ${fail};
    const hasMark = +(c === ${mark.charCodeAt(0) - 48}); e = p = (p + hasMark) | 0; ${digits}
    const places = (p - e) | 0;
    if (places < hasMark || places > ${kind === 'decimal' ? code.name(scale) : 9} || p - s - hasMark > 9) ${fail};
    ${sign[1]} v = i / ${code.name(powersOfTen)}[places];
    ${kind === 'decimal' ? `if (Math.abs(v) >= ${code.name(capacity)}) ${fail};` : ''}`;
}

/** How a format writes the usual value, with no quotes that it may leave out and no escapes. */
export interface UsualSyntax {
  /** A condition, and the length of that null. */
  isNull: [test: string, length: number];
  open: string;
  close: string;
  /** The bytes that end a text. */
  stops: Uint8Array;
}

/**
 * Reads and tests the usual value at `p` as part of a row's function, which is several times as fast as a call for each
 * cell. It does `fail` for any other, and the cell's own reader must then take it. Unset where no value is so simple.
 */
export function usualCellCode(
  { code, block, isJson, test, format, column }: Omit<CellRequest, 'syntax'>,
  syntax: UsualSyntax,
  fail: string,
): string | undefined {
  const { kind } = test;
  if (format.dates || kind === 'object' || kind === 'array' || kind === 'any') return undefined;
  const text = `s = p; while (${code.name(syntax.stops)}[b[p]] === 0) p = (p + 1) | 0; e = p; v = (e - s) | 0;
    if ((${code.name(block.isAscii)}[0] === 0) & ${lengthMayMatter(code, test, !!column?.isOperand)}) ${fail};`;
  const value = (): string => {
    if (kind === 'integer' || kind === 'decimal' || kind === 'float')
      return shortNumberCode(code, test, format.decimalMark, isJson, fail);
    return kind === 'text'
      ? text
      : kind === 'boolean'
        ? booleanCode(code, format.booleans, isJson, fail)
        : timeCode(code, kind, fail);
  };
  const read = `let v = 0, s = 0, e = 0, c = 0; const more = 0, isLong = false;
    ${syntax.open} ${value()} ${syntax.close}
    ${column ? keepCode(code, column, kind === 'text' ? 'bytes' : kind === 'integer' ? 'smallInteger' : 'number') : ''}
    ${testCode(code, test, fail)}`;
  const [isNull, length] = syntax.isNull;
  if (test.nulls === 'doubt') return `{ ${kind === 'text' && !isJson ? `if (${isNull}) ${fail};` : ''} ${read} }`;
  return `if (${isNull}) { ${length ? `p += ${length};` : ''} ${column ? nullCode(code, column, fail) : ''} } else { ${read} }`;
}

// The function that reads and tests a run of one Parquet column's values.
import type { FooterColumn } from '../../../formats/parquet/footer.ts';
import type { ValueTest } from '../../plan/prefilter-plan.ts';
import { type BatchColumn, keepCode, nullCode, storeCode } from '../batch.ts';
import { type Code, lengthCode, testCode } from '../code.ts';
import { microsecondsPerDay } from '../text/times.ts';
import type { Values } from './pages.ts';

/** Tests the batch's rows from `row` on, whose first is the page's row `first`. Gives the first that may not pass, or `count`. Values that start at `passedOver` are not tested. */
export type ColumnReader = (values: Values, first: number, row: number, count: number, passedOver: number) => number;

const fail = 'return n';
/** Past this lie DuckDB's infinities. */
const farthestTime = 2.6e17;

/** Two's complement, with the high byte first. */
function bigEndian(view: DataView, start: number, end: number): number {
  let value = view.getInt8(start);
  for (let at = start + 1; at < end; at++) value = value * 256 + view.getUint8(at);
  return value;
}

/** In microseconds, with a half for any part of one. Infinite where a double cannot hold that. */
function fromNanoseconds(high: number, low: number): number {
  const rest = (high % 125) * 2 ** 32 + low;
  const whole = Math.floor(rest / 1000);
  const value = ((high - (high % 125)) / 125) * 2 ** 29 + whole;
  return whole * 1000 === rest ? value : Math.abs(value) < 4e15 ? value + 0.5 : Number.POSITIVE_INFINITY;
}

/** Sets `v` to the value from `s` to `e`. Unset for a pair of types that is not known here. */
export function valueCode(code: Code, { physical, ticksPerSecond }: FooterColumn, test: ValueTest): string | undefined {
  const { isUnsigned } = test;
  const [low, high] = ['view.getUint32(s, true)', `view.get${isUnsigned ? 'Uint' : 'Int'}32(s + 4, true)`];
  const whole =
    physical === 'INT32'
      ? isUnsigned
        ? low
        : 'view.getInt32(s, true)'
      : physical === 'INT64'
        ? `(${high} * 4294967296 + ${low})`
        : undefined;
  const time = (value: string): string => `v = ${value}; if (Math.abs(v) > ${farthestTime}) ${fail};`;
  switch (test.kind) {
    case 'any':
      return '';
    case 'text':
      return physical === 'BYTE_ARRAY' ? '' : undefined;
    case 'boolean':
      return physical === 'BOOLEAN' ? 'v = b[s];' : undefined;
    case 'float':
      return physical === 'FLOAT' || physical === 'DOUBLE'
        ? `v = view.getFloat${physical === 'FLOAT' ? 32 : 64}(s, true); if (v - v !== 0) ${fail};`
        : undefined;
    case 'integer':
      return (
        whole &&
        `v = ${whole}; ${Number.isFinite(test.capacity) ? `if (v >= ${code.name(test.capacity)} || v < -${code.name(test.capacity)}) ${fail};` : ''}`
      );
    case 'decimal': {
      const digits = physical === 'FIXED' ? `${code.name(bigEndian)}(view, s, e)` : whole;
      return digits && `v = ${digits}; isLong = Math.abs(v) >= 1e15; v /= ${code.name(Number(`1e${test.scale}`))};`;
    }
    case 'date':
      return physical === 'INT32' ? time(`${whole} * ${microsecondsPerDay}`) : undefined;
    case 'timestamp':
      // Nanoseconds of the day, and then its Julian number.
      if (physical === 'INT96')
        return time(
          `${code.name(fromNanoseconds)}(${high}, ${low}); if (v < 0 || v >= ${microsecondsPerDay} || v % 1 !== 0) ${fail}; v += (view.getInt32(s + 8, true) - 2440588) * ${microsecondsPerDay}`,
        );
      if (physical !== 'INT64' || !ticksPerSecond) return undefined;
      return time(
        ticksPerSecond === 1e9
          ? `${code.name(fromNanoseconds)}(${high}, ${low})`
          : `${whole} * ${1e6 / ticksPerSecond}`,
      );
    default:
      return undefined;
  }
}

/** Whether every stored value is one of its kind, as NaN and infinite times are not. */
export const isAlwaysRead = ({ kind, capacity }: ValueTest): boolean =>
  ['any', 'text', 'boolean', 'integer', 'decimal'].includes(kind) && !Number.isFinite(capacity);

export function columnReader(code: Code, stored: FooterColumn, column: BatchColumn): ColumnReader {
  const { test } = column;
  const { kind } = test;
  const body = `const { bytes: b, view, starts, isAscii } = values, more = 0;
    for (; n < count; n++) {
      const s = starts[(first + n) | 0];
      if (s === passedOver) continue;
      if (s < 0) { ${nullCode(code, column, fail)} continue; }
      const e = (s + ${stored.width || 'view.getInt32(s - 4, true)'}) | 0;
      let v = 0, isLong = false;
      ${storeCode(code, column, 'Infinity')}
      ${kind === 'text' ? lengthCode(code, test, column.isOperand) : valueCode(code, stored, test)}
      ${keepCode(code, column, kind === 'float' || stored.physical === 'INT96' || stored.physical === 'INT32' ? 'number' : 'bytes')}
      ${testCode(code, test, fail)}
    }
    return count;`;
  return code.build('values, first, n, count, passedOver', body);
}

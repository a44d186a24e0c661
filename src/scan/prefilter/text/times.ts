// Reads the usual ways of writing dates and times. Whatever is not read here is for SQL to judge.
import type { CellFormat } from '../../plan/prefilter-plan.ts';

/** In place of a date or a time. */
export const notRead = -1e9;
export const microsecondsPerDay = 864e8;

const daysBeforeMonth = Int32Array.of(0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365);
const monthNames = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

/** Since 1970. */
function daysOf(year: number, month: number, day: number): number {
  if (year < 1 || month < 1 || month > 12 || day < 1) return notRead;
  const before = daysBeforeMonth[month] as number;
  // Counted from March, a year has its leap day last.
  const years = month > 2 ? year : year - 1;
  const centuries = (years / 100) | 0;
  if (day > (daysBeforeMonth[month + 1] as number) - before) {
    if (month !== 2 || day !== 29 || year % 4 !== 0 || (year % 100 === 0 && year % 400 !== 0)) return notRead;
  }
  return 365 * year + (years >> 2) - centuries + (centuries >> 2) + before + day - 719_528;
}

/** Whether each byte is below ten. */
const areDigits = (word: number): boolean => ((word | (word + 0x06060606)) & 0xf0f0f0f0) === 0;
const pairAt = (word: number, shift: number): number => ((word >> (shift + 8)) & 15) * 10 + ((word >> shift) & 15);

/** The days of the ten bytes `2026-01-31`. */
export function dateAt(view: DataView, at: number): number {
  const year = view.getInt32(at) ^ 0x30303030;
  const month = view.getInt32(at + 4) ^ 0x2d30302d;
  const day = view.getUint16(at + 8) ^ 0x3030;
  if (!areDigits(year) || (month & 0xff0000ff) !== 0 || !areDigits((month << 8) | day)) return notRead;
  return daysOf(pairAt(year, 16) * 100 + pairAt(year, 0), pairAt(month, 8), pairAt(day, 0));
}

/** The seconds of the five bytes `09:30`, and of `:15` if that follows. */
export function clockAt(view: DataView, at: number): number {
  const clock = ((view.getUint16(at) << 16) | view.getUint16(at + 3)) ^ 0x30303030;
  const second = view.getUint8(at + 5) === 0x3a ? view.getUint16(at + 6) ^ 0x3030 : 0;
  if (!areDigits(clock) || !areDigits(second) || view.getUint8(at + 2) !== 0x3a) return notRead;
  const hour = pairAt(clock, 16);
  return hour > 23 || (clock & 0xf00) > 0x500 || second > 0x5ff
    ? notRead
    : hour * 3600 + pairAt(clock, 0) * 60 + pairAt(second, 0);
}

/** One number: the microseconds that `timeTail` found, less the offset. */
export const tail = new Float64Array(1);

/** Reads a fraction, and then an offset if `mayBeZoned`. Gives their end. */
export function timeTail(bytes: Uint8Array, start: number, mayBeZoned: boolean): number {
  const digit = (at: number): number =>
    ((bytes[at] as number) - 48) >>> 0 < 10 ? (bytes[at] as number) - 48 : notRead;
  let at = start;
  let microseconds = 0;
  if (bytes[at] === 0x2e && bytes[at - 6] === 0x3a && digit(at + 1) >= 0) {
    at++;
    for (let weight = 1e5; digit(at) >= 0 && (weight >= 1 || (digit(at) === 0 && at < start + 10)); weight /= 10)
      microseconds += digit(at++) * weight;
  }
  // DuckDB takes an offset only after seconds.
  const sign = mayBeZoned && bytes[start - 6] === 0x3a ? bytes[at] : 0;
  if (sign === 0x5a) at++;
  else if (sign === 0x2b || sign === 0x2d) {
    const minutesAt = at + (bytes[at + 3] === 0x3a ? 4 : 3);
    const hours = digit(at + 1) * 10 + digit(at + 2);
    const minutes = digit(minutesAt) * 10 + digit(minutesAt + 1);
    if (hours >= 0 && hours <= 14 && minutes < 60) {
      microseconds += (sign - 0x2c) * (hours * 60 + Math.max(minutes, 0)) * 6e7;
      at = minutes >= 0 ? minutesAt + 2 : at + 3;
    }
  }
  tail[0] = microseconds;
  return at;
}

/** The directives that are numbers, in the order of `fields`. */
const numbered = 'YmdHMSIf';
const fields = new Int32Array(numbered.length);

function strptime(bytes: Buffer, start: number, end: number, format: string): number {
  fields.fill(0);
  let at = start;
  let halfDay = -1;
  for (let index = 0; index < format.length; index++) {
    if (format[index] !== '%') {
      if (bytes[at++] !== format.charCodeAt(index)) return Number.NaN;
      continue;
    }
    const letter = format[++index] as string;
    const field = numbered.indexOf(letter);
    if (field >= 0) {
      const first = at;
      let value = 0;
      for (
        const last = Math.min(end, at + (letter === 'Y' ? 4 : letter === 'f' ? 6 : 2));
        at < last && ((bytes[at] as number) - 48) >>> 0 < 10;
        at++
      )
        value = value * 10 + (bytes[at] as number) - 48;
      if (at === first) return Number.NaN;
      fields[field] = letter === 'f' ? value * 10 ** (6 - at + first) : value;
    } else if (letter === 'b') {
      fields[1] = monthNames.indexOf(bytes.toString('latin1', at, at + 3).toLowerCase()) + 1;
      at += 3;
    } else if (letter === 'p') {
      halfDay = ((bytes[at] as number) | 32) === 0x70 ? 12 : 0;
      at += 2;
    } else return Number.NaN;
  }
  const field = (index: number): number => fields[index] as number;
  const days = daysOf(field(0), field(1), field(2));
  const hour =
    halfDay < 0
      ? format.includes('%I')
        ? 24
        : field(3)
      : field(6) < 1 || field(6) > 12
        ? 24
        : (field(6) % 12) + halfDay;
  if (at !== end || days === notRead || hour > 23 || field(4) > 59 || field(5) > 59) return Number.NaN;
  return (days * 86_400 + hour * 3600 + field(4) * 60 + field(5)) * 1e6 + field(7);
}

/** Microseconds since 1970, by the first pattern whose shape the text has. NaN when it is not read. */
export function patternedTime(
  patterns: NonNullable<CellFormat['dates']>,
  bytes: Buffer,
  start: number,
  end: number,
): number {
  for (const { shape, strptime: format } of patterns) {
    let state = 1;
    for (let at = start; at < end && state !== 0; at++)
      state = shape.next[((bytes[at] as number) << shape.shift) + state] as number;
    if (shape.accepts[state] === 1) return strptime(bytes, start, end, format);
  }
  return Number.NaN;
}

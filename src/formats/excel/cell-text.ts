// A spreadsheet cell's value as text.

import { clockText, dayText, secondsPerDay } from '../iso-time.ts';

/** What a cell's number format says that its number means. A number is the width to pad to with zeros. */
export type NumberMeaning = 'plain' | 'date' | 'time' | 'duration' | number;

const within = (id: number, ...ranges: [number, number][]): boolean =>
  ranges.some(([low, high]) => id >= low && id <= high);

/** `code` is the format's text, which a workbook gives only for formats that are not built in. */
export function meaningOf(id: number, code: string | undefined): NumberMeaning {
  if (code === undefined) {
    if (id === 46) return 'duration';
    if (within(id, [18, 21], [32, 33], [45, 47])) return 'time';
    return within(id, [14, 22], [27, 36], [50, 58], [71, 81]) ? 'date' : 'plain';
  }
  if (/^00+$/.test(code)) return code.length;
  const tokens = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general/gi, '');
  if (/\[[hms]+\]/i.test(tokens)) return 'duration';
  if (/[dy]/i.test(tokens)) return 'date';
  if (/[hs]/i.test(tokens)) return 'time';
  return /m/i.test(tokens) ? 'date' : 'plain';
}

const dayMs = secondsPerDay * 1000;
const lastSerial = 2_958_466;
const [serialOf1970, serialOf1904] = [25_569, 1462];

const timeText = (ms: number): string => clockText(Math.floor(ms / 1000), ms % 1000, 3);

function serialText(serial: number, meaning: NumberMeaning, countsFrom1904: boolean): string {
  // Excel keeps times to the millisecond. Anything finer is the noise of storing them as fractions of a day.
  const ms = Math.round(serial * dayMs);
  if (meaning === 'duration' || (meaning === 'time' && ms < dayMs)) return timeText(ms);
  // The 1900 system counts a 29 February 1900 that never was.
  const shift = countsFrom1904 ? serialOf1904 : Number(serial < 60);
  const day = dayText(Math.floor(ms / dayMs) + shift - serialOf1970);
  return ms % dayMs === 0 ? day : `${day}T${timeText(ms % dayMs)}`;
}

/** A stored number as text: dates in ISO form, and others with the fewest digits that give the same number. */
export function numberText(stored: string, meaning: NumberMeaning, countsFrom1904: boolean): string {
  const isWhole = /^-?\d+$/.test(stored);
  if (meaning === 'plain' && isWhole) return stored;
  const value = Number(stored);
  if (!Number.isFinite(value)) return stored;
  if (typeof meaning === 'number' && isWhole && value >= 0) return stored.padStart(meaning, '0');
  const isTime = typeof meaning === 'string' && meaning !== 'plain' && value >= 0 && value < lastSerial;
  return isTime ? serialText(value, meaning, countsFrom1904) : String(value);
}

/** Excel writes characters that XML cannot hold as `_x000D_`. */
export function unescapeText(text: string): string {
  return text.includes('_x')
    ? text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    : text;
}

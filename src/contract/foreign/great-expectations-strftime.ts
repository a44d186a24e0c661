// A pattern for the text that Python's `strptime` accepts under a format.

import { Untranslatable } from './translation.ts';

const year = '(?:[1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])';
const leapYear = '(?:\\d\\d(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)';
const dayUpTo = (last: string): string => `(?:[0 ]?[1-9]|1\\d|${last})`;
const sixty = '[0-5]?\\d';

type Fields = Record<string, string>;

const anyTime: Fields = {
  '%Y': year,
  '%m': '(?:0?[1-9]|1[0-2])',
  '%d': dayUpTo('2[0-8]'),
  '%H': '(?:[01]?\\d|2[0-3])',
  '%M': sixty,
  '%S': sixty,
  '%f': '\\d{1,6}',
};

/** The days past the 28th, with the months that have them. */
const lateDays: Fields[] = [
  { '%m': '(?:0?[13-9]|1[0-2])', '%d': '(?:29|30)' },
  { '%m': '(?:0?[13578]|1[02])', '%d': '31' },
];
const leapDay: Fields = { '%Y': leapYear, '%m': '0?2', '%d': '29' };

/** `strptime` ignores letter case, and takes any white space for any other. */
function literalPattern(text: string): string {
  if (/^\s/.test(text)) return '\\s+';
  if (/[a-z]/i.test(text)) return `[${text.toUpperCase()}${text.toLowerCase()}]`;
  return text.replace(/[\\^$.*+?()[\]{}|]/, '\\$&');
}

export function strptimePattern(format: unknown): string {
  const parts: string[] = typeof format === 'string' ? (format.match(/%.?|\s+|./g) ?? []) : [];
  const fields = parts.filter((part) => part.startsWith('%'));
  // Where digits touch, `strptime` keeps its first way of dividing them, and a pattern tries every way.
  if (fields.length === 0 || fields.some((field) => !(field in anyTime)) || /(%.|\d)%|%.\d/.test(String(format)))
    throw new Untranslatable('only %Y, %m, %d, %H, %M, %S and %f, with separators between them, have an equivalent');
  const days = fields.includes('%d') ? [...lateDays, ...(fields.includes('%Y') ? [leapDay] : [])] : [];
  return [{} as Fields, ...days]
    .map((own) => parts.map((part) => own[part] ?? anyTime[part] ?? literalPattern(part)).join(''))
    .join('|');
}

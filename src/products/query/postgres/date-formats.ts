// `to_char`, `to_date` and `to_timestamp` with a format, as DuckDB's `strftime` and `strptime`.
import { TrothError } from '../../../support/errors.ts';
import { quoteText } from '../../../support/sql-text.ts';

const specifiers: Record<string, string> = {
  IYYY: '%G',
  YYYY: '%Y',
  YY: '%y',
  FMMonth: '%B',
  Mon: '%b',
  MM: '%m',
  IW: '%V',
  DDD: '%j',
  DD: '%d',
  FMDay: '%A',
  Dy: '%a',
  HH24: '%H',
  HH12: '%I',
  HH: '%I',
  MI: '%M',
  SS: '%S',
  MS: '%g',
  US: '%f',
  AM: '%p',
  PM: '%p',
};

// Patterns for numbers are the same in either case.
for (const [pattern, specifier] of Object.entries(specifiers)) {
  if (/^[A-Z\d]+$/.test(pattern) && specifier !== '%p') specifiers[pattern.toLowerCase()] = specifier;
}

const longestFirst = Object.keys(specifiers).sort((a, b) => b.length - a.length);
const piece = new RegExp(`"[^"]*"|${longestFirst.join('|')}|[A-SU-Za-z\\d]+|%`, 'g');

function formatOf(written: string): string {
  const format = written.replace(piece, (part) => {
    if (part === '%' || part.startsWith('"')) return part.replaceAll('"', '').replaceAll('%', '%%');
    if (Object.hasOwn(specifiers, part)) return String(specifiers[part]);
    throw new TrothError('query-failed', `"${part}" in the format '${written}' is not supported`, {
      hint: 'Use strftime, strptime or format.',
    });
  });
  return quoteText(format);
}

export const formatCalls: ReadonlyMap<string, (value: string, format: string) => string> = new Map([
  ['to_char', (value, format) => `strftime(${value}, ${formatOf(format)})`],
  ['to_date', (value, format) => `CAST(strptime(${value}, ${formatOf(format)}) AS DATE)`],
  ['to_timestamp', (value, format) => `CAST(strptime(${value}, ${formatOf(format)}) AS TIMESTAMPTZ)`],
]);

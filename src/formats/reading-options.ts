// What a server declares about its text files.

import { type DatePattern, isIsoFormatName, parseDatePattern } from '../contract/date-pattern.ts';
import { TrothError } from '../support/errors.ts';

/** What a server declares about its text files. Each is enforced; whatever is unset is worked out from the file. */
export interface ReadingOptions {
  delimiter?: string | undefined;
  /** From `quote`: false for `none`. */
  hasQuotes?: boolean | undefined;
  /** Unset for UTF-8. */
  encoding?: string | undefined;
  nullValues: string[];
  /** `iso` is declared ISO 8601. */
  dateFormat?: DatePattern | 'iso' | undefined;
  timestampFormat?: DatePattern | 'iso' | undefined;
  decimalSeparator?: '.' | ',' | undefined;
  /** Lines above the header. */
  skipRows?: number | undefined;
  /** The keys, joined by dots, under which a JSON document has its rows. */
  recordsPath?: string | undefined;
}

const namedDelimiters: Record<string, string | undefined> = {
  '\\t': '\t',
  tab: '\t',
  comma: ',',
  semicolon: ';',
  pipe: '|',
  // These two describe JSON, whose layout is plain from the file.
  new_line: undefined,
  array: undefined,
};

export function readingOptions(options: Record<string, unknown>): ReadingOptions {
  const text = (key: string): string | undefined => (options[key] == null ? undefined : String(options[key]));
  const refuse = (key: string, expected: string): never => {
    throw new TrothError('server-invalid', `The server's "${key}" must be ${expected}, not "${text(key)}"`);
  };
  const pattern = (key: string): DatePattern | 'iso' | undefined => {
    const format = text(key);
    return format === undefined ? undefined : isIsoFormatName(format) ? 'iso' : parseDatePattern(format);
  };
  const [written, encoding, separator, skip] = ['delimiter', 'encoding', 'decimalSeparator', 'skipRows'].map(text);
  const delimiter =
    written !== undefined && Object.hasOwn(namedDelimiters, written) ? namedDelimiters[written] : written;
  if (delimiter !== undefined && !/^[^"\r\n]{1,4}$/.test(delimiter)) refuse('delimiter', 'one to four characters');
  if (skip !== undefined && !/^\d+$/.test(skip)) refuse('skipRows', 'a whole number');
  const quote = text('quote')?.toLowerCase();
  if (quote !== undefined && !['"', 'none', ''].includes(quote)) refuse('quote', 'a double quote or none');
  return {
    delimiter,
    hasQuotes: quote === undefined ? undefined : quote === '"',
    encoding: /^utf[-_]?8(-sig)?$/i.test(encoding ?? 'utf8') ? undefined : encoding?.replace(/^latin[-_]/i, 'latin'),
    nullValues: [options.nullValues ?? []].flat().flatMap((marker) => (marker === null ? [] : String(marker))),
    dateFormat: pattern('dateFormat'),
    timestampFormat: pattern('timestampFormat'),
    decimalSeparator:
      separator === undefined || separator === '.' || separator === ','
        ? separator
        : refuse('decimalSeparator', '"." or ","'),
    recordsPath: text('recordsPath'),
    skipRows: skip === undefined ? undefined : Number(skip),
  };
}

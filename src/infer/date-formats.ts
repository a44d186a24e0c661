// The date formats that a column's values could have.

import { parseDatePattern } from '../contract/date-pattern.ts';
import { dateFormatOf } from '../formats/csv/date-format.ts';

export interface DateFormat {
  logicalType: 'date' | 'timestamp' | 'time';
  /** Unset for ISO 8601. */
  format?: string | undefined;
  /** The values seen so far could also have the month first. */
  isUnproved?: boolean | undefined;
}

export const dayFirstProof = '^(1[3-9]|[23][0-9])[^0-9]';

function shapeOf(format: string): RegExp {
  return new RegExp(`^(?:${parseDatePattern(format).shape})$`);
}

function fitsAll(format: string, values: string[]): boolean {
  const shape = shapeOf(format);
  return values.every((value) => shape.test(value));
}

/** Two digits where the values show a leading zero; otherwise tomorrow's may have one digit. */
function padded(format: string, values: string[]): string {
  const parts: [letters: RegExp, showsZero: RegExp][] = [
    [/\b[dM]\b/g, /^(\S*[-/.])?0\d(?![\d:])/],
    [/(?<![Hh])[Hh](?=:)/g, /[ T]0\d:/],
  ];
  return parts.reduce((best, [letters, showsZero]) => {
    const wider = best.replace(letters, '$&$&');
    return values.some((value) => showsZero.test(value)) && fitsAll(wider, values) ? wider : best;
  }, format);
}

function withTime(date: string, times: string[], values: string[]): DateFormat[] {
  const used = times.filter((time) => values.some(RegExp.prototype.test, shapeOf(date + time)));
  const clocks = used.filter(Boolean).map((time) => time.replace(/^T/, "'T'"));
  const clock = clocks.join() === ' H:mm, H:mm:ss' ? ' H:mm[:ss]' : clocks.length > 1 ? undefined : (clocks[0] ?? '');
  const format =
    date + (clock === undefined ? `[${clocks.join('][')}]` : clock && used.includes('') ? `[${clock}]` : clock);
  if (clocks.length > 4 || !fitsAll(format, values)) return [];
  return [{ logicalType: clocks.length > 0 ? 'timestamp' : 'date', format: padded(format, values) }];
}

/** The formats that these values could have, the likeliest first. `given` is the user's own. */
export function dateFormats(values: string[], given: string | undefined): DateFormat[] {
  if (given && fitsAll(given, values))
    return [{ logicalType: /[Hh]/.test(given) ? 'timestamp' : 'date', format: given }];
  const all = (shape: RegExp): boolean => values.every((value) => shape.test(value));
  if (all(/^\d\d?:\d\d(:\d\d(\.\d+)?)?$/)) return [{ logicalType: 'time' }];
  if (!all(/\d/)) return [];
  const spelling = dateFormatOf(values);
  switch (spelling.kind) {
    case 'iso':
      if (all(/^\d{4}-\d\d-\d\d$/)) return [{ logicalType: 'date' }];
      return all(/^\d{4}-\d\d-\d\d($|[Tt ]\d\d:\d\d)/) ? [{ logicalType: 'timestamp' }] : [];
    case 'known':
      return [...new Set([spelling.date, spelling.date.replace('MMM', 'MMMM')])].flatMap((date) =>
        withTime(date, spelling.times, values),
      );
    case 'dayAndMonth': {
      const inOrder = (order: string): DateFormat[] =>
        withTime(order.replaceAll('?', spelling.separator), spelling.times, values);
      if (given?.startsWith('M') || values.some((value) => /^\d\d?\D(1[3-9]|[23]\d)\D/.test(value)))
        return inOrder('M?d?yyyy');
      const isUnproved = !given?.startsWith('d') && !values.some(RegExp.prototype.test, new RegExp(dayFirstProof));
      return inOrder('d?M?yyyy').map((format) => ({ ...format, isUnproved }));
    }
    case 'shortYear':
      return [];
  }
}

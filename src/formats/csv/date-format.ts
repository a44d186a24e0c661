import { type DatePattern, parseDatePattern } from '../../contract/date-pattern.ts';
import { present } from '../../support/present.ts';

/** Works out how a column writes its dates from some of its values. One format wins; strays are then mistyped. */

export type DateFormat =
  | { kind: 'iso' }
  | { kind: 'known'; date: string; times: string[] }
  /** Day and month come first, in an order that the values must show. */
  | { kind: 'dayAndMonth'; separator: string; times: string[] }
  | { kind: 'shortYear'; example: string };

const isoSyntax = /^\d{4}-\d\d-\d\d($|[Tt ]\d\d:\d\d[\d:.]* ?([Zz]|UTC|[+-][\d:]+)?$)/;
const dateThenTime = /^(.+?)(?:(,? |T)(\d\d?:\d\d)(:\d\d)?(\.\d{1,9})?( ?[AaPp][Mm])?( ?(?:Z|[+-]\d\d(?::?\d\d)?))?)?$/;
const dayAndMonth = 'dayAndMonth';
const shortYear = 'shortYear';

function dateForm(date: string): string | undefined {
  const [, yearFirst] = /^\d{4}([/.-])\d\d?\1\d\d?$/.exec(date) ?? [];
  if (yearFirst) return `yyyy${yearFirst}M${yearFirst}d`;
  if (/^(19|20)\d\d(0\d|1[0-2])[0-3]\d$/.test(date)) return 'yyyyMMdd';
  const [, separator] = /^\d\d?([/.-])\d\d?\1\d{4}$/.exec(date) ?? [];
  // No country puts the month first between dots.
  if (separator) return separator === '.' ? 'd.M.yyyy' : `${dayAndMonth}${separator}`;
  const named = /^(\d\d?\.?[ /-][A-Za-z]{3,9}[ /-]|[A-Za-z]{3,9}[ -]\d\d?,?[ -])\d{4}$/.test(date);
  if (named)
    return date.replace(/[A-Za-z]+|\d+/g, (part) => (/\d{4}/.test(part) ? 'yyyy' : /\d/.test(part) ? 'd' : 'MMM'));
  return /^\d\d?([/.-])(\d\d?|[A-Za-z]{3})\1\d\d$/.test(date) ? shortYear : undefined;
}

export function dateFormatOf(values: string[]): DateFormat {
  const votes = new Map([['iso', 0]]);
  const times = new Set(['', ' H:mm', ' H:mm:ss']);
  const examples = new Map<string, string>();
  for (const value of values) {
    const [, date = '', gap, minutes, seconds, fraction, halfDay, offset] = dateThenTime.exec(value) ?? [];
    const form = isoSyntax.test(value) ? 'iso' : dateForm(date);
    if (form === undefined) continue;
    votes.set(form, (votes.get(form) ?? 0) + 1);
    examples.set(form, value);
    if (minutes === undefined) continue;
    const clock = `${halfDay ? 'h' : 'H'}:mm${seconds ? ':ss' : ''}${fraction?.replace(/\d/g, 'S') ?? ''}`;
    times.add(`${gap}${clock}${halfDay?.replace(/\w+/, 'a') ?? ''}${offset?.replace(/\S+/, 'X') ?? ''}`);
  }
  // Spreadsheets drop the zero of `09:05`, which leaves most values looking like ISO.
  if (votes.has('yyyy-M-d') && values.every((value) => isoSyntax.test(value) || /^\d{4}-\d\d-\d\d /.test(value)))
    votes.set('iso', 0);
  const [form] = [...votes].reduce((best, next) => (next[1] > best[1] ? next : best));
  if (form === 'iso') return { kind: 'iso' };
  if (form === shortYear) return { kind: 'shortYear', example: present(examples.get(form)) };
  if (form.startsWith(dayAndMonth)) return { kind: 'dayAndMonth', separator: form.slice(-1), times: [...times] };
  return { kind: 'known', date: form, times: [...times] };
}

/** A date may be written as its midnight, and as no other time. */
export function patternsFor(date: string, times: string[], holdsTime: boolean): DatePattern[] {
  const dates = date.includes('MMM') ? [date, date.replace('MMM', 'MMMM')] : [date];
  const endings = holdsTime ? times : ['', ' 0:00', ' 00:00', ' 0:00:00', ' 00:00:00', " 12:00:00 'AM'"];
  return dates.flatMap((start) => endings.map((ending) => parseDatePattern(start + ending)));
}

/** How many values can only be day first, and how many only month first. */
export function orderEvidence(values: string[]): [dayFirst: number, monthFirst: number] {
  const pairs = values.map((value) => (/^(\d\d?)\D(\d\d?)\D\d{4}/.exec(value) ?? []).map(Number));
  const count = (day: 1 | 2): number =>
    pairs.filter((pair) => (pair[day] ?? 0) > 12 && (pair[3 - day] ?? 13) <= 12).length;
  return [count(1), count(2)];
}

// How the values of a cursor are put in order, whatever type they come in.

import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import type { SqlSession } from '../sql-session.ts';
import { convert, fieldAs, isNumeric, isTemporal, timestampType } from '../stage/convert.ts';
import type { Field } from '../stage/staged.ts';

export interface Ordering {
  kind: 'number' | 'time' | 'text';
  /** SQL for what sorts in place of a value's text. It is null for text of another kind. */
  rank(text: string): string;
  /** The rank of a staged row. */
  ofRow: string;
}

/** A ULID, KSUID, UUID or object id. Its digits are not numbers, and it sorts as it stands. */
const opaqueId = '[0-9A-Za-z]{20,}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}';
const dayOrMonthFirst = '^(\\d{1,2}[./-]\\d{1,2}[./-]\\d{2,4}|[A-Z][a-z]{2},? )';
const looseTimeFormats = ['-', '/'].flatMap((mark) =>
  ['', ' %H:%M', ' %H:%M:%S', ' %I:%M %p', ' %I:%M:%S %p'].map((time) => quoteText(`%Y${mark}%m${mark}%d${time}`)),
);

export const asTime = (text: string): string =>
  `coalesce(${convert(text, 'VARCHAR', timestampType)},
    CASE WHEN regexp_matches(${text}, '^\\d{4}[-/]') THEN try_strptime(${text}, [${looseTimeFormats.join(', ')}])::TIMESTAMPTZ END)`;

const nanosecondsOf = (time: string): string => `(epoch_us(${time})::HUGEINT * 1000)`;

const ranks: Record<Ordering['kind'], Ordering['rank']> = {
  number: (text) => `TRY_CAST(${text} AS DECIMAL(38,12))`,
  time: (text) =>
    `(${nanosecondsOf(asTime(text))} + rpad(regexp_extract(${text}, '\\.\\d{6}(\\d{1,3})', 1), 3, '0')::INTEGER)`,
  // Each run of digits is padded, so that INV-10 follows INV-9.
  text: (text) => `CASE WHEN regexp_full_match(${text}, ${quoteText(opaqueId)}) THEN ${text}
    ELSE regexp_replace(regexp_replace(${text}, '(\\d+)', '${'0'.repeat(40)}\\1', 'g'), '0*(\\d{40})', '\\1', 'g') END`,
};

/** Numbers and times are ordered as such even when they come as text; `"10"` is after `"9"`. */
export async function orderingOf(sql: SqlSession, relation: string, field: Field): Promise<Ordering> {
  const text = fieldAs(field, 'VARCHAR');
  const by = (kind: Ordering['kind'], ofRow = ranks[kind](text)): Ordering => ({ kind, rank: ranks[kind], ofRow });
  if (field.parts.every(({ type }) => isNumeric(type))) return by('number');
  if (field.parts.every(({ type }) => type === timestampType)) {
    return by('time', nanosecondsOf(fieldAs(field, timestampType)));
  }
  if (field.parts.every(({ type }) => isTemporal(type))) return by('time');
  const [all, numbers, times, ambiguous] = await sql.count(relation, [
    'true',
    `${ranks.number(text)} IS NOT NULL`,
    `${asTime(text)} IS NOT NULL`,
    `regexp_matches(${text}, ${quoteText(dayOrMonthFirst)})`,
  ]);
  if (numbers === all) return by('number');
  if (times === all) return by('time');
  if (times === 0 && ambiguous === 0 && field.parts.length === 1) return by('text');
  throw new TrothError('cursor-invalid', `The values of the cursor "${field.path.join('.')}" cannot be put in order`, {
    hint: 'They must all be numbers, all be dates or times that start with the year, or all be other text.',
  });
}

/** SQL for whether a rank lies after `now`. A number counts as a time from a billion seconds or milliseconds on. */
export function isInFuture({ kind }: Ordering, rank: string, now: Date): string {
  const milliseconds = now.getTime();
  if (kind === 'time') return `${rank} >= ${milliseconds + 1}::HUGEINT * 1000000`;
  if (kind === 'text') return 'false';
  return `(${rank} > ${milliseconds / 1000} AND ${rank} < 1e11 OR ${rank} > ${milliseconds} AND ${rank} < 1e15)`;
}

export const isNumberText = (value: string): boolean => /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value);

/** Whether every later value is also greater as plain text, which is how a source may compare it. */
export function sortsAsText(value: string): boolean {
  if (/^\d{4}[-/]\d\d?[-/]\d/.test(value)) return /^\d{4}.\d\d.\d\d([T ]\d\d(?!.*[AP]M).*)?$/i.test(value);
  return new RegExp(`^(${opaqueId}|\\d{8}T\\d{4}.*)$`).test(value) || (/\d/.test(value) && !/(?<!\d)[1-9]/.test(value));
}

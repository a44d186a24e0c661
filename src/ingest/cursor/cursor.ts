// Where an incremental extraction starts. A cursor only narrows what is asked for: it never decides that a row is loaded.

import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type CursorConfig, lookBackPattern } from '../source-config.ts';
import type { SqlSession } from '../sql-session.ts';
import { fieldAs } from '../stage/convert.ts';
import { dropRows, type Field, hasValue, requireField, type Staged } from '../stage/staged.ts';
import { isInFuture, isNumberText, type Ordering, orderingOf, sortsAsText } from './ordering.ts';

export interface Cursor {
  field: string;
  /** The highest value so far, as the source spelt it. Unset while every value lies in the future. */
  value?: string | undefined;
  /**
   * The source's transactions that were open at the last read, oldest first. Each has the highest value from before
   * it began, above which it may yet commit rows.
   */
  open?: [id: string, floor: string | null][] | undefined;
}

/** The cursor of the staged rows. */
export interface StagedCursor extends Ordering {
  field: Field;
  /** SQL for a row's value. */
  text: string;
  /** SQL for whether a row lies before where this extraction started. */
  isBeforeStart: string;
}

const unitSeconds: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

function subtract(value: string, lookBack: CursorConfig['look_back']): string {
  if (!lookBack) return value;
  const [, count, unit = 's'] = lookBackPattern.exec(String(lookBack)) ?? [];
  const amount = Number(count ?? lookBack) * (unitSeconds[unit] ?? 1);
  if (/^-?\d+$/.test(value)) {
    const isEpochMilliseconds = count !== undefined && value.length >= 13;
    return String(BigInt(value) - BigInt(Math.ceil(isEpochMilliseconds ? amount * 1000 : amount)));
  }
  if (Number.isFinite(Number(value))) return String(Number(value) - amount);
  // The clock time moves and the offset stays, so the API gets the spelling that it uses itself.
  const [, date, gap, time, fraction = '', zone = ''] =
    /^(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d(?::\d\d)?)(\.\d+)?(.*))?$/.exec(value) ?? [];
  const earlier = new Date(Date.parse(`${date}T${time ?? '00:00'}Z`) - Math.ceil(amount) * 1000).toJSON();
  if (!earlier) throw new TrothError('cursor-invalid', `look_back needs a number, date or time, not "${value}"`);
  return earlier.slice(0, 10) + (time ? `${gap}${earlier.slice(11, 11 + time.length)}${fraction}${zone}` : '');
}

function lowestWanted(config: CursorConfig, cursor: Cursor | undefined): string | undefined {
  if (cursor?.field !== config.cursor_field) return undefined;
  const value = cursor.open?.[0] ? cursor.open[0][1] : cursor.value;
  return value && (isNumberText(value) || sortsAsText(value)) ? subtract(value, config.look_back) : undefined;
}

/** The lowest value to ask the source for. It is included, since more rows may have come with the same value. */
export function startOf(config: CursorConfig | undefined, cursor: Cursor | undefined, now: Date): string | undefined {
  if (config === undefined) return undefined;
  const lowest = lowestWanted(config, cursor);
  // Version 0.1.0 stored a value from the far future as it stood.
  const isPoisoned = /^\d{4}-/.test(lowest ?? '') && Date.parse(lowest ?? '') > now.getTime() + 86_400_000;
  return (isPoisoned ? undefined : lowest) ?? config.initial_value?.toString();
}

/** Checks the cursor's values, and drops the rows from before its `initial_value`. There must be staged rows. */
export async function stageCursor(
  sql: SqlSession,
  staged: Staged,
  config: CursorConfig,
  before: Cursor | undefined,
): Promise<StagedCursor> {
  const name = config.cursor_field;
  const { relation } = staged.root;
  const field = requireField(staged.root, name, 'cursor');
  const text = fieldAs(field, 'VARCHAR');
  const isEmpty = field.parts.some(({ type }) => type === 'VARCHAR') ? `${text} = ''` : 'false';
  const [missing] = await sql.count(relation, [`NOT ${hasValue(field)} OR ${isEmpty}`]);
  if (missing) throw new TrothError('cursor-null', `The cursor "${name}" has no value in ${missing} of the records`);
  const ordering = await orderingOf(sql, relation, field);
  const isBelow = async (bound: string | undefined): Promise<string> => {
    if (bound === undefined) return 'false';
    const rank = ordering.rank(quoteText(bound));
    const [unreadable] = await sql.count('(SELECT 1)', [`${rank} IS NULL`]);
    if (!unreadable) return `${ordering.ofRow} < ${rank}`;
    throw new TrothError('cursor-invalid', `"${bound}" cannot be compared with the values of the cursor "${name}"`);
  };
  const first = config.initial_value?.toString();
  if (first !== undefined) await dropRows(sql, staged, 'beforeStart', await isBelow(subtract(first, config.look_back)));
  const start = lowestWanted(config, before) ?? (before?.open?.length ? undefined : before?.value);
  return { ...ordering, field, text, isBeforeStart: await isBelow(start) };
}

/** A value in the future, or a lone number far above the rest, would hide every row that comes after it. */
async function highestValue(
  sql: SqlSession,
  staged: Staged,
  cursor: StagedCursor,
  before: string | undefined,
  now: Date,
): Promise<string | undefined> {
  const earlier = before === undefined ? 'NULL::VARCHAR' : quoteText(before);
  const values = `(SELECT ${cursor.text} AS value, ${cursor.ofRow} AS rank FROM ${staged.root.relation}
    UNION ALL SELECT ${earlier}, ${cursor.rank(earlier)})`;
  const topTwo = (condition: string): Promise<{ value: string }[]> =>
    sql.rows(`SELECT max(value) AS value FROM ${values} WHERE rank IS NOT NULL AND ${condition}
      GROUP BY rank ORDER BY rank DESC LIMIT 2`);
  let [highest, second] = await topTwo(`NOT ${isInFuture(cursor, 'rank', now)}`);
  if (cursor.kind !== 'number') return highest?.value;
  // Unless some of them are past times, large numbers are ids.
  if (!/^(1\d{9}|1\d{12})(\.|$)/.test(highest?.value ?? '')) [highest, second] = await topTwo('true');
  const isOutlier = second !== undefined && Number(highest?.value) > 100 * Math.abs(Number(second.value)) + 10_000;
  return (isOutlier ? second : highest)?.value;
}

/** The cursor to store with the staged rows. `open` has the source's transactions that this extraction could not see. */
export async function advanceCursor(
  sql: SqlSession,
  staged: Staged,
  config: CursorConfig,
  {
    cursor,
    before,
    open,
    now,
  }: { cursor?: StagedCursor | undefined; before?: Cursor | undefined; open?: string[] | undefined; now: Date },
): Promise<Cursor> {
  const value = cursor ? await highestValue(sql, staged, cursor, before?.value, now) : before?.value;
  if (open === undefined) return { field: config.cursor_field, value, open: before?.open };
  const stillOpen = (before?.open ?? []).filter(([id]) => open.includes(id));
  const opened = open.filter((id) => !stillOpen.some(([known]) => known === id));
  const floor = before?.value ?? null;
  return {
    field: config.cursor_field,
    value,
    open: [...stillOpen, ...opened.map((id): [string, string | null] => [id, floor])],
  };
}

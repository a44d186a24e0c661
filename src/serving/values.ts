// Key values, in the one form in which they are stored and looked up.

import { createHash } from 'node:crypto';
import { isoTime } from '../products/logic/cast.ts';
import type { ColumnType } from '../products/manifest/column-type.ts';
import { formatDecimal, parseDecimal } from '../support/decimal.ts';
import { TrothError } from '../support/errors.ts';
import { parseInstant } from '../support/instants.ts';
import { quoteName } from '../support/sql-text.ts';

export interface KeyColumn {
  name: string;
  kind: ColumnType['kind'];
}

/** Three such values still fit one entry of a PostgreSQL index. */
const longestStoredText = 200;

/** DuckDB's SQL for a column as people write it. */
export function writtenValue({ name, kind }: KeyColumn): string {
  return kind === 'timestamp' ? isoTime(quoteName(name)) : `${quoteName(name)}::VARCHAR`;
}

export function storedText(text: string): string {
  if (text.length <= longestStoredText && !text.includes('\0')) return text;
  return `\u0001${createHash('sha256').update(text).digest('hex')}`;
}

type Normaliser = (text: string) => string | undefined;

const normalisers: Partial<Record<ColumnType['kind'], Normaliser>> = {
  integer(text) {
    if (/^[1-9]\d{0,17}$/.test(text)) return text;
    const value = /^[+-]?\d{1,30}$/.test(text) ? BigInt(text) : undefined;
    return value !== undefined && BigInt.asIntN(64, value) === value ? String(value) : undefined;
  },
  float: (text) => (text.trim() === '' || Number.isNaN(Number(text)) ? undefined : String(Number(text))),
  decimal(text) {
    const value = /^[+-]?\d{0,40}(\.\d{0,40})?$/.test(text) ? parseDecimal(text) : undefined;
    return value && formatDecimal(value);
  },
  boolean: (text) => /^(true|false)$/.exec(text.toLowerCase())?.[0],
  date: (text) => (/^\d{4}-\d\d-\d\d$/.test(text) ? text : undefined),
  timestamp(text) {
    const instant = parseInstant(text);
    if (!instant) return undefined;
    return `${new Date(instant.milliseconds).toISOString().slice(0, 19)}${instant.fraction.replace(/\.?0*$/, '')}`;
  },
  uuid: (text) => (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text) ? text.toLowerCase() : undefined),
};

/** One spelling for each value, so that `1.50` finds `1.5` and a time is found in any zone. */
export function storedValue({ kind }: KeyColumn, text: string): string {
  return normalisers[kind]?.(text) ?? storedText(text);
}

/** The same, for a caller's text, which may be no value of the type. */
export function askedValue({ name, kind }: KeyColumn, text: string): string {
  const value = (normalisers[kind] ?? storedText)(text);
  if (value !== undefined) return value;
  throw new TrothError(
    'request-invalid',
    `${name} is of type ${kind}, and ${JSON.stringify(text.slice(0, 60))} is not`,
  );
}

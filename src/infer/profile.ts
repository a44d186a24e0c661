// What is known about one column's values.

import type { StoredColumn } from '../checks/shape.ts';
import type { Column } from '../contract/model.ts';
import type { ColumnPath } from '../contract/scalars.ts';
import type { Value } from '../sql/dialect.ts';

/** One way to read a column. It stands only if every value of the column fits it. */
export interface Reading {
  /** What the contract would declare. */
  declared: Partial<Column>;
  value: Value;
  /** A condition that holds for a value that does not fit. `read` stands for `value.sql`, which is costly to repeat. */
  misfit?: ((read: string) => string) | undefined;
  /** A number's decimal places as written. */
  places?: string | undefined;
  /** A condition that some value must meet to show that the day comes first. */
  proof?: string | undefined;
  /** Why the column is not read as something narrower. */
  doubt?: string | undefined;
}

/** What is known about a column, a field or an array's elements. */
export interface Profile {
  name: string;
  path: ColumnPath;
  /** The top-level column that it is, or is in. */
  stored: StoredColumn;
  /** The rows that hold it, with any alias. */
  from: string;
  /** Before a type is chosen. */
  raw: Value;
  /** Where types come from: the source's schema, each value's spelling, or each value's own SQLite type. */
  typing: 'stored' | 'text' | 'json' | 'dynamic';
  /** Set for a field of an object. It has a place in each row where the object is there. */
  parent?: Profile | undefined;
  /** The first values as text, and then each value that disproved a reading. JSON strings start with `"`. */
  sample: string[];
  disproved: Set<string>;
  reading: Reading;
  figures?: Figures | undefined;
  /** How often each value occurs, where there are few. A count may be short of the truth, but only if it is over 1. */
  valueCounts?: Map<string, number> | undefined;
  /** Rows from all over the table, as the reading gives them. Columns agree on the rows. Empty inside an array. */
  values: (string | null)[];
  personal?: Personal | undefined;
  fields?: Profile[] | undefined;
  items?: Profile | undefined;
}

export interface Personal {
  classification: 'pii' | 'secret';
  /** Says why, and holds no value. */
  evidence: string;
}

/** Over all rows. */
export interface Figures {
  rows: number;
  filled: number;
  lowest?: string | undefined;
  highest?: string | undefined;
  fewestPlaces?: number | undefined;
  mostPlaces?: number | undefined;
  isProved?: boolean | undefined;
}

export const inferLimits = { allowedValues: 20, fieldsInObject: 200, depth: 12, sampledLength: 100 } as const;

export const keyOf = ({ declared }: Pick<Reading, 'declared'>): string =>
  `${declared.logicalType} ${declared.format ?? ''}`;

/** The sample without the marks of JSON strings. */
export function sampleTexts({ sample, typing }: Profile): string[] {
  return typing === 'json' ? sample.map((value) => value.replace(/^"/, '')) : sample;
}

export const isNumber = ({ reading }: Profile): boolean =>
  /^(integer|number)$/.test(reading.declared.logicalType ?? '');
export const isCalendar = ({ reading }: Profile): boolean =>
  /^(date|timestamp)$/.test(reading.declared.logicalType ?? '');

/** With the fields of objects, which are in the same rows. */
export const withFields = (profile: Profile): Profile[] => [profile, ...(profile.fields ?? []).flatMap(withFields)];

export function withNested(profile: Profile): Profile[] {
  return [profile, ...[...(profile.fields ?? []), ...(profile.items ? [profile.items] : [])].flatMap(withNested)];
}

// The types of columns whose source has a schema.

import { logicalTypeOf } from '../contract/declared-type.ts';
import type { Column, LogicalType } from '../contract/model.ts';
import type { DataType } from '../contract/physical-type.ts';
import { draftColumn } from '../convert/draft.ts';
import type { Value } from '../sql/dialect.ts';
import { keyOf, type Profile, type Reading } from './profile.ts';

/** What a stored type says. A catalog's own name for it is kept; a file's widths may change from day to day. */
export function declaredFor(type: DataType, hasCatalog: boolean): Partial<Column> {
  const logicalType = logicalTypeOf(type);
  const isWorthNaming = hasCatalog || type.family === 'decimal' || type.family === 'binary';
  return {
    // ODCS 3.1 has no type for maps.
    logicalType: logicalType === 'map' ? 'object' : logicalType,
    physicalType: isWorthNaming ? (hasCatalog ? type.written : type.written.toLowerCase()) : undefined,
  };
}

/** In SQLite a column's type is only a hint, and so the first to try. */
export async function dynamicReading(profile: Profile, read: (column: Column) => Promise<Value>): Promise<Reading> {
  const { stored, disproved, raw, sample } = profile;
  if (stored.type.family === 'binary') return { declared: {}, value: raw };
  const hint = logicalTypeOf(stored.type);
  const wider: LogicalType[] =
    hint === 'date'
      ? ['timestamp']
      : hint === 'integer'
        ? ['number']
        : hint || sample.length === 0
          ? []
          : ['integer', 'number'];
  const logicalType = [...(hint ? [hint] : []), ...wider, ...(sample.length > 0 ? (['string'] as const) : [])].find(
    (type) => !disproved.has(keyOf({ declared: { logicalType: type } })),
  );
  if (!logicalType)
    return {
      declared: {},
      value: raw,
      doubt: sample.length > 0 ? 'has no type: its values are of several kinds' : undefined,
    };
  const value = await read(draftColumn(profile.name, { logicalType }));
  return { declared: { logicalType }, value, misfit: () => value.written?.mistyped ?? '1 = 0' };
}

// The types of a MySQL result's columns.

import type { FieldPacket } from 'mysql2';

/** By the protocol's type numbers. The rest are text or bytes. */
const typeNames: Record<number, string> = {
  1: 'tinyint',
  2: 'smallint',
  3: 'int',
  4: 'float',
  5: 'double',
  7: 'timestamp',
  8: 'bigint',
  9: 'mediumint',
  10: 'date',
  11: 'time',
  12: 'datetime',
  13: 'year',
  16: 'bit',
  245: 'json',
  255: 'geometry',
};
const decimalType = 246;
const unsignedFlag = 32;
const binaryCharacterSet = 63;

/** The type of a result's column, spelt as the catalog spells it. */
export function resultType({ columnType = -1, columnLength = 0, decimals, flags, characterSet }: FieldPacket): string {
  const unsigned = (Number(flags) & unsignedFlag) !== 0;
  // The length counts the sign and the point.
  if (columnType === decimalType)
    return `decimal(${columnLength - Number(!unsigned) - Number(decimals > 0)},${decimals})`;
  const name = typeNames[columnType] ?? (characterSet === binaryCharacterSet ? 'blob' : 'text');
  if (name === 'tinyint' && columnLength === 1) return 'tinyint(1)';
  return unsigned && name.endsWith('int') ? `${name} unsigned` : name;
}

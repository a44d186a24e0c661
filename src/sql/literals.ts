// A contract's values as SQL literals.

import { type DataType, isNumeric } from '../contract/physical-type.ts';
import type { Scalar } from '../contract/scalars.ts';
import { formatDecimal, parseDecimal } from '../support/decimal.ts';
import { formatWallClock, parseInstant } from '../support/instants.ts';
import type { Dialect } from './dialect.ts';

const widestDecimal = 38;

function timeLiteral(written: string, type: DataType, dialect: Dialect, zone: string | undefined): string | undefined {
  const instant = parseInstant(
    type.family === 'time' ? `1970-01-01T${written}` : written,
    type.family === 'time' ? 'UTC' : zone,
  );
  if (!instant) return undefined;
  if (type.family === 'time') return dialect.timeLiteral(formatWallClock(instant).slice(11), { ...type, zoned: false });
  const text = formatWallClock(instant, type.zoned ? 'UTC' : zone);
  if (type.family === 'date' && /00:00:00(\.0+)?$/.test(text)) return dialect.timeLiteral(text.slice(0, 10), type);
  return dialect.timeLiteral(text, { ...type, family: 'timestamp' });
}

/** A contract's value as SQL that compares with `type`, or nothing when no value of that type could equal it. */
export function literalFor(written: Scalar, type: DataType, dialect: Dialect, zone?: string): string | undefined {
  const text = String(written);
  if (isNumeric(type)) {
    const number = typeof written === 'boolean' ? undefined : parseDecimal(text);
    if (!number) return undefined;
    const plain = formatDecimal(number);
    const fits = plain.replace(/\D/g, '').length <= widestDecimal + (number.scale === 0 ? 1 : 0);
    return dialect.numberLiteral(fits ? plain : Number(text).toExponential(), type);
  }
  if (type.family === 'boolean') {
    if (!/^(true|false)$/i.test(text)) return undefined;
    return dialect.booleansAreBits ? String(Number(/^t/i.test(text))) : text.toUpperCase();
  }
  if (text === '' && dialect.emptyTextIsNull) return undefined;
  if (['date', 'timestamp', 'time'].includes(type.family)) return timeLiteral(text, type, dialect, zone);
  return dialect.quoteText(type === dialect.markedText?.type ? text + dialect.markedText.mark : text);
}

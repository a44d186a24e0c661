/** Exact arithmetic on numbers written as text, where a double would round. */

const decimalSyntax = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/** `digits` divided by ten to the power of `scale`, with no needless zeros. */
export interface Decimal {
  digits: bigint;
  scale: number;
}

export function parseDecimal(written: string | number): Decimal | undefined {
  const match = decimalSyntax.exec(String(written).trim());
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  let digits = BigInt(`${sign === '-' ? '-' : ''}${whole}${fraction}`);
  let scale = fraction.length - Number(exponent);
  for (; scale > 0 && digits % 10n === 0n; scale--) digits /= 10n;
  return scale < 0 ? { digits: digits * 10n ** BigInt(-scale), scale: 0 } : { digits, scale };
}

/** With no exponent, so that SQL reads it as an exact number. */
export function formatDecimal({ digits, scale }: Decimal): string {
  const magnitude = (digits < 0n ? -digits : digits).toString().padStart(scale + 1, '0');
  const fraction = scale > 0 ? `.${magnitude.slice(-scale)}` : '';
  return `${digits < 0n ? '-' : ''}${magnitude.slice(0, magnitude.length - scale)}${fraction}`;
}

/** `1.50`, `1.5E0` and `+1.5` all give `1.5`. Text that is no number stays as it is. */
export function plainDecimal(written: string): string {
  const number = parseDecimal(written);
  return number ? formatDecimal(number) : written;
}

/** A measure as reports show it, however the engine printed it. */
export function shownNumber(written: string): string {
  const number = numberOrText(written);
  return typeof number === 'number' ? String(number) : plainDecimal(written);
}

export function multiplyDecimal(value: Decimal, factor: number): Decimal {
  return { digits: value.digits * BigInt(factor), scale: value.scale };
}

export function compareDecimals(left: Decimal, right: Decimal): number {
  const difference = left.digits * 10n ** BigInt(right.scale) - right.digits * 10n ** BigInt(left.scale);
  return Number(difference > 0n) - Number(difference < 0n);
}

/** A number when a double holds it exactly enough to print the same digits; else the text. */
export function numberOrText(written: string): number | string {
  const exact = parseDecimal(written);
  const nearest = parseDecimal(Number(written));
  return exact && nearest && compareDecimals(exact, nearest) === 0 ? Number(written) : written;
}

export function isMultipleOf(value: string, step: string): boolean {
  const [whole, part] = [parseDecimal(value), parseDecimal(step)];
  if (!whole || !part || part.digits === 0n) return false;
  return (whole.digits * 10n ** BigInt(part.scale)) % (part.digits * 10n ** BigInt(whole.scale)) === 0n;
}

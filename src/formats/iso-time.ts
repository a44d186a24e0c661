// Formatting a Date for every cell would take longer than all the rest of a conversion.

export const secondsPerDay = 86_400;

const mostRememberedDays = 100_000;
const dayTexts = new Map<number, string>();

/** `2026-01-31`, from the days since 1970. */
export function dayText(days: number): string {
  let text = dayTexts.get(days);
  if (text === undefined) {
    text = new Date(days * secondsPerDay * 1000).toISOString().slice(0, -14).replace('+', '');
    if (dayTexts.size < mostRememberedDays) dayTexts.set(days, text);
  }
  return text;
}

const twoDigits = (value: number): string => (value < 10 ? `0${value}` : String(value));

/** `09:30:00`, then a fraction of `digits` decimals unless it is zero. Hours run past 23. */
export function clockText(seconds: number, fraction: number, digits: number): string {
  const clock = `${twoDigits(Math.floor(seconds / 3600))}:${twoDigits(Math.floor(seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(digits, '0')}`;
}

/** `digits` is the number of decimals of a second that one unit stands for. */
export function instantText(units: number | bigint, digits: number): string {
  const perSecond = 10 ** digits;
  const rest = typeof units === 'number' ? units % perSecond : Number(units % BigInt(perSecond));
  const whole = typeof units === 'number' ? (units - rest) / perSecond : Number(units / BigInt(perSecond));
  const [seconds, fraction] = rest < 0 ? [whole - 1, rest + perSecond] : [whole, rest];
  const days = Math.floor(seconds / secondsPerDay);
  return `${dayText(days)}T${clockText(seconds - days * secondsPerDay, fraction, digits)}`;
}

// Reads lengths of time.

const hour = 3600;
const day = 24 * hour;
const month = 30 * day;
const year = 365 * day;

const unitSeconds: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 0.001],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, hour],
  [/^(d|days?)$/, day],
  [/^(w|wks?|weeks?)$/, 7 * day],
  [/^(mos?|months?)$/, month],
  [/^(y|yrs?|years?)$/, year],
];

const amount = String.raw`(\d+(?:\.\d+)?)`;
const parts = (letters: string): string => Array.from(letters, (letter) => `(?:${amount}${letter})?`).join('');
const isoDuration = new RegExp(`^p(?=.*\\d)${parts('ymwd')}(?:t${parts('hms')})?$`);
const isoSeconds = [year, month, 7 * day, day, hour, 60, 1];

export const durationHint =
  'Write a number with a unit, such as 30min, 12h or 7d, or an ISO 8601 duration such as PT12H.';

/** Seconds in `12h`, `1.5 days` or `P1DT12H`. A bare `m` is minutes unless the caller says months. */
export function parseDuration(written: string, m: 'minutes' | 'months' = 'minutes'): number | undefined {
  const text = written.trim().toLowerCase();
  const iso = isoDuration.exec(text);
  if (iso) return tidy(isoSeconds.reduce((sum, seconds, index) => sum + seconds * Number(iso[index + 1] ?? 0), 0));
  const [, size, unit = ''] = /^(\d+(?:\.\d+)?(?:e[-+]?\d+)?)\s*([a-z]+)$/.exec(text) ?? [];
  const seconds = unitSeconds.find(([spelling]) => spelling.test(unit === 'm' ? m : unit))?.[1];
  return seconds === undefined ? undefined : tidy(Number(size) * seconds);
}

export function hoursToSeconds(hours: number): number {
  return tidy(hours * hour);
}

/** 1.1 hours is 3960 seconds, not 3960.0000000000005. */
const tidy = (seconds: number): number => Number(seconds.toPrecision(15));

// Numbers, times and names as the pages write them.

const exact = new Intl.NumberFormat('en', { maximumSignificantDigits: 15 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 6 });
const short = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const day = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

/** For a figure whose later digits mean nothing, such as an average or the end of an expected range. */
export const formatEstimate = (value: number): string =>
  Math.abs(value) < 1e4 ? rough.format(value) : exact.format(Number(value.toFixed(2)));

/** With every digit, unless its decimals go on and on, as those of a division do. */
export function formatNumber(value: number): string {
  const text = exact.format(value);
  return /\.\d{10}/.test(text) ? formatEstimate(value) : text;
}

export const formatRate = (fraction: number): string => `${short.format(fraction * 100)}%`;
export const formatDay = (iso: string): string => day.format(new Date(iso));
export const formatInstant = (iso: string): string => `${iso.slice(0, 10)} ${iso.slice(11, 16)} UTC`;

const spans: [unit: string, ms: number][] = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
];

export function formatDuration(ms: number): string {
  const [unit, size] = spans.find(([, own]) => ms >= 2 * own || ms === own) ?? ['ms', 1];
  return `${short.format(ms / size)} ${unit}`;
}

export function formatAge(iso: string, now = Date.now()): string {
  const ms = now - Date.parse(iso);
  const span = spans.slice(0, -1).find(([, size]) => Math.abs(ms) >= size);
  if (!span) return 'just now';
  const amount = `${Math.floor(Math.abs(ms) / span[1])} ${span[0]}`;
  return ms > 0 ? `${amount} ago` : `in ${amount}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${short.format(bytes / 1000 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** `port-traffic` as `Port traffic`. A name with spaces is a title already. */
export function formatName(name: string): string {
  const words = name.includes(' ') ? name : name.replace(/[-_]+/g, ' ').trim();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

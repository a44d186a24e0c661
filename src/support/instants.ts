// Parses and formats instants, to the nanosecond.

const instantSyntax = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?)? ?(?:(Z|UTC)|([+-]\d\d)(?::?(\d\d))?)?$/i;

export interface Instant {
  /** Since 1970 in UTC, in whole seconds. */
  milliseconds: number;
  /** As written, such as `.000123`, since a `Date` would cut it. */
  fraction: string;
}

/** What a clock in `zone` shows at that moment, as if it were a time in UTC. */
function wallClock(milliseconds: number, zone: string): number {
  if (zone === 'UTC') return milliseconds;
  return Date.parse(`${new Date(milliseconds).toLocaleString('sv-SE', { timeZone: zone }).replace(' ', 'T')}Z`);
}

/** Reads an ISO 8601 date or time. One with no offset is a time in `zone`. */
export function parseInstant(text: string, zone = 'UTC'): Instant | undefined {
  const match = instantSyntax.exec(text.trim());
  if (!match) return undefined;
  const [, date = '', minute = '00:00', second = ':00', fraction = '', utc, offsetHours, offsetMinutes = '00'] = match;
  const offset = offsetHours === undefined ? 'Z' : `${offsetHours}:${offsetMinutes}`;
  const written = Date.parse(`${date}T${minute}${second}${offset}`);
  // `Date` rolls 30 February over into March.
  if (Number.isNaN(written) || !new Date(date).toISOString().startsWith(date)) return undefined;
  if (utc !== undefined || offsetHours !== undefined) return { milliseconds: written, fraction };
  const estimate = written - (wallClock(written, zone) - written);
  return { milliseconds: written - (wallClock(estimate, zone) - estimate), fraction };
}

/** `2026-01-31 09:30:00.5`, as a clock in `zone` shows it. */
export function formatWallClock({ milliseconds, fraction }: Instant, zone = 'UTC'): string {
  return `${new Date(wallClock(milliseconds, zone)).toISOString().slice(0, 19).replace('T', ' ')}${fraction}`;
}

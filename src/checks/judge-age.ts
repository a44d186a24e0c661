// The verdict on freshness and retention.

import { parseInstant } from '../support/instants.ts';
import type { Expectation, Verdict } from './planned-check.ts';

export function formatDuration(seconds: number): string {
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['min', 60],
  ] as const;
  const [unit, size] = units.find(([, length]) => Math.abs(seconds) >= 2 * length || seconds === length) ?? ['s', 1];
  return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

export function judgeAge(
  { maxAgeSeconds, of, zone }: Extract<Expectation, { kind: 'age' }>,
  time: string | null,
  now: Date,
  hidesValue = false,
): Verdict {
  if (time === null)
    return { result: 'failed', observed: 'no time', reason: 'There is no time to measure the age from' };
  const instant = parseInstant(time, zone);
  if (!instant) return { result: 'error', reason: `The ${of} time is outside the years 0000 to 9999` };
  const ageSeconds = (now.getTime() - instant.milliseconds) / 1000 - Number(`0${instant.fraction}`);
  if (hidesValue) {
    if (ageSeconds <= maxAgeSeconds) return { result: 'passed', observed: 'withheld' };
    const reason = `The ${of} time is more than ${formatDuration(maxAgeSeconds)} old`;
    return { result: 'failed', observed: 'withheld', reason };
  }
  const timestamp = new Date(instant.milliseconds).toISOString();
  const observed = `${formatDuration(ageSeconds)} old`;
  const diagnostics = {
    age_seconds: Math.round(ageSeconds),
    threshold_seconds: maxAgeSeconds,
    [`${of}_timestamp`]: timestamp,
  };
  if (ageSeconds <= maxAgeSeconds) return { result: 'passed', observed, diagnostics };
  const reason = `The ${of} time is ${timestamp}, ${observed}; the limit is ${formatDuration(maxAgeSeconds)}`;
  return { result: 'failed', observed, diagnostics, reason };
}

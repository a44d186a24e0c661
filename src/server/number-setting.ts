// Reads the server's numeric settings.

import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';

/** A timer that is set for more than 24 days fires at once. */
const mostSeconds = 7 * 86_400;

export function numberSetting(settings: Settings, name: string, usual: number, least: number, most = Infinity): number {
  const value = settings.number(name) ?? usual;
  if (value >= least && value <= most) return value;
  throw new TrothError('setting-invalid', `${name} must be ${value < least ? `at least ${least}` : `at most ${most}`}`);
}

/** A setting in seconds, as milliseconds that a timer can wait. */
export function timerSetting(settings: Settings, name: string, usual: number, least = 0.01): number {
  return Math.round(numberSetting(settings, name, usual, least, mostSeconds) * 1000);
}

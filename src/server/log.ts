// The server's JSON log.

import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';
import { redact } from '../support/secrets.ts';

const levels = ['info', 'warn', 'error', 'silent'] as const;

export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: Record<string, unknown>) => void;

/** One JSON object a line, on stderr. The lines of one turn of the event loop are written together. */
export function jsonLog(settings: Settings): Log {
  const setting = settings.get('TROTH_LOG_LEVEL') ?? 'info';
  const lowest = (levels as readonly string[]).indexOf(setting.toLowerCase());
  if (lowest < 0) throw new TrothError('setting-invalid', `TROTH_LOG_LEVEL must be one of ${levels.join(', ')}`);
  let pending = '';
  const flush = (): void => {
    process.stderr.write(redact(pending));
    pending = '';
  };
  return (level, message, fields) => {
    if (levels.indexOf(level) < lowest) return;
    if (pending === '') setImmediate(flush);
    pending += `${JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })}\n`;
  };
}

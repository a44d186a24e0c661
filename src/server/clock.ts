// The clock that schedules follow.

import { readFileSync } from 'node:fs';
import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';

/** The time that schedules follow. For a rehearsal, `TROTH_CLOCK_FILE` names a file that holds it. */
export function clockOf(settings: Settings): () => Date {
  const file = settings.get('TROTH_CLOCK_FILE');
  if (file === undefined) return () => new Date();
  let last: Date | undefined;
  return () => {
    const written = new Date(readFileSync(file, 'utf8').trim());
    // A file that is being rewritten is empty for a moment.
    if (!Number.isNaN(written.getTime())) last = written;
    if (last) return last;
    throw new TrothError('setting-invalid', `${file} must hold a time, such as 2026-05-01T06:00:00Z`);
  };
}

// Tells whether the command that holds a queue entry is still alive.

import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Entry } from './queue.ts';

/** Containers can share a host name and still number their processes apart. */
function processSpace(): string {
  return process.platform === 'linux' ? `${hostname()} ${readlinkSync('/proc/self/ns/pid')}` : hostname();
}

/** On its own machine a killed command is noticed at once, and elsewhere when its lease runs out. */
export function isLocalRunLost({ local_process, lease_until }: Pick<Entry, 'local_process' | 'lease_until'>): boolean {
  if ((lease_until ?? 0) < Date.now()) return true;
  const { space, pid } = JSON.parse(local_process ?? '{}');
  if (space !== processSpace()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** For an entry's `local_process`. */
export const thisProcess = (): string => JSON.stringify({ space: processSpace(), pid: process.pid });

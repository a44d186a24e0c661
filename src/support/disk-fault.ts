// Errors for a full or read-only disk.

import { tmpdir } from 'node:os';
import { dirname, relative } from 'node:path';
import { describeError, TrothError } from './errors.ts';

const code = 'disk-unwritable';
/** A path in one of the folders that `Scratch` makes, in this process or another. */
const inScratch = /^troth-\w+-\d+-\w{6}[/\\]/;

const reasons: Record<string, string> = {
  ENOSPC: 'No space left on device',
  EDQUOT: 'Disk quota exceeded',
  EFBIG: 'File too large',
  EROFS: 'Read-only file system',
};
// Anchored, because other kinds of error quote values from the data.
const ofEngine = new RegExp(
  `^(?:IO|FATAL|TransactionContext) Error: .*?(?:file|directory) \\\\?"(.*?)\\\\?": (${Object.values(reasons).join('|')})`,
);

function reasonOf({ code = '', syscall = '' }: NodeJS.ErrnoException): string | undefined {
  // When it makes parent folders too, Node reports a read-only disk as ENOENT.
  if (code === 'ENOENT' && syscall === 'mkdir') return 'No folder can be made there';
  if (code === 'EACCES' && /^(mkdir|mkdtemp|copyfile|link|rename)$/.test(syscall)) return 'Permission denied';
  return reasons[code];
}

/** The system's own message would name a draft that the user never sees. */
const plainly = (cause: unknown): string => describeError(cause).replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');

/** A failed write in the user's terms. */
export function unwritable(path: string, cause: unknown): TrothError {
  const kind = isDiskFault(asDiskFault(cause)) ? code : 'file-unwritable';
  return new TrothError(kind, `Cannot write ${path}: ${plainly(cause)}`, { cause });
}

export function scratchUnwritable(cause: unknown, reason = plainly(cause)): TrothError {
  const hint = 'Set TMPDIR to a folder that can be written and has room.';
  return new TrothError(code, `Cannot write temporary files in ${tmpdir()}: ${reason}`, { cause, hint });
}

/**
 * A full or read-only disk, as Node or DuckDB reports it, becomes one error: the fault is neither the data's nor the
 * query's, and may pass. Any other error is given back as it is.
 */
export function asDiskFault(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof TrothError) return error;
  const system: NodeJS.ErrnoException & { dest?: string } = error;
  const [, path = system.dest ?? system.path, reason = reasonOf(system)] = ofEngine.exec(error.message) ?? [];
  if (!reason) return error;
  if (path && inScratch.test(relative(tmpdir(), path))) return scratchUnwritable(error, reason);
  return new TrothError(code, `Cannot write to ${path ? dirname(path) : 'the disk'}: ${reason}`, { cause: error });
}

export const isDiskFault = (error: unknown): boolean => error instanceof TrothError && error.code === code;

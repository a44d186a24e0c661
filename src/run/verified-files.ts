import { readFileSync } from 'node:fs';
import { stampOf } from '../scan/incremental/file-identity.ts';
import type { DataFile, Verify } from '../storage/data-file.ts';
import { writeWhole } from '../support/write-file.ts';

function readStamps(path: string): Set<string> {
  try {
    return new Set(readFileSync(path, 'utf8').split('\n'));
  } catch {
    return new Set();
  }
}

/** For `--incremental`: verifies only the files that the list at `path` does not know, and renews that list. */
export async function verifyNewFiles(
  files: DataFile[],
  verify: Verify,
  path: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const known = readStamps(path);
  const stamps = files.map(stampOf);
  const unknown = files.filter((_, index) => !known.has(stamps[index] ?? 'unsettled'));
  if (unknown.length === 0) return;
  await verify(unknown, signal);
  try {
    writeWhole(path, stamps.filter(Boolean).join('\n'));
  } catch {
    // They are then verified again.
  }
}

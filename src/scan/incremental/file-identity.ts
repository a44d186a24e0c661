// Whether a file is still the one that was measured.
import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import type { DataFile } from '../../storage/data-file.ts';

/** How long after one change a second may still get the same time. Some file systems count whole seconds. */
const tickOf = (changedNs: bigint): number => (changedNs % 1_000_000_000n === 0n ? 2000 : 20);

/** Differs once the file has been written or replaced. Unset while a further write could go unseen. */
export function stampOf({ path }: DataFile): string | undefined {
  const now = Date.now();
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats || Math.abs(now - Number(stats.ctimeMs)) < tickOf(stats.ctimeNs)) return undefined;
  return `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;
}

/** For a download or a conversion, which is a new file in every run. */
export async function contentOf({ path }: DataFile): Promise<string> {
  const hash = createHash('sha256');
  for await (const bytes of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(bytes);
  return hash.digest('hex');
}

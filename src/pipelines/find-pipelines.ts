// Finds pipeline files among paths.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const usualNames = ['pipeline.yml', 'pipeline.yaml'];

/** No format of contract has a top-level `source`. */
function isPipeline(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return (
    stats?.isFile() === true &&
    /\.ya?ml$/i.test(path) &&
    /^(\xef\xbb\xbf)?source *:/m.test(readFileSync(path, 'latin1'))
  );
}

/** The pipeline file that `path` is, or those that it holds under their usual names. */
export function pipelinesAt(path: string): string[] {
  if (!existsSync(path)) return [];
  if (statSync(path).isDirectory()) return usualNames.map((name) => join(path, name)).filter(isPipeline);
  return isPipeline(path) ? [path] : [];
}

// Lists the files below a folder.

import { readdirSync, realpathSync, statSync } from 'node:fs';

export interface WalkOptions {
  depth?: number;
  skipsFolder?(name: string): boolean;
  skipsFile?(name: string): boolean;
  /** Gains the paths that those two leave out. A folder's ends in `/`. */
  skipped?: string[];
}

/** The sorted paths of the files below `root`, with `/` between steps. Links are followed, but not in a circle. */
export function walkFolder(
  root: string,
  { depth = Infinity, skipsFolder, skipsFile, skipped }: WalkOptions = {},
): string[] {
  const paths: string[] = [];
  const visit = (folder: string, levelsLeft: number): void => {
    for (const entry of readdirSync(`${root}/${folder}`, { withFileTypes: true })) {
      const path = folder + entry.name;
      const isLink = entry.isSymbolicLink();
      // A dangling link is kept as a file, so that reading it fails and names it.
      const target = isLink ? statSync(`${root}/${path}`, { throwIfNoEntry: false }) : entry;
      if (!target?.isDirectory()) {
        if (!target || target.isFile()) (skipsFile?.(entry.name) ? skipped : paths)?.push(path);
      } else if (levelsLeft > 1 && !(isLink && leadsBack(root, path))) {
        if (skipsFolder?.(entry.name)) skipped?.push(`${path}/`);
        else visit(`${path}/`, levelsLeft - 1);
      }
    }
  };
  visit('', depth);
  return paths.sort();
}

function leadsBack(root: string, link: string): boolean {
  const target = realpathSync(`${root}/${link}`);
  const steps = link.split('/');
  return steps.some((_, count) => realpathSync([root, ...steps.slice(0, count)].join('/')) === target);
}

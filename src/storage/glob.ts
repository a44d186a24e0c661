// Parses globs.

import picomatch from 'picomatch';

export interface Glob {
  /** The steps before the first wildcard. Empty, or ending in `/`. */
  folder: string;
  /** The text that every match starts with, below `folder`. */
  prefix: string;
  /** How many steps below `folder` a match can lie. */
  depth: number;
  /** Takes a path below `folder`. */
  matches(path: string): boolean;
  /** Whether the pattern says how names end, as `*.txt` does and `part-*` does not. */
  fixesEnding: boolean;
}

const wildcard = /[*?[{]/;

/** `*`, `**`, `?`, `[a-z]` and `{a,b}` are wildcards. Everything else stands for itself. */
export function parseGlob(pattern: string, isLiteralFolder?: (folder: string) => boolean): Glob | undefined {
  const steps = pattern.replace(/\/+$/, '/**').split('/');
  const upTo = (end: number): string => steps.slice(0, end).reduce((path, step) => `${path}${step}/`, '');
  const first = steps.findIndex(
    (step, index) => wildcard.test(step) && (step.includes('*') || !isLiteralFolder?.(upTo(index + 1))),
  );
  if (first < 0) return undefined;
  const rest = steps.slice(first).join('/');
  // `**.csv` is a common way to write `**/*.csv`.
  const escaped = rest
    .normalize()
    .replace(/[()|+"^$]/g, (sign, at: number, text: string) => (text[at - 1] === '[' ? sign : `\\${sign}`))
    .replace(/(^|\/)\*\*(?=[^/])/g, '$1**/*')
    // An extension matches in any letter case, so that `*.csv` does not pass over `MARCH.CSV`.
    .replace(/(?<=\*)(\.[a-z0-9]+)+$/i, (ending) =>
      ending.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`),
    );
  const isMatch = picomatch(escaped, { dot: true, nonegate: true, noextglob: true, posix: true });
  return {
    folder: upTo(first),
    prefix: rest.slice(0, rest.search(wildcard)),
    depth: rest.includes('**') ? Number.POSITIVE_INFINITY : steps.length - first,
    matches: (path) => isMatch(path.normalize()),
    fixesEnding: !rest.endsWith('*'),
  };
}

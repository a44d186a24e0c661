// Finds the SQL that may mean something else on a cluster.

import { tokenize } from '../../sql/guard/tokens.ts';
import type { ClusterKind } from './cluster.ts';

const words = (list: string): Set<string> => new Set(list.split(' '));

/** What may come before a bracket: keywords, and functions that give the same values on every engine. */
const portableCalls = words(
  'select from join on using where and or not in exists as when then else case by having all distinct union except intersect between over filter ' +
    'count sum min max coalesce nullif abs length now cast decimal',
);
const portableCasts = words('date decimal double boolean');
/** Engines put nulls at different ends, divide to different precisions, and differ on the rest without an error. */
const divergent = words('order limit interval like ilike similar pivot unpivot tablesample [ : ^ % /');
/** Trino rounds the mean of decimals to their own scale. */
const onlyOn: Record<ClusterKind, Set<string>> = { spark: words('avg'), trino: new Set() };

/** The first thing in DuckDB's SQL that is not known to mean the same on the cluster. */
export function unportablePart(sql: string, kind: ClusterKind): string | undefined {
  const tokens = tokenize(sql, { nameQuotes: '"', backslashEscapes: false, lineComment: /--/ });
  const isCast: boolean[] = [];
  for (const [index, { kind: tokenKind, value, written }] of tokens.entries()) {
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    if (written === '(') isCast.push(before?.value === 'cast');
    if (written === ')') isCast.pop();
    if (tokenKind === 'name' && after?.written === '(') return `${written}()`;
    if (tokenKind === 'text' || tokenKind === 'name' || tokenKind === 'number') continue;
    if (divergent.has(value)) return written;
    if (before?.value === 'as' && isCast.at(-1) && !portableCasts.has(value)) return `a cast to ${written}`;
    if (value === 'decimal' && after?.written !== '(') return `${written} without a scale`;
    if (tokenKind === 'word' && after?.written === '(' && !portableCalls.has(value) && !onlyOn[kind].has(value))
      return `${written}()`;
  }
  return undefined;
}

// Pairs old guarantees with new ones, and judges each pair.

import { groupsByKey } from '../../support/collections.ts';
import { type Change, change } from './change.ts';
import { describeAdded, describeChanged, describeRemoved } from './describe.ts';
import { type Guarantee, implies } from './guarantee.ts';

type Pair = [old: Guarantee, next: Guarantee];

const meaningOf = ({ alias, measure }: Guarantee): string => alias ?? measure;
const isSame = (old: Guarantee, next: Guarantee): boolean => implies(old, next) && implies(next, old);

/** Which column shows the data's age is the pipeline's business, so it may change unreported. */
const isComparable = ([old, next]: Pair): boolean =>
  old.measure === next.measure || meaningOf(old) === meaningOf(next) || old.path.startsWith('freshness.');

/**
 * Pairs each old guarantee with its successor and judges the pair. With `followsMoves`, a promise that is now
 * written in another place or way is recognised there.
 */
export function compareGuarantees(olds: Guarantee[], nexts: Guarantee[], followsMoves: boolean): Change[] {
  const [removed, added] = [new Set(olds), new Set(nexts)];
  const pairs: Pair[] = [];
  const pairUp = (
    keyOf: (guarantee: Guarantee) => string,
    fits?: (old: Guarantee, next: Guarantee) => boolean,
  ): void => {
    const candidates = groupsByKey(added, keyOf);
    for (const old of removed) {
      const next = candidates.get(keyOf(old))?.find((one) => added.has(one) && (fits?.(old, one) ?? true));
      if (!next) continue;
      removed.delete(old);
      added.delete(next);
      if (fits !== isSame) pairs.push([old, next]);
    }
  };
  pairUp(({ path, measure }) => `${path}\n${measure}`, isSame);
  if (followsMoves) pairUp(meaningOf, isSame);
  pairUp(({ path, measure }) => `${path}\n${measure}`);
  if (followsMoves) pairUp(meaningOf, (old, next) => old.terms.kind !== 'exact' && old.terms.kind === next.terms.kind);
  pairUp(({ path }) => path);

  const byMeaning = groupsByKey(followsMoves && removed.size + pairs.length > 0 ? nexts : [], meaningOf);
  const isStillKept = (old: Guarantee): boolean =>
    byMeaning.get(meaningOf(old))?.some((next) => implies(next, old)) ?? false;
  const keptNote = '; another rule still guarantees it';

  const changed = pairs.flatMap((pair) => {
    const [old, next] = pair;
    if (isComparable(pair) && isSame(old, next)) return [];
    const isTighter = isComparable(pair) && implies(next, old);
    const isKept = !isTighter && isStillKept(old);
    const message = describeChanged(old, next, isComparable(pair)) + (isKept ? keptNote : '');
    return [change('changed', !isTighter && !isKept, old.path, message, next.place)];
  });
  const kept = [...removed].filter(isStillKept);
  for (const old of kept) removed.delete(old);
  return withoutRepeats([
    ...oneSided('removed', removed, olds, nexts),
    ...kept.map((old) => change('removed', false, old.path, describeRemoved(old) + keptNote, old.place)),
    ...oneSided('added', added, nexts, olds),
    ...changed,
  ]);
}

/** When all of a column's quality rules come or go at once, that is one change. */
function oneSided(kind: 'added' | 'removed', unpaired: Set<Guarantee>, own: Guarantee[], other: Guarantee[]): Change[] {
  if (unpaired.size === 0) return [];
  const continuing = new Set(
    [...other, ...own.filter((guarantee) => !unpaired.has(guarantee))].map(({ group }) => group),
  );
  return Array.from(unpaired, (guarantee) => {
    const { group, path, place } = guarantee;
    const isRemoved = kind === 'removed';
    if (group && !continuing.has(group)) return change(kind, isRemoved, group, `quality rule ${kind}`, place);
    return change(kind, isRemoved, path, (isRemoved ? describeRemoved : describeAdded)(guarantee), place);
  });
}

function withoutRepeats(changes: Change[]): Change[] {
  const seen = new Set<string>();
  return changes.filter(({ path, message }) => !seen.has(`${path}\n${message}`) && seen.add(`${path}\n${message}`));
}

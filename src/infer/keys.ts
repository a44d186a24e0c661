// Guesses which columns are keys. The sample proposes them, and all rows must then agree.

import { valueCounts } from './expectations/expectation.ts';
import { numbersOf, sum } from './expectations/variation.ts';
import { hasKeyName, namesTheRow } from './names.ts';
import { isCalendar, type Profile } from './profile.ts';

export interface KeyGuess {
  columns: Profile[];
  /** Its name or place says that it is meant as a key. Otherwise a rare repeat would be no fault. */
  isMeant: boolean;
}

const uuidShape = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
/** With so many repeats to be expected by chance, none at all is by design. */
const tellingRepeats = { ofLeadingKey: 3, ofAny: 15 };
const mostCombined = 10;

const isDiscrete = (profile: Profile): boolean =>
  ['integer', 'string'].includes(profile.reading.declared.logicalType ?? '') || isCalendar(profile);

const mayBeInKey = (profile: Profile): boolean =>
  isDiscrete(profile) &&
  profile.values.length > 1 &&
  !profile.values.includes(null) &&
  profile.figures?.filled === profile.figures?.rows;

/** How many repeats there would be if the sample's values were drawn at random from their range. */
function repeatsByChance(profile: Profile): number {
  // For text, such as T001 to T950, the range is that of the digits at its end.
  const ends = isCalendar(profile) ? [] : profile.values.map((text) => /^(\D*)(\d+)$/.exec(text ?? ''));
  if (!ends.every((end) => end && end[1] === ends[0]?.[1])) return 0;
  const numbers = (isCalendar(profile) ? numbersOf(profile) : ends.map((end) => Number(end?.[2]))).toSorted(
    (a, b) => a - b,
  );
  const steps = numbers.slice(1).map((number, at) => number - Number(numbers[at]));
  const unit = isCalendar(profile) ? Math.min(...steps) : 1;
  // Where the sample is runs of a counter, most values have a next one.
  const neighbours = steps.filter((step) => step === unit).length;
  return Math.max(
    neighbours > numbers.length / 2 ? neighbours : 0,
    (numbers.length * steps.length) / 2 / (sum(steps) / unit + 1),
  );
}

/**
 * The columns whose values differ by design, the likeliest primary key first. A customer's id may be distinct in one
 * day's orders by luck, so it takes the row's own name, the first place in the table, or more than luck can explain.
 */
export function singleKeys(profiles: Profile[], table: string): KeyGuess[] {
  const distinct = profiles.filter(
    (profile) => mayBeInKey(profile) && new Set(profile.values).size === profile.values.length,
  );
  const isCode = ({ values, reading }: Profile): boolean =>
    reading.declared.logicalType === 'string' && values.every((value) => /^\S*\d\S*$|^[A-Z]+$|@/.test(value ?? ''));
  const leads = (profile: Profile): boolean => {
    if (profile !== profiles[0]) return false;
    const isMany = profile.values.length >= 100;
    const repeats = repeatsByChance(profile);
    if (profile.values.every((value) => uuidShape.test(value ?? ''))) return true;
    return hasKeyName(profile.name)
      ? isMany || repeats >= 2
      : (isMany && isCode(profile)) || repeats >= tellingRepeats.ofAny;
  };
  const primary = distinct.find(({ name }) => namesTheRow(name, table)) ?? distinct.find(leads);
  const others = distinct.filter((profile) => profile !== primary && repeatsByChance(profile) >= tellingRepeats.ofAny);
  return [
    ...(primary ? [{ columns: [primary], isMeant: true }] : []),
    ...others.map((profile) => ({ columns: [profile], isMeant: hasKeyName(profile.name) })),
  ];
}

function combinations<Item>(items: Item[], size: number): Item[][] {
  if (size === 0) return [[]];
  return items.flatMap((last, at) => combinations(items.slice(0, at), size - 1).map((others) => [...others, last]));
}

function areDistinctInSample(columns: Profile[]): boolean {
  const seen = new Set<string>();
  return (columns[0]?.values ?? []).every(
    (_, row) => seen.size < seen.add(columns.map(({ values }) => values[row]).join('\0')).size,
  );
}

/** Two or three columns that never repeat together, though chance would have them do so. The leftmost come first. */
export function compositeKeys(profiles: Profile[]): KeyGuess[] {
  const rows = profiles[0]?.values.length ?? 0;
  const pairs = (rows * (rows - 1)) / 2;
  // The chance that two rows agree on the column.
  const agreement = new Map(
    profiles
      .filter(mayBeInKey)
      .map((profile) => [
        profile,
        sum(valueCounts(profile.values).map(([, count]) => (count * (count - 1)) / 2)) / pairs,
      ]),
  );
  const parts = [...agreement]
    .flatMap(([profile, chance]) => (chance > 0 && chance < 1 ? [profile] : []))
    .slice(0, mostCombined);
  for (const size of [2, 3]) {
    const found = combinations(parts, size).flatMap((columns): KeyGuess[] => {
      const repeats = columns.reduce((expected, profile) => expected * (agreement.get(profile) ?? 0), pairs);
      const leads = columns.every((profile, at) => profile === profiles[at]);
      const isNamed = leads && columns.every(({ name }) => hasKeyName(name));
      const isTelling = repeats >= (isNamed ? tellingRepeats.ofLeadingKey : tellingRepeats.ofAny);
      return isTelling && areDistinctInSample(columns) ? [{ columns, isMeant: leads }] : [];
    });
    if (found.length > 0) return found.slice(0, 2);
  }
  return [];
}

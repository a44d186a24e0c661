// Guesses which columns are keys.

import { type Profile, sampleTexts } from './profile.ts';

/** `OrderID` and `order-id` give `order`, `id`. */
export function wordsOf(name: string): string[] {
  return (
    name
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  );
}

const keyWords = /^(id|key|pk|uuid|guid|code|no|nr|number|ref|reference|sku|isbn)$/;
const uuidShape = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const hasKeyName = (name: string): boolean => keyWords.test(wordsOf(name).at(-1) ?? '');

/** Worth counting duplicates in: a full column of whole numbers or text, named like a key, with no repeat so far. */
export function mayBeKey(profile: Profile): boolean {
  const { name, reading, figures, sample } = profile;
  const isFull = figures !== undefined && figures.rows > 1 && figures.filled === figures.rows;
  const isDiscrete = reading.declared.logicalType === 'integer' || reading.declared.logicalType === 'string';
  return isFull && isDiscrete && hasKeyName(name) && new Set(sample).size === sample.length;
}

/** `id`, or `order_id` in `orders` or `daily_orders`. */
function namesTheRow(name: string, table: string): boolean {
  const [suffix = '', ...subject] = wordsOf(name).reverse();
  if (subject.length === 0) return /^(id|pk|uuid|guid)$/.test(suffix);
  const last = wordsOf(table).findLast((word) => !/^\d+$/.test(word)) ?? '';
  return (
    subject.length === 1 &&
    [last, last.replace(/s$/, ''), last.replace(/es$/, ''), last.replace(/ies$/, 'y')].includes(subject[0] ?? '')
  );
}

/** How likely it is that values drawn at random from their range would all differ. */
function chanceOfNoRepeat(profile: Profile): number {
  const { figures, sample } = profile;
  // For text, such as T001 to T950, the range is that of the digits at its end.
  const ends = sampleTexts(profile).map((text) => /^(\D*)(\d+)$/.exec(text));
  const isNumbered = ends.every((end) => end && end[1] === ends[0]?.[1]);
  const numbers = figures?.lowest ? [figures.lowest, figures.highest] : isNumbered ? ends.map((end) => end?.[2]) : [];
  if (numbers.length === 0) return 1;
  const range = Math.max(...numbers.map(Number)) - Math.min(...numbers.map(Number)) + 1;
  const count = (figures?.lowest ? figures.rows : sample.length) ?? 0;
  return count >= range ? (count > 2 ? 0.1 / 2 ** count : 1) : Math.exp((-count * (count - 1)) / (2 * range));
}

/**
 * The columns whose values differ by design. A customer's id may be distinct in one day's orders by luck, so it takes
 * the row's own name, the first place in the table, or a run of values that luck cannot explain.
 */
export function keysByDesign(profiles: Profile[], table: string): Profile[] {
  const distinct = profiles.filter((profile) => profile.isDistinct);
  const leads = (profile: Profile): boolean =>
    profile === profiles[0] &&
    (chanceOfNoRepeat(profile) < 0.05 ||
      (profile.figures?.rows ?? 0) >= 100 ||
      sampleTexts(profile).every((text) => uuidShape.test(text)));
  const key = distinct.find(({ name }) => namesTheRow(name, table)) ?? distinct.find(leads);
  const others = distinct.filter((profile) => profile !== key && chanceOfNoRepeat(profile) < 1e-9);
  return [...(key ? [key] : []), ...others];
}

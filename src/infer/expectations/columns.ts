// Chooses the expectations of one column.

import type { Column } from '../../contract/model.ts';
import { formatCount } from '../../support/format-count.ts';
import { isCalendar, isNumber, type Profile } from '../profile.ts';
import { type Expectation, expectation, seenText, under, valueCounts } from './expectation.ts';
import { mixExpectation, textExpectations } from './labels.ts';
import { numberExpectations, timeExpectations } from './ranges.ts';
import type { Variation } from './variation.ts';

/** Fewer values than this show nothing of a distribution. */
export const fewestValues = 20;

function nullRate(profile: Profile, variation: Variation): Expectation[] {
  const { values, parent } = profile;
  // A field of an object that is itself missing breaks no rule.
  const band = variation.band((row) => values[row] === null && parent?.values[row] !== null, 0.15);
  // A column that is at times empty, or nearly always, may honestly be so in a batch.
  if (band.high >= 1 && (band.seen > 0.7 || Number(band.swing?.[1]) > 0.9)) return [];
  return [expectation({ kind: 'nullValues', ...under(band.high) }, seenText(band, 'missing'), profile)];
}

function constancy(profile: Profile, variation: Variation, mix: Expectation | undefined): Expectation[] {
  const counts = valueCounts(profile.values);
  const filled = profile.values.filter((value) => value !== null).length;
  const top = (counts[0]?.[1] ?? 0) / filled;
  const limit = mix?.rule.kind === 'share' && 'upper' in mix.rule.threshold ? Number(mix.rule.threshold.upper) : 100;
  const isImplied = limit < (100 * filled) / profile.values.length - 5;
  // In a batch, a sparse column may have just a few values.
  if (
    isImplied ||
    top > 0.9 ||
    filled < 0.4 * profile.values.length ||
    profile.parent ||
    variation.isClustered(profile)
  )
    return [];
  return [expectation({ kind: 'varies' }, `${formatCount(counts.length)} different values`, profile)];
}

/** Nothing that the column's guarantees already say is expected again. */
export function columnExpectations(
  profile: Profile,
  column: Column,
  isKey: boolean,
  variation: Variation,
): Expectation[] {
  const filled = profile.values.filter((value) => value !== null).length;
  if (filled === 0) return [];
  const found = column.required ? [] : nullRate(profile, variation);
  const { logicalType } = column;
  const isText = logicalType === 'string' && profile.reading.value.type.family === 'text';
  const isPlain = isText || isNumber(profile) || logicalType === 'boolean';
  if (filled < fewestValues || !(isPlain || isCalendar(profile) || logicalType === 'time')) return found;

  if (isText && !column.allowedValues && !column.pattern) found.push(...textExpectations(profile, variation));
  // Even rounded bounds would tell of the values.
  if (isCalendar(profile) && !profile.personal) found.push(...timeExpectations(profile, variation));
  if (isNumber(profile) && !profile.personal && !isKey) found.push(...numberExpectations(profile, variation));
  if (isKey) return found;
  const mix = isPlain ? mixExpectation(profile, variation) : undefined;
  return [...found, ...(mix ? [mix] : []), ...constancy(profile, variation, mix)];
}

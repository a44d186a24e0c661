// Expectations on text and categories: which values there are, what they look like, and their mix.

import type { Scalar } from '../../contract/scalars.ts';
import { changesDaily } from '../names.ts';
import { inferLimits, isNumber, type Profile } from '../profile.ts';
import { type Expectation, expectation, percentText, percentUp, seenText, under, valueCounts } from './expectation.ts';
import { candidatePatterns } from './patterns.ts';
import type { Variation } from './variation.ts';

const mostListed = { values: 30, characters: 300 };

/** The labels, where the sample shows that new ones are rare: few rows have a label that no other period has. */
function knownLabels(profile: Profile, variation: Variation): Expectation | undefined {
  const { values } = profile;
  const labels = [...new Set(values)].filter((value) => value !== null).sort();
  const isShort = labels.length <= mostListed.values && labels.join(', ').length <= mostListed.characters;
  const isPlain = labels.every((label) => label.length < inferLimits.sampledLength && !/\$\{|\0/.test(label));
  if (!isShort || !isPlain || profile.personal || profile.reading.doubt || changesDaily(profile.name, labels)) return;
  if (variation.drifts && (variation.isClustered(profile) || variation.moves(profile))) return;

  const local = new Set(valueCounts(values).flatMap(([label, count]) => (count === 1 ? label : [])));
  for (const cut of variation.cuts.filter(({ length }) => length > 1)) {
    const periodsOf = valueCounts(cut.flatMap((rows) => [...new Set(rows.map((row) => values[row] ?? null))]));
    for (const [label, count] of periodsOf) if (count === 1) local.add(label);
  }
  const fresh = variation.band((row) => local.has(values[row] as string), 0.08);
  if (fresh.seen > 0.02 || fresh.high >= 1) return;
  const evidence = `${labels.length} seen, ${local.size === 0 ? 'none' : local.size} rare`;
  return expectation({ kind: 'invalidValues', validValues: labels, ...under(fresh.high) }, evidence, profile);
}

function shapeOfText(profile: Profile, variation: Variation): Expectation | undefined {
  const { values } = profile;
  const texts = values.filter((value) => value !== null);
  // Prose has no shape, and costs the most to match.
  if (texts.some(({ length }) => length >= inferLimits.sampledLength)) return;
  for (const [pattern, misfit] of candidatePatterns(texts)) {
    const shape = new RegExp(pattern);
    const misses = values.map((value) => value !== null && !shape.test(value));
    if (misses.filter(Boolean).length > 0.02 * texts.length) continue;
    const band = variation.band((row) => misses[row] === true, 0.08);
    if (band.high < 0.15 || (band.seen === 0 && band.high < 1))
      return expectation({ kind: 'invalidValues', pattern, ...under(band.high) }, seenText(band, misfit), profile);
  }
  return undefined;
}

export function textExpectations(profile: Profile, variation: Variation): Expectation[] {
  const found = knownLabels(profile, variation) ?? shapeOfText(profile, variation);
  return found ? [found] : [];
}

/** The share of the commonest value moves when categories are lost, swapped or overwritten. */
export function mixExpectation(profile: Profile, variation: Variation): Expectation | undefined {
  const { values, personal, reading, name } = profile;
  const counts = valueCounts(values);
  const [top = '', count = 0] = counts[0] ?? [];
  const filled = values.filter((value) => value !== null).length;
  if (personal || counts.length < 2 || count < 0.25 * filled || top.length > 40 || top.includes('${')) return;
  if (variation.isClustered(profile) && variation.drifts && count < 0.9 * filled) return;
  if (changesDaily(name, [])) return;
  // Over time a number's commonest value changes, and so does any share of the rows where ever more have a value.
  if (variation.drifts && isNumber(profile) && counts.length > 3) return;
  if (variation.mostFilled(profile) > filled / values.length + 0.4) return;
  const band = variation.band((row) => values[row] === top, 0.25);
  const [low, high] = [Math.floor(100 * band.low), percentUp(band.high)];
  if (low === 0 && high === 100) return;
  const isBoolean = reading.declared.logicalType === 'boolean';
  const value: Scalar = isBoolean ? /^[t1]/i.test(top) : isNumber(profile) ? Number(top) : top;
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return;
  const threshold = { operator: 'between', value: low, upper: high } as const;
  const evidence = band.swing ? seenText(band, 'of the rows') : `${percentText(band.seen)} of the rows`;
  return expectation({ kind: 'share', values: [value], threshold, unit: 'percent' }, evidence, profile);
}

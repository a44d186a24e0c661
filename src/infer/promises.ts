// Turns what was seen into guarantees. Unless it is told to be strict, it takes only what the data is strong evidence for.

import { allColumns } from '../contract/columns.ts';
import type { Column, Table } from '../contract/model.ts';
import { draftColumn } from '../convert/draft.ts';
import { formatCount } from '../support/format-count.ts';
import { changesDaily } from './names.ts';
import type { Strictness } from './options.ts';
import { type Figures, type Profile, sampleTexts, withNested } from './profile.ts';

/** A first null is common after some thousand rows without one, and rare after so many. */
const rowsToRequire = 100_000;

/** A value seen only once means that others are yet to be seen. */
function closedSet({ valueCounts, name, reading, personal }: Profile): string[] | undefined {
  if (!valueCounts || reading.doubt || personal || [...valueCounts.values()].includes(1)) return undefined;
  const values = [...valueCounts.keys()].sort();
  return changesDaily(name, values) || values.some(({ length }) => length > 40) ? undefined : values;
}

function signBounds({ lowest, highest }: Figures, logicalType: string | undefined): Partial<Column> {
  if ((logicalType !== 'integer' && logicalType !== 'number') || lowest === undefined) return {};
  if (!lowest.startsWith('-')) return { minimum: '0' };
  return Number(highest) <= 0 ? { maximum: '0' } : {};
}

/** The most decimal places seen, when a format shows that they are the most there can be, or else enough values do. */
function scaleOf(profile: Profile, figures: Figures, isStrict: boolean): number | undefined {
  const { fewestPlaces, mostPlaces = 0, lowest, highest } = figures;
  if (mostPlaces < 1 || mostPlaces > 6 || Math.max(Math.abs(Number(lowest)), Math.abs(Number(highest))) > 1e18)
    return undefined;
  const atMost = new Set(sampleTexts(profile).filter(RegExp.prototype.test, new RegExp(`[.,]\\d{${mostPlaces}}$`)));
  const showsPadding = [...atMost].some((text) => /[.,]\d+0$/.test(text));
  const isPadded = fewestPlaces === mostPlaces && (showsPadding || (isStrict && mostPlaces === 2));
  return isPadded || (isStrict && atMost.size >= 20) ? mostPlaces : undefined;
}

const placesFor = ({ parent, figures }: Profile): number => (parent ? parent.figures?.filled : figures?.rows) ?? 0;

export const isFull = (profile: Profile): boolean =>
  !!profile.figures?.filled && profile.figures.filled === placesFor(profile);

export function promisedColumn(profile: Profile, strictness: Strictness): Column {
  const { name, reading, figures = { rows: 0, filled: 0 }, fields, items, personal } = profile;
  const { declared, value } = reading;
  const isStrict = strictness === 'strict';
  // A run counts an infinite float as mistyped.
  const hasInfinity = value.type.family === 'float' && /inf/i.test(`${figures.lowest} ${figures.highest}`);
  return draftColumn(name, {
    ...(!hasInfinity && { ...declared, ...(isStrict && signBounds(figures, declared.logicalType)) }),
    classification: personal?.classification,
    scale: scaleOf(profile, figures, isStrict),
    allowedValues: closedSet(profile),
    properties: fields?.map((field) => promisedColumn(field, strictness)),
    items: items && promisedColumn(items, strictness),
  });
}

export function requireWhatIsFull(table: Table, profiles: Profile[], strictness: Strictness): void {
  const seen = profiles.flatMap(withNested);
  for (const [index, { column, path }] of allColumns(table.columns).entries()) {
    const profile = seen[index];
    if (!profile || !isFull(profile)) continue;
    const isKey = path.length === 1 && table.primaryKey.includes(column.name);
    if (isKey || strictness === 'strict' || (strictness === 'normal' && placesFor(profile) >= rowsToRequire))
      column.required = true;
  }
}

/** What was seen, for the comment beside a column. Where it has expectations, their comments say that. */
export function observations(profile: Profile, column: Column, hasExpectations: boolean): string {
  const { figures, valueCounts, reading, personal } = profile;
  if (!figures?.filled) return ['no values seen', personal?.evidence].filter(Boolean).join('; ');
  const missing = hasExpectations ? 0 : placesFor(profile) - figures.filled;
  const share = (100 * missing) / placesFor(profile);
  const showsValues = !personal && !hasExpectations;
  const tidy = (text: string | undefined): string | undefined => text?.replace(/^(-?\d+)\.0$/, '$1');
  return [
    personal?.evidence,
    showsValues && figures.lowest !== undefined && `seen ${tidy(figures.lowest)} to ${tidy(figures.highest)}`,
    showsValues &&
      valueCounts &&
      !column.allowedValues &&
      valueCounts.size * 2 <= figures.filled &&
      `seen ${[...valueCounts.keys()].sort().join(', ')}`,
    missing > 0 && (share < 1 || share > 99 ? `${formatCount(missing)} missing` : `${Math.round(share)} % missing`),
    reading.doubt,
  ]
    .filter(Boolean)
    .join('; ');
}

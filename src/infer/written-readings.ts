import type { Column, LogicalType } from '../contract/model.ts';
import { draftColumn } from '../convert/draft.ts';
import { dateFormatOf } from '../formats/csv/date-format.ts';
import { type NumberFormat, numberFormatOf, plainNumberSql } from '../formats/csv/number-format.ts';
import type { Value } from '../sql/dialect.ts';
import { readJson, valueFromJson } from '../sql/duckdb/json-values.ts';
import { readText, readType, writtenValue } from '../sql/duckdb/text-values.ts';
import { quoteText } from '../support/sql-text.ts';
import { dateFormats, dayFirstProof } from './date-formats.ts';
import { keyOf, type Profile, type Reading, sampleTexts } from './profile.ts';

/** Readings of CSV text and JSON. Each uses the reader that a run would use, so a run accepts what fits here. */

export interface ValueFormats {
  numbers: NumberFormat;
  dateFormat: string | undefined;
  /** False when the contract will have no place for formats. */
  allowsFormats: boolean;
}

export const plainNumbers: NumberFormat = { decimal: '.', grouped: false, declared: false };

/** Zeros in front, a plus sign or too many digits make a code, such as a postcode or a phone number. */
function numberShapes({ decimal, grouped }: NumberFormat): { integer: RegExp; number: RegExp } {
  const whole = `(0|[1-9]\\d{0,17}${grouped ? `|[1-9]\\d{0,2}([${decimal === '.' ? ',' : '.'}]\\d{3})+` : ''})`;
  return {
    integer: new RegExp(`^(-?${whole}|nan)$`, 'i'),
    number: new RegExp(`^((-?${whole}|[+-]?(${whole}[${decimal}]\\d*|[${decimal}]\\d+))(e[+-]?\\d+)?|nan)$`, 'i'),
  };
}

/** One format for the whole table, as a run has. */
export function numberFormat(profiles: Profile[], declared: '.' | ',' | undefined): NumberFormat {
  const looksNumeric = (value: string): boolean => /^([+-]?[\d.,]*\d(e[+-]?\d+)?|nan)$/i.test(value);
  const values = profiles.flatMap(({ typing, sample }) =>
    typing === 'text' && sample.every(looksNumeric) ? sample : [],
  );
  const found = numberFormatOf(values, declared);
  // Whatever is not plain is written to the contract, and so counts as declared.
  return 'ambiguous' in found || !found.grouped ? plainNumbers : { ...found, declared: true };
}

function candidates(
  profile: Profile,
  formats: ValueFormats,
): (Partial<Column> & { isUnproved?: boolean | undefined })[] {
  const { sample, typing, name } = profile;
  const all = (shape: RegExp): boolean => sample.every((value) => shape.test(value));
  const typed = (logicalType: LogicalType, fits: boolean): Partial<Column>[] => (fits ? [{ logicalType }] : []);
  const dates = () =>
    dateFormats(sampleTexts(profile), formats.dateFormat).filter(({ format }) => !format || formats.allowsFormats);
  if (typing === 'json') {
    if (all(/^"/)) return [...dates(), { logicalType: 'string' }];
    return [
      ...typed('object', all(/^\{/)),
      ...typed('array', all(/^\[/)),
      ...typed('boolean', all(/^(true|false)$/)),
      ...typed('integer', all(/^-?\d+$/)),
      ...typed('number', all(/^(-?\d|NaN)/)),
    ];
  }
  const shapes = numberShapes(formats.numbers);
  const hasDigits = sample.some((value) => /\d/.test(value));
  const numbers = [
    ...typed('integer', hasDigits && all(shapes.integer)),
    ...typed('number', hasDigits && all(shapes.number)),
  ];
  // 20260131 is a number unless the column's name says otherwise.
  const narrow = /date|day|(^|_)dt$/i.test(name) ? [...dates(), ...numbers] : numbers.length > 0 ? numbers : dates();
  return [...typed('boolean', all(/^(true|false)$/i)), ...narrow, { logicalType: 'string' }];
}

function doubtAbout(profile: Profile, formats: ValueFormats): string | undefined {
  const values = sampleTexts(profile);
  if (!formats.allowsFormats) {
    const [withFormats] = candidates(profile, {
      ...formats,
      allowsFormats: true,
      numbers: numberFormat([profile], undefined),
    });
    const hasFormat = withFormats?.logicalType !== 'string' && profile.disproved.size === 0;
    if (hasFormat) return "kept as text: Akad's format cannot say how these values are spelt, and ODCS can";
  }
  if (values.every((value) => /^-?[1-9]\d{0,2}(,\d{3})?$/.test(value)) && values.some((value) => value.includes(','))) {
    return profile.typing === 'text'
      ? 'kept as text: 1,234 has two readings. Choose with --decimal-separator'
      : undefined;
  }
  const hasShortYears =
    values.every((value) => /^\d\d?[/-]\w{1,3}[/-]\d\d\b/.test(value)) && dateFormatOf(values).kind === 'shortYear';
  if (hasShortYears) return 'kept as text: two-digit years have more than one reading. Choose with --date-format';
  const shareOf = (shape: RegExp): number => values.filter((value) => shape.test(value)).length / values.length;
  const numbers = profile.typing === 'text' ? shareOf(/^[+-]?[\d.,]*\d$/) : 0;
  if (numbers >= 0.75 && numbers < 1 && shareOf(/^0\d/) === 0)
    return 'kept as text: most values are numbers, but not all';
  const looksLikeDates = shareOf(/^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})($|[T ]\d)/) >= 0.75;
  return looksLikeDates ? 'kept as text: most values look like dates, but no one format fits them all' : undefined;
}

/** The narrowest reading that the sample allows and no value has disproved. */
export function writtenReading(profile: Profile, formats: ValueFormats): Reading {
  const { raw, sample, disproved } = profile;
  const { text = raw.sql, json, missing } = raw.written ?? {};
  // With no values yet, the first one found disproves having no type.
  if (sample.length === 0) return { declared: {}, value: raw, misfit: () => `NOT ${missing}` };
  const chosen = candidates(profile, formats).find((declared) => !disproved.has(keyOf({ declared })));
  if (!chosen) return { declared: {}, value: raw, doubt: 'has no type: its values are of several kinds' };

  const { isUnproved, ...declared } = chosen;
  const column = draftColumn(profile.name, declared);
  const plainNumber = plainNumberSql(formats.numbers, profile.name);
  const asValue = (read: string): Value =>
    json ? valueFromJson(read, json, column) : writtenValue(read, text, readType(column));
  const value = asValue(`(${json ? readJson(json, column) : readText(text, column, { plainNumber })})`);
  const misfit = (read: string): string => asValue(read).written?.mistyped ?? '1 = 0';
  if (declared.logicalType === 'string')
    return { declared, value, misfit: json ? misfit : undefined, doubt: doubtAbout(profile, formats) };
  if (declared.logicalType !== 'integer' && declared.logicalType !== 'number') {
    return {
      declared,
      value,
      misfit,
      proof: isUnproved ? `regexp_matches(${text}, ${quoteText(dayFirstProof)})` : undefined,
    };
  }

  const written = json ?? text;
  const mark = quoteText(json ? '.' : formats.numbers.decimal);
  const [hasMark, hasExponent] = [
    `contains(${written}, ${mark})`,
    `(contains(${written}, 'e') OR contains(${written}, 'E'))`,
  ];
  const isCode = `${text} GLOB '0[0-9]*' OR ((starts_with(${text}, '+') OR strlen(${text}) > 24) AND NOT ${hasMark})`;
  const misfits = [...(json ? [] : [isCode]), ...(declared.logicalType === 'integer' ? [hasMark, hasExponent] : [])];
  const places = `CASE WHEN ${hasExponent} THEN 99 WHEN ${hasMark} THEN strlen(${written}) - strpos(${written}, ${mark}) WHEN ${written} IS NOT NULL THEN 0 END`;
  return {
    declared,
    value,
    misfit: (read) => [misfit(read), ...misfits].join(' OR '),
    places: declared.logicalType === 'number' ? places : undefined,
  };
}

const nullMarkers = new Set(['NULL', 'null', 'Null', 'NA', 'N/A', 'n/a', '#N/A', '\\N', 'None', '-']);

/** The words for "no value" that alone keep a column of CSV from having a type. */
export function nullMarkersIn(profile: Profile, formats: ValueFormats): string[] {
  const markers = profile.typing === 'text' ? profile.sample.filter((value) => nullMarkers.has(value)) : [];
  const sample = markers.length > 0 ? profile.sample.filter((value) => !nullMarkers.has(value)) : [];
  if (sample.length === 0) return [];
  const others = { ...profile, sample };
  const [narrowest] = candidates(others, { ...formats, numbers: numberFormat([others], undefined) });
  return narrowest?.logicalType === 'string' ? [] : [...new Set(markers)];
}

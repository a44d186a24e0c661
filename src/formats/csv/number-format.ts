// Finds how a file writes its numbers.

import { quoteText } from '../../support/sql-text.ts';

/** Starts the message of an error that SQL raises about the data, so that the driver can pass it on as it is. */
export const ambiguityMark = 'Ambiguous data: ';

export interface NumberFormat {
  decimal: '.' | ',';
  /** Thousands may be set apart by the other mark. */
  grouped: boolean;
  /** The contract names the decimal mark, so `1.234` has one reading. */
  declared: boolean;
  /** Thousands are set apart by spaces, as in French. */
  spaced?: boolean;
}

const groupedBy = (mark: string): string => `[+-]?[1-9]\\d{0,2}([${mark}]\\d{3})+`;
const spaces = ' \u00a0\u202f';
const withSpaces = `${groupedBy(spaces)}([.,]\\d+)?`;
const eitherWay = (mark: string): string => `[+-]?[1-9]\\d{0,2}[${mark}]\\d{3}`;
const compiled = new Map<string, RegExp>();
const is = (pattern: string) => {
  const whole = compiled.get(pattern) ?? new RegExp(`^(?:${pattern})$`);
  compiled.set(pattern, whole);
  return (value: string): boolean => whole.test(value);
};

/** Values that make sense only when `decimal` is the decimal mark. */
function votesFor(decimal: string, other: string, values: string[]): number {
  const fits = is(`[+-]?\\d*[${decimal}]\\d+([eE][+-]?\\d+)?|${groupedBy(other)}([${decimal}]\\d+)?`);
  const isAmbiguous = is(eitherWay('.,'));
  return values.filter((value) => fits(value) && !isAmbiguous(value)).length;
}

function markFormatOf(values: string[], declared: '.' | ',' | undefined): NumberFormat | { ambiguous: string } {
  if (declared) return { decimal: declared, grouped: true, declared: true };
  const [commas, points] = [votesFor(',', '.', values), votesFor('.', ',', values)];
  if (commas > points) return { decimal: ',', grouped: true, declared: false };
  const ambiguous = values.find(is(eitherWay(',')));
  if (ambiguous !== undefined && points === 0) return { ambiguous };
  const isClearlyGrouped = is(`${groupedBy(',')}(\\.\\d+|,\\d{3})`);
  return { decimal: '.', grouped: values.some(isClearlyGrouped), declared: false };
}

/** From some of a file's numbers. Returns an example instead when they can be read both ways. */
export function numberFormatOf(
  values: string[],
  declared: '.' | ',' | undefined,
): NumberFormat | { ambiguous: string } {
  if (!declared && !values.some((value) => /,|\..*\./.test(value)))
    return { decimal: '.', grouped: false, declared: false };
  const hasSpaces = is(withSpaces);
  const found = markFormatOf(
    values.map((value) => (hasSpaces(value) ? value.replace(/\s/g, '') : value)),
    declared,
  );
  return 'decimal' in found && found.decimal === ',' && values.some(hasSpaces) ? { ...found, spaced: true } : found;
}

export const decimalHint = 'Set the server\'s "decimalSeparator" key to "." or ",".';

/** SQL that turns the file's numbers into plain ones. Unset when they already are. */
export function plainNumberSql(
  { decimal, grouped, declared, spaced }: NumberFormat,
  where: string,
): ((text: string) => string) | undefined {
  if (decimal === '.' && !grouped) return undefined;
  const mark = decimal === '.' ? ',' : '.';
  const matches = (text: string, pattern: string): string => `regexp_full_match(${text}, ${quoteText(pattern)})`;
  const withPoint = (text: string): string => (decimal === ',' ? `replace(${text}, ',', '.')` : text);
  const complaint = `${ambiguityMark}${where} has decimal commas and also a number like 1.234, which has two readings. ${decimalHint}`;
  return (text) =>
    `(CASE ${spaced ? `WHEN ${matches(text, `${groupedBy(spaces)}(,\\d+)?`)} THEN translate(${text}, ',${spaces}', '.')` : ''}
      WHEN NOT contains(${text}, '${mark}') THEN ${withPoint(text)}
      ${decimal === ',' && !declared ? `WHEN ${matches(text, eitherWay('.'))} THEN error(${quoteText(complaint)})` : ''}
      WHEN ${matches(text, `${groupedBy(mark)}([${decimal}]\\d+)?`)} THEN ${withPoint(`replace(${text}, '${mark}', '')`)} END)`;
}

// What the names of columns and tables suggest.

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

export const hasKeyName = (name: string): boolean => keyWords.test(wordsOf(name).at(-1) ?? '');

/** What one of a table's rows may be called, without separators: `order_lines` gives `orderline` and `line`, among others. */
export function rowNames(table: string): string[] {
  const words = wordsOf(table).filter((word) => !/^\d+$/.test(word));
  return words
    .map((_, first) => words.slice(first).join(''))
    .flatMap((name) => [name, name.replace(/s$/, ''), name.replace(/es$/, ''), name.replace(/ies$/, 'y')]);
}

/** `id`, or `order_id` in `orders` or `daily_orders`. */
export function namesTheRow(name: string, table: string): boolean {
  const joined = wordsOf(name).join('');
  if (/^(id|pk|uuid|guid)$/.test(joined)) return true;
  return rowNames(table).some((row) => joined.startsWith(row) && keyWords.test(joined.slice(row.length)));
}

/** Batch numbers and dates are few in one file, and others in the next. */
export function changesDaily(name: string, values: string[]): boolean {
  const periodic = /^(id|uuid|batch|run|file|filename|date|day|weekday|week|month|quarter|year|period|version)$/;
  return (
    periodic.test(wordsOf(name).at(-1) ?? '') ||
    values.some((value) => (values.length === 1 ? /\d/ : /\d{4}/).test(value))
  );
}

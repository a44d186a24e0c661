/** Two stray quotes, such as ditto or inch marks, can make one well-formed cell of all the rows between them. */

/** `INV-204` and `PO-17` have one shape. Unset without a digit, since all words are alike. */
export function shapeOf(cell: string): string | undefined {
  return /\d/.test(cell)
    ? cell
        .trim()
        .replace(/\d+/g, '9')
        .replace(/\p{L}+/gu, 'a')
    : undefined;
}

/**
 * Whether a record with line breaks inside quotes reads as well without its quotes: each line has the header's
 * `width`, and the lines agree in the shape of a column. Text hardly ever holds tabs, so there the width is enough.
 */
export function looksFolded(
  bytes: Buffer,
  start: number,
  end: number,
  { delimiter, width }: { delimiter: string; width: number },
): boolean {
  let firstEnd = start;
  while (firstEnd < end && bytes[firstEnd] !== 0x0a && bytes[firstEnd] !== 0x0d) firstEnd++;
  if (width < 2 || bytes.toString('utf8', start, firstEnd).split(delimiter).length !== width) return false;

  const lines = bytes.toString('utf8', start, end).split(/[\r\n]+/);
  const rows = lines.map((line) => line.split(delimiter));
  const [first = []] = rows;
  if (rows.some(({ length }) => length !== width)) return false;
  if (delimiter === '\t') return true;
  // One comma on the second line of a note is no coincidence worth refusing a file for.
  if ((rows.length - 1) * (width - 1) < 2) return false;
  return first.map(shapeOf).some((shape, column) => shape && rows.every((row) => shapeOf(row[column] ?? '') === shape));
}

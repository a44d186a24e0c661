// Notes on what a conversion could not carry over.

/** Something that a conversion left out or changed. */
export interface Note {
  /** The table or column that it is about, such as `orders.lines[].sku`. */
  path: string;
  message: string;
}

export function formatNotes(heading: string, notes: Note[]): string {
  return [`${heading}:`, ...notes.map(({ path, message }) => `  ${singleLine(`${path}: ${message}`)}`)].join('\n');
}

/** For comments and terminals, where a line break or control character would end the text. */
export function singleLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').trim();
}

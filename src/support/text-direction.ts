// Keeps a value from reordering the text around it on a page.

/** Writes Unicode's embedding, override and isolate characters as escapes, such as `\u202e`. */
export function withVisibleDirection(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

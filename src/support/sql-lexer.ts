import { present } from './present.ts';

/** Splits SQL into its pieces. What they mean is for the caller. */

const kinds = ['space', 'comment', 'text', 'name', 'number', 'word', 'symbol'] as const;
export type PieceKind = (typeof kinds)[number];

/** A pattern for each kind of piece. They are tried in the order of `kinds`. */
export type Forms = Record<PieceKind, string>;

export interface Piece {
  kind: PieceKind;
  written: string;
  start: number;
}

/** Takes plain characters a run at a time, so that a value of many megabytes does not overflow the matcher's stack. */
export function quotedForm(quote: string, backslashEscapes: boolean): string {
  return backslashEscapes
    ? String.raw`${quote}(?:[^${quote}\\]+(?=[${quote}\\])|${quote}${quote}|\\.)*${quote}`
    : `(?:${quote}[^${quote}]*${quote})+`;
}

/** Standard SQL, and names in backticks. A caller replaces the forms in which its SQL differs. */
export const standardForms: Forms = {
  space: '[ \\t\\r\\n\\f]+',
  comment: String.raw`--[^\n]*|/\*.*?\*/`,
  text: quotedForm("'", false),
  name: `${quotedForm('"', false)}|${quotedForm('`', false)}`,
  number: String.raw`\d+\.?\d*(?:[eE][+-]?\d+)?`,
  word: String.raw`[\p{L}_][\p{L}\p{M}\p{N}_$]*`,
  symbol: '.',
};

/** Every character is in one piece. A quote or comment that is never closed comes as a symbol. */
export function* scanSql(sql: string, forms: Forms = standardForms): Generator<Piece> {
  const pattern = new RegExp(kinds.map((kind) => `(?<${kind}>${forms[kind]})`).join('|'), 'gsu');
  for (const { 0: written, index: start, groups = {} } of sql.matchAll(pattern)) {
    yield { kind: kinds.find((kind) => groups[kind]) ?? 'symbol', written, start };
  }
}

const escapes: Record<string, string> = { n: '\n', r: '\r', t: '\t', 0: '\0' };

/** What a text or a quoted name holds. It may have a prefix, as in `N'…'`. */
export function unquote(written: string, backslashEscapes: boolean): string {
  const quote = present(written.at(-1));
  const body = written.slice(quote === ']' ? 1 : written.indexOf(quote) + 1, -1);
  if (!backslashEscapes) return body.replaceAll(quote + quote, quote);
  return body.replace(/\\(.)|(['"])\2/gs, (pair, escaped?: string) =>
    escaped === undefined ? (pair[0] === quote ? quote : pair) : (escapes[escaped] ?? escaped),
  );
}

// The tokeniser of business-rule expressions.

import { TrothError } from '../../support/errors.ts';

export interface Token {
  kind: 'number' | 'text' | 'name' | 'quotedName' | 'symbol' | 'end';
  /** For text, with its escapes resolved. */
  value: string;
  offset: number;
}

export function syntaxError(cause: string, offset: number, hint?: string): TrothError {
  return new TrothError('invalid-expression', `${cause} at character ${offset + 1}`, { hint });
}

const patterns: [Token['kind'], RegExp][] = [
  ['number', /(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?/iy],
  ['text', /r?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/iy],
  ['quotedName', /`(?:[^`]|``)+`/y],
  ['name', /[\p{L}_][\p{L}\p{N}\p{M}_]*/uy],
  ['symbol', /\*\*|\/\/|[=!<>]=|&&|\|\||<>|[-+*/%<>()[\],.&|~=]/y],
];

const escapes: Record<string, string> = {
  n: '\n',
  t: '\t',
  r: '\r',
  '\\': '\\',
  "'": "'",
  '"': '"',
  a: '\x07',
  b: '\b',
  f: '\f',
  v: '\v',
};

/** As in Python, an unknown escape such as `\d` keeps its backslash. */
function unquote(literal: string): string {
  if (/^r/i.test(literal)) return literal.slice(2, -1);
  return literal
    .slice(1, -1)
    .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/g, (whole, code: string) =>
      code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (escapes[code] ?? whole),
    );
}

function tokenAt(source: string, offset: number): { token: Token; length: number } {
  for (const [kind, pattern] of patterns) {
    pattern.lastIndex = offset;
    const [text] = pattern.exec(source) ?? [];
    if (text === undefined) continue;
    let value = text;
    if (kind === 'text') value = unquote(text);
    if (kind === 'quotedName') value = text.slice(1, -1).replaceAll('``', '`');
    if (kind === 'number') value = text.replaceAll('_', '');
    return { token: { kind, value, offset }, length: text.length };
  }
  const character = source.charAt(offset);
  if (/[\r\n]/.test(character)) throw syntaxError('A line break', offset, 'Fold a long expression with >- in YAML.');
  throw syntaxError(/['"`]/.test(character) ? 'A quote that is never closed' : `Unexpected ${character}`, offset);
}

export function tokenize(expression: string): Token[] {
  const source = expression.trim();
  const tokens: Token[] = [];
  for (let offset = 0; offset < source.length; ) {
    if (/[ \t]/.test(source.charAt(offset))) {
      offset++;
      continue;
    }
    const { token, length } = tokenAt(source, offset);
    tokens.push(token);
    offset += length;
  }
  return [...tokens, { kind: 'end', value: '', offset: source.length }];
}

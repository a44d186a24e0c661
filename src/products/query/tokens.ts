// Splits a query as DuckDB and PostgreSQL do, so that parts of it can be replaced before the engine parses it.
import { TrothError } from '../../support/errors.ts';
import { type Forms, quotedForm, scanSql, standardForms, unquote } from '../../support/sql-lexer.ts';

export interface Token {
  kind: 'word' | 'name' | 'text' | 'number' | 'parameter' | 'symbol' | 'group' | 'generated';
  /** For a group, its opening bracket. */
  written: string;
  /** The white space before it. A comment counts as a space. */
  gap: string;
  /** What is between a group's brackets. */
  items?: Token[];
}

const deepestComment = 8;
const closers: Record<string, string> = { '(': ')', '[': ']', '{': '}' };

function blockComment(depth: number): string {
  return String.raw`/\*(?:(?!/\*|\*/).${depth > 1 ? `|${blockComment(depth - 1)}` : ''})*\*/`;
}

const forms: Forms = {
  ...standardForms,
  comment: String.raw`--[^\r\n]*|${blockComment(deepestComment)}`,
  text: String.raw`[eE]${quotedForm("'", true)}|${quotedForm("'", false)}|(?<tag>\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$).*?\k<tag>`,
  name: quotedForm('"', false),
  word: String.raw`${standardForms.word}|\$[\p{L}\p{N}_]*\$?`,
  symbol: String.raw`::|<>|[!<>]=|/\*|.`,
};

export function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];
  let gap = '';
  for (const { kind, written } of scanSql(sql, forms)) {
    if (kind === 'space' || kind === 'comment') gap += kind === 'space' ? written : ' ';
    else if (/^(['"]|\/\*|\$\w*\$)$/.test(written)) {
      throw new TrothError('query-failed', `syntax error: ${written} is never closed`);
    } else {
      tokens.push({ kind: kind === 'word' && written.startsWith('$') ? 'parameter' : kind, written, gap });
      gap = '';
    }
  }
  return tokens;
}

/** Gathers what stands in brackets into groups. A bracket without a partner stays a symbol. */
export function nest(tokens: Token[]): Token[] {
  const nested: Token[] = [];
  const opened: [number, Token][] = [];
  for (const token of tokens) {
    const [start, opener] = opened.at(-1) ?? [];
    if (opener && start !== undefined && token.written === closers[opener.written]) {
      opened.pop();
      nested.push({ ...opener, kind: 'group', items: nested.splice(start).slice(1) });
      continue;
    }
    if (token.kind === 'symbol' && token.written in closers) opened.push([nested.length, token]);
    nested.push(token);
  }
  return nested;
}

export function render(tokens: Token[]): string {
  return tokens
    .map(({ gap, written, items }) => gap + written + (items ? render(items) + closers[written] : ''))
    .join('');
}

/** Applies `change` to the items of every group, innermost first, and then to the whole. */
export function rewrite(tokens: Token[], change: (tokens: Token[]) => Token[]): Token[] {
  return change(tokens.map((token) => (token.items ? { ...token, items: rewrite(token.items, change) } : token)));
}

export function generated(sql: string): Token {
  return { kind: 'generated', written: sql, gap: ' ' };
}

/** An unquoted word in lower case, or a symbol. Empty for anything else. */
export function keywordOf(token: Token | undefined): string {
  return token?.kind === 'word' || token?.kind === 'symbol' ? token.written.toLowerCase() : '';
}

/** A word or a quoted name, in lower case. Empty for anything else. */
export function nameOf(token: Token | undefined): string {
  if (token?.kind === 'name') return unquote(token.written, false).toLowerCase();
  return token?.kind === 'word' ? token.written.toLowerCase() : '';
}

/** What a plain `'…'` holds. */
export function textOf(token: Token | undefined): string | undefined {
  return token?.kind === 'text' && token.written.startsWith("'") ? unquote(token.written, false) : undefined;
}

export function splitAt(tokens: Token[], symbol: ',' | ';'): Token[][] {
  let part: Token[] = [];
  const parts = [part];
  for (const token of tokens) {
    if (keywordOf(token) !== symbol) part.push(token);
    else {
      part = [];
      parts.push(part);
    }
  }
  return parts.filter(({ length }) => length > 0);
}

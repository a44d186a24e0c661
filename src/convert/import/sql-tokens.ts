// Tokenises a DDL script from any database.

import { type Place, TrothError } from '../../support/errors.ts';
import { type Forms, type Piece, quotedForm, scanSql, unquote } from '../../support/sql-lexer.ts';
import { quoteName } from '../../support/sql-text.ts';
import { importLimits } from './source.ts';

export interface Token {
  /** A `name` was quoted. A `group` is whatever stands between brackets. */
  kind: 'word' | 'name' | 'text' | 'number' | 'symbol' | 'group';
  /** Unquoted and unescaped; for a group, its opening bracket. */
  value: string;
  /** A word in upper case, or a symbol; otherwise empty. */
  key: string;
  children: Token[];
  start: number;
  end: number;
  /** Stands in a query for what the script has here. */
  rewritten?: string;
}

export interface SqlText {
  text: string;
  file: string;
  /** Whether a backslash escapes the next character in every string, as in MySQL. */
  backslashes: boolean;
  /** Whether it does so in a name too, as in BigQuery. */
  backslashesInNames: boolean;
}

const closers: Record<string, string> = { '(': ')', '[': ']', '<': '>' };

/** A script may come from any database, so it has the forms of them all. */
function scriptForms({ backslashes, backslashesInNames }: SqlText): Forms {
  const escaped = quotedForm("'", true);
  const anyOf = (...forms: (RegExp | string)[]): string =>
    forms.map((form) => (typeof form === 'string' ? form : form.source)).join('|');
  return {
    space: /\s+/.source,
    comment: anyOf(
      /(?:--|#(?=\s))[^\r\n]*|\/\*.*?\*\//,
      // psql's commands, and the rows of a dump.
      /(?<=^|\n)\\[^\r\n]*|(?<=^|\n)COPY [^\r\n]* FROM stdin;.*?\n\\\./,
    ),
    text: anyOf(
      `[Ee]${escaped}`,
      backslashes ? `(?:N|_\\w+)?${escaped}` : `N?${quotedForm("'", false)}`,
      /\$(?<tag>[A-Za-z_]\w*|)\$.*?\$\k<tag>\$/,
    ),
    name: anyOf(
      quotedForm('"', backslashes),
      quotedForm('`', backslashesInNames),
      // SQL Server's brackets, unless they follow a type or hold a list.
      /(?<![\w)\]"]|ARRAY\s)\[(?![\d\s]*\]|\s*')(?:[^\]]|\]\]){1,256}\]/,
    ),
    number: /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w)/.source,
    word: /[\p{L}\p{N}_@#][\p{L}\p{M}\p{N}_$#]*/u.source,
    symbol: /::|<=|>=|<>|!=|!?~\*?|\/\*|./.source,
  };
}

export function placeIn({ text, file }: SqlText, offset: number): Place {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return { file, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

function contentOf({ kind, written }: Piece, { backslashes, backslashesInNames }: SqlText): string {
  if (kind === 'name')
    return unquote(written, written[0] === '`' ? backslashesInNames : written[0] === '"' && backslashes);
  if (kind !== 'text') return written;
  const tag = /^\$\w*\$/.exec(written)?.[0];
  return tag ? written.slice(tag.length, -tag.length) : unquote(written, backslashes || /^e/i.test(written));
}

/** The tokens of a script, with brackets nested. */
export function tokenise(sql: SqlText): Token[] {
  const top: Token[] = [];
  const open: Token[] = [];
  let count = 0;
  const refuse = (message: string, offset: number): never => {
    const hint = /quote/.test(message)
      ? 'If backslashes escape quotes in this file, name its dialect with --dialect.'
      : undefined;
    throw new TrothError('sql-syntax', message, { place: placeIn(sql, offset), hint });
  };
  for (const piece of scanSql(sql.text, scriptForms(sql))) {
    const { kind, written, start } = piece;
    if (kind === 'space' || kind === 'comment') continue;
    if (++count > importLimits.tokens)
      refuse(`The script has more than ${importLimits.tokens} tokens; dump only the schema`, start);
    const value = contentOf(piece, sql);
    const key = kind === 'word' ? value.toUpperCase() : kind === 'symbol' ? value : '';
    const token: Token = { kind, value, key, children: [], start, end: start + written.length };
    const group = open.at(-1);
    const siblings = group?.children ?? top;
    if (/^['"`]$/.test(key)) refuse('This quote is never closed', start);
    if (key === '/*') refuse('This comment is never closed', start);
    if (group && key === closers[group.value]) {
      group.end = token.end;
      open.pop();
    } else if (key === ')' || key === ']') {
      refuse(`This ${key} closes nothing`, start);
    } else if (
      key === '(' ||
      key === '[' ||
      (key === '<' &&
        /^(ARRAY|STRUCT|MAP|RANGE)$/.test(siblings.at(-1)?.key ?? '') &&
        !/^[\s\d]*[\d-]/.test(sql.text.slice(token.end, token.end + 9)))
    ) {
      const opened: Token = { ...token, kind: 'group', key: '' };
      siblings.push(opened);
      if (open.push(opened) > importLimits.depth * 3)
        refuse(`Brackets are nested more than ${importLimits.depth * 3} deep`, start);
    } else {
      siblings.push(token);
    }
  }
  const unclosed = open.at(-1);
  return unclosed ? refuse(`This ${unclosed.value} is never closed`, unclosed.start) : top;
}

/** The non-empty runs of tokens between separators. */
export function splitAt(tokens: Token[], separator: string): Token[][] {
  const runs: Token[][] = [[]];
  for (const token of tokens) {
    if (token.key === separator) runs.push([]);
    else runs.at(-1)?.push(token);
  }
  return runs.filter((run) => run.length > 0);
}

/** The tokens after the first place where these keywords stand in a row. */
export function after(tokens: Token[], ...keys: string[]): Token[] | undefined {
  const index = tokens.findIndex((_, start) => keys.every((key, offset) => tokens[start + offset]?.key === key));
  return index < 0 ? undefined : tokens.slice(index + keys.length);
}

export function written({ text }: SqlText, tokens: Token[]): string {
  return text.slice(tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0);
}

/** As `written`, for a query: SQL Server's `[name]` and `N'text'` take the standard forms. */
export function asQueryText(sql: SqlText, tokens: Token[]): string {
  const flat = (some: Token[]): Token[] => some.flatMap((one) => (one.kind === 'group' ? flat(one.children) : one));
  let [text, copied] = ['', tokens[0]?.start ?? 0];
  for (const token of flat(tokens)) {
    const own = written(sql, [token]);
    const isBracketed = token.kind === 'name' && own.startsWith('[');
    const standard = isBracketed ? quoteName(token.value) : own.replace(/^N(?=')/, '');
    text += sql.text.slice(copied, token.start) + (token.rewritten ?? standard);
    copied = token.end;
  }
  return text + sql.text.slice(copied, tokens.at(-1)?.end ?? 0);
}

/** A dotted name at the start of the tokens, and what follows it. */
export function dottedName(tokens: Token[]): [parts: string[], rest: Token[]] {
  let end = 1;
  while (tokens[end]?.key === '.' || tokens[end]?.key === '-') end += 2;
  const parts = splitAt(tokens.slice(0, end), '.').map((part) => part.map((token) => token.value).join(''));
  return [parts, tokens.slice(end)];
}

/** The first word of each comma-separated part of the first group: the columns of a key. */
export function nameList(tokens: Token[] | undefined): string[] {
  const group = tokens?.find((token) => token.kind === 'group');
  return splitAt(group?.children ?? [], ',').map(([first]) => first?.value ?? '');
}

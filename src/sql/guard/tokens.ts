// Tokenises a query as its server would.

import { TrothError } from '../../support/errors.ts';
import { type Forms, quotedForm, scanSql, standardForms, unquote } from '../../support/sql-lexer.ts';

/** How one database splits SQL. */
export interface Lexis {
  /** The characters that open a quoted name. Any other of `'` and `"` opens text. */
  nameQuotes: string;
  /** Whether a backslash escapes the next character in text. */
  backslashEscapes: boolean;
  /** What starts a comment that runs to the end of the line. */
  lineComment: RegExp;
  tripleQuotes?: boolean;
  /** Set where `payload:from` is a field of a JSON value, so that a word after a colon is no keyword. */
  colonPaths?: boolean;
}

export interface Token {
  kind: 'word' | 'name' | 'text' | 'number' | 'symbol';
  /** A word in lower case, a quoted name without its quotes, anything else as written. */
  value: string;
  written: string;
  /** Empty when it touches the token before it. */
  gap: string;
}

export function refuseQuery(why: string, hint?: string): never {
  throw new TrothError('query-refused', `The SQL was not run: ${why}`, { hint });
}

function formsOf({ nameQuotes, backslashEscapes, lineComment, tripleQuotes }: Lexis): Forms {
  const textQuotes = ["'", '"'].filter((quote) => !nameQuotes.includes(quote));
  const texts = [
    ...(tripleQuotes ? textQuotes.map((quote) => String.raw`${quote}{3}(?:[^\\]|\\.)*?${quote}{3}`) : []),
    ...textQuotes.map((quote) => quotedForm(quote, backslashEscapes)),
  ];
  const names = [...nameQuotes].map((quote) => (quote === '[' ? String.raw`\[[^\]]*\]` : quotedForm(quote, false)));
  return {
    ...standardForms,
    comment: String.raw`(?:${lineComment.source})[^\n]*|/\*.*?\*/`,
    text: texts.join('|'),
    name: names.join('|'),
  };
}

/** Refuses the forms that a server might split differently from this, so that nothing can hide in them. */
export function tokenize(sql: string, lexis: Lexis): Token[] {
  const tokens: Token[] = [];
  let gap = '';
  for (const { kind, written } of scanSql(sql, formsOf(lexis))) {
    if (kind === 'space' || kind === 'comment') {
      // Some servers nest comments, run what is in `/*! … */`, or carry a line comment over a backslash.
      const ambiguous = written.startsWith('/*') ? /^..(M?!|.*\/\*)/s : /\\\r?$|\r./s;
      if (kind === 'comment' && ambiguous.test(written))
        refuseQuery('it holds a comment that servers read in different ways');
      gap += ' ';
      continue;
    }
    const touching = gap === '' ? tokens.at(-1) : undefined;
    if (kind === 'symbol' && /['"`]/.test(written)) refuseQuery(`a ${written} is never closed`);
    if (
      kind === 'symbol' &&
      (/[$\\]|[^ -~]/.test(written) ||
        (written === '*' && touching?.value === '/') ||
        (written === '&' && touching?.value === 'u'))
    ) {
      refuseQuery(`it holds ${JSON.stringify((touching?.written ?? '') + written)} outside quotes`);
    }
    const mayEscape =
      kind === 'name' || (kind === 'text' && (touching?.kind === 'word' || tokens.at(-1)?.kind === 'text'));
    if (mayEscape && /\\['"`]/.test(written)) refuseQuery(`the backslash before a quote in ${written} is ambiguous`);
    const value = kind === 'word' ? written.toLowerCase() : kind === 'name' ? unquote(written, false) : written;
    const isField = lexis.colonPaths && kind === 'word' && tokens.at(-1)?.written === ':';
    tokens.push({ kind: isField ? 'name' : kind, value, written, gap });
    gap = '';
  }
  return tokens;
}

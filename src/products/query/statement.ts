// Tells what a statement asks for: rows, or something about a query or the tables.
import { TrothError } from '../../support/errors.ts';
import { keywordOf, nameOf, nest, splitAt, type Token, tokenize } from './tokens.ts';

export type Statement =
  | { kind: 'show-tables' }
  | { kind: 'rows' | 'explain' | 'explain-analyze'; query: Token[] }
  /** `table` is set when a table was named in place of a query. */
  | { kind: 'describe' | 'summarize'; query: Token[]; table: string | undefined };

const queryStarts = new Set(['select', 'from', 'with', 'values', 'table', 'pivot', 'unpivot']);

export function readStatement(sql: string): Statement {
  const [flat, ...others] = splitAt(tokenize(sql), ';');
  if (!flat || others.length > 0) {
    throw new TrothError('query-refused', 'The query was not run: it must be exactly one statement');
  }
  const tokens = nest(flat);
  const [first, ...rest] = tokens;
  const verb = keywordOf(first);
  if (verb === 'show' && /^(all )?tables$/.test(rest.map(keywordOf).join(' '))) return { kind: 'show-tables' };
  if (verb === 'explain') return readExplain(rest);
  if (verb !== 'describe' && verb !== 'desc' && verb !== 'summarize') return { kind: 'rows', query: tokens };
  const kind = verb === 'summarize' ? verb : 'describe';
  if (queryStarts.has(keywordOf(rest[0])) || rest[0]?.items) return { kind, query: rest, table: undefined };
  const isPlain = rest.length === 1 || (rest.length === 3 && nameOf(rest[0]) === 'public');
  return { kind, query: [...tokenize('FROM'), ...rest], table: isPlain ? nameOf(rest.at(-1)) : undefined };
}

function readExplain(tokens: Token[]): Statement {
  const listed = queryStarts.has(keywordOf(tokens[0]?.items?.[0])) ? undefined : tokens[0]?.items;
  const start = listed ? 1 : tokens.findIndex((token) => !/^(analy[sz]e|verbose)$/.test(keywordOf(token)));
  const options = (listed ? splitAt(listed, ',') : tokens.slice(0, start).map((token) => [token])).map((option) =>
    option.map(({ written }) => written.toLowerCase()).join(' '),
  );
  if (options.some((option) => /^format (?!text$)/.test(option))) {
    throw new TrothError('query-refused', 'The query was not run: EXPLAIN has only the text format');
  }
  const analyzes = options.some((option) => /^analy[sz]e( true| on| 1)?$/.test(option));
  return { kind: analyzes ? 'explain-analyze' : 'explain', query: tokens.slice(start) };
}

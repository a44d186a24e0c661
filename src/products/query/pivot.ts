// A PIVOT that lists no values is several statements to DuckDB, which can then neither serialize it nor make it a view.
import { generated, keywordOf, render, rewrite, splitAt, type Token } from './tokens.ts';

const clauseStarts = /^(using|group|order|limit|offset|union|intersect|except)$/;

function listsValues(column: Token[]): boolean {
  return keywordOf(column.at(-2)) === 'in';
}

function withValueLists(tokens: Token[]): Token[] {
  const pivot = tokens.findIndex((token) => /^pivot(_wider)?$/.test(keywordOf(token)));
  if (pivot < 0 || tokens[pivot + 1]?.items?.some((token) => keywordOf(token) === 'for')) return tokens;
  const start = tokens.findLastIndex((token) => keywordOf(token) === 'on') + 1;
  if (start <= pivot) return tokens;
  const next = tokens.findIndex((token, index) => index >= start && clauseStarts.test(keywordOf(token)));
  const end = next < 0 ? tokens.length : next;
  const columns = splitAt(tokens.slice(start, end), ',');
  if (columns.every(listsValues)) return tokens;
  const listed = columns.map((column) => (listsValues(column) ? render(column) : `(${render(column)}) IN (NULL)`));
  return [...tokens.slice(0, start), generated(`${listed.join(', ')} `), ...tokens.slice(end)];
}

/** A query that reads the same tables and calls the same functions, in a form that the guard can check. */
export function withListedPivots(query: Token[]): Token[] {
  return rewrite(query, withValueLists);
}

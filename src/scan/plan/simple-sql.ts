/**
 * Parses a small part of SQL's conditions, and gives up on all else. DuckDB's own parser would serve, but starting the
 * engine takes longer than scanning a million rows. Only what DuckDB reads the same way is taken.
 */
import { scanSql, unquote } from '../../support/sql-lexer.ts';

export type SqlNode =
  /** A column's name is in lower case. */
  | { is: 'column'; text: string }
  | { is: 'number'; text: string }
  | { is: 'string'; text: string }
  | { is: 'boolean'; text: string }
  /** `text` is an operator or function, or the type of a cast. */
  | { is: 'call' | 'cast'; text: string; of: SqlNode[] };

/** The words that DuckDB does not take for a column's name everywhere. */
export const keywords: ReadonlySet<string> = new Set(
  `all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary bit boolean both
  by case cast char character check coalesce collate collation column columns concurrently constraint create cross dec
  decimal default deferrable desc describe distinct do else end except exists extract false fetch float for foreign
  freeze from full generated glob group grouping grouping_id having ilike in initially inner inout int integer
  intersect interval into is isnull join lambda lateral leading left like limit map national natural nchar none not
  notnull null nullif numeric offset on only or order out outer overlaps overlay pivot pivot_longer pivot_wider placing
  position positional precision primary qualify real references returning right row select semi setof show similar smallint
  some struct substring summarize symmetric table tablesample then time timestamp to trailing treat trim true try_cast tuple union
  unique unpack unpivot using values varchar variadic verbose when where window with`.split(/\s+/),
);

const functions = new Set(['abs', 'coalesce', 'length']);
const operators = new Set(['+', '-', '*', '/', '=', '<', '>', '<=', '>=', '<>', '!=', '::']);
const mostTokens = 400;

class NotSimple extends Error {}

const call = (text: string, ...of: SqlNode[]): SqlNode => ({ is: 'call', text, of });
/** DuckDB folds the case of no other letters. */
export const lowerAscii = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** A run of signs is one operator, as it is to DuckDB, and so is a number with the word that it touches. */
function tokensOf(sql: string): string[] {
  const tokens: string[] = [];
  let last = 'space';
  for (const { kind, written } of scanSql(sql)) {
    const sort = kind === 'symbol' ? (/[(),]/.test(written) ? 'space' : written === '.' ? 'dot' : 'sign') : kind;
    const isValue = (each: string): boolean => !['space', 'sign', 'dot'].includes(each);
    if (kind === 'comment' || (isValue(sort) && isValue(last)) || written.startsWith('`')) throw new NotSimple();
    if (sort === 'sign' && last === 'sign') tokens.push(`${tokens.pop()}${written}`);
    else if (kind !== 'space') tokens.push(kind === 'text' ? written : lowerAscii(written));
    last = sort;
  }
  return tokens;
}

function parse(tokens: string[], table: string): SqlNode {
  let at = 0;
  const fail = (): never => {
    throw new NotSimple();
  };
  const take = (...wanted: string[]): boolean => {
    const isThere = wanted.every((token, index) => tokens[at + index] === token);
    if (isThere) at += wanted.length;
    return isThere;
  };
  const takeAny = (choices: string[]): string | undefined => choices.find((choice) => take(choice));
  const closed = <Result>(result: Result): Result => (take(')') ? result : fail());
  const chain = (choices: string[], operand: () => SqlNode) => (): SqlNode => {
    let node = operand();
    for (let operator = takeAny(choices); operator; operator = takeAny(choices)) node = call(operator, node, operand());
    return node;
  };
  const list = (): SqlNode[] => [either(), ...(take(',') ? list() : [])];
  const cast = (node: SqlNode): SqlNode => {
    const type = take('decimal', '(', '38', ',', '0', ')')
      ? 'decimal(38,0)'
      : take('double', 'precision')
        ? 'double'
        : takeAny(['double', 'date', 'timestamp']);
    return { is: 'cast', text: type ?? fail(), of: [node] };
  };
  const name = (): string => {
    const token = tokens[at++] ?? '';
    if (/^".+"$/s.test(token)) return unquote(token, false);
    return /^[\p{L}_]/u.test(token) && !keywords.has(token) && !token.startsWith('xml') ? token : fail();
  };
  const primary = (): SqlNode => {
    const [token = '', next = ''] = tokens.slice(at, at + 2);
    if (take('(')) return closed(either());
    if (take('cast', '(')) {
      const node = either();
      return take('as') ? closed(cast(node)) : fail();
    }
    if (functions.has(token) && take(token, '(')) return call(token, ...closed(list()));
    if (/^(date|timestamp)$/.test(token) && /^'.+'$/s.test(next) && take(token))
      return { is: 'cast', text: token, of: [primary()] };
    if (/^'.*'$/s.test(token) && take(token)) return { is: 'string', text: unquote(token, false) };
    if (/^(\d|true$|false$)/.test(token) && take(token))
      return { is: /^\d/.test(token) ? 'number' : 'boolean', text: token };
    const first = name();
    return { is: 'column', text: take('.') ? (first === table ? name() : fail()) : first };
  };
  const unary = (): SqlNode => {
    if (take('-')) return call('negate', unary());
    const node = primary();
    return take('::') ? cast(node) : node;
  };
  const sum = chain(['+', '-'], chain(['*', '/'], unary));
  const comparison = (): SqlNode => {
    const left = sum();
    const operator = takeAny(['=', '<', '>', '<=', '>=', '<>', '!=']);
    if (operator) return call(operator, left, sum());
    if (take('is', 'null')) return call('isnull', left);
    if (take('is', 'not', 'null')) return call('not', call('isnull', left));
    const negated = (node: SqlNode, isNegated: boolean): SqlNode => (isNegated ? call('not', node) : node);
    const isNegated = take('not');
    if (take('in', '(')) return negated(call('in', left, ...closed(list())), isNegated);
    if (take('between')) return negated(call('between', left, sum(), take('and') ? sum() : fail()), isNegated);
    return isNegated ? fail() : left;
  };
  const negation = (): SqlNode => (take('not') ? call('not', negation()) : comparison());
  const either: () => SqlNode = chain(['or'], chain(['and'], negation));
  const isKnown = (token: string): boolean => /^[\p{L}\d_"'(),.]/u.test(token) || operators.has(token);
  const tree = tokens.length <= mostTokens && tokens.every(isKnown) ? either() : fail();
  return at === tokens.length ? tree : fail();
}

/** `table` is the name that may stand before a column's. Whatever this parses reads one row and nothing else. */
export function parseSimpleSql(sql: string, table: string): SqlNode | undefined {
  try {
    return parse(tokensOf(sql), lowerAscii(table));
  } catch (error) {
    if (error instanceof NotSimple) return undefined;
    throw error;
  }
}

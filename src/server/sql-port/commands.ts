// Tells the statements that a connection answers itself from those that go to the query path.
import { keywordOf, nameOf, render, splitAt, type Token, textOf, tokenize } from '../../products/query/tokens.ts';
import { longestQuery } from '../serving/run-query.ts';
import { type CopyOptions, readCopy } from './copy.ts';
import { SqlError } from './errors.ts';

export interface Query {
  kind: 'query';
  sql: string;
  /** The highest `$N`. */
  parameterCount: number;
}

export type Command =
  | Query
  | { kind: 'empty' | 'commit' | 'rollback' | 'discard' }
  /** `wantsSnapshot` is for an isolation level above read committed. */
  | { kind: 'begin' | 'set-transaction'; wantsSnapshot: boolean }
  | { kind: 'savepoint' | 'release' | 'rollback-to' | 'show'; name: string }
  /** No value means the default. */
  | { kind: 'set'; name: string; value: string | undefined; isLocal: boolean }
  /** No name means all. */
  | { kind: 'reset' | 'deallocate' | 'close'; name: string | undefined }
  | { kind: 'declare'; name: string; query: Query; isHeld: boolean }
  | { kind: 'fetch'; name: string; count: number }
  | { kind: 'copy'; query: Query; options: CopyOptions }
  | { kind: 'ignored'; tag: string };

const mostParameters = 65_535;
const writes = /^(insert|update|delete|merge|truncate|create|alter|drop|grant|revoke|comment|vacuum|refresh|lock)$/;
const unsupported = /^(prepare|execute|listen|notify|move|call|do)$/;
const spelledOut: [RegExp, string][] = [
  [/^time zone\b/, 'timezone'],
  [/^transaction isolation level\b/, 'transaction_isolation'],
  [/^(session )?authorization\b/, 'session_authorization'],
  [/^names\b/, 'client_encoding'],
  [/^schema\b/, 'search_path'],
];

const wordsOf = (tokens: Token[]): string => tokens.map((token) => keywordOf(token) || token.written).join(' ');

export function readCommands(sql: string): Command[] {
  if (sql.length > longestQuery) throw new SqlError('pastLimit', `A query may have at most ${longestQuery} characters`);
  return splitAt(tokenize(sql), ';').map(commandOf);
}

function queryOf(tokens: Token[]): Query {
  const numbers = tokens.map(({ kind, written }) => (kind === 'parameter' && Number(written.slice(1))) || 0);
  const parameterCount = numbers.reduce((highest, number) => Math.max(highest, number), 0);
  if (parameterCount > mostParameters)
    throw new SqlError('pastLimit', `A query may have at most ${mostParameters} parameters`);
  return { kind: 'query', sql: render(tokens), parameterCount };
}

/** A cursor's or statement's name is case-sensitive in quotes. */
function identifierOf(token: Token | undefined): string {
  if (token?.kind === 'name') return token.written.slice(1, -1).replaceAll('""', '"');
  if (token?.kind === 'word') return nameOf(token);
  throw new SqlError('syntaxError', 'syntax error: a name is missing');
}

/** The setting that `tokens` start with, and the tokens after it. */
function settingIn(tokens: Token[]): [string, Token[]] {
  for (const [pattern, name] of spelledOut) {
    const [words] = pattern.exec(wordsOf(tokens)) ?? [];
    if (words) return [name, tokens.slice(words.split(' ').length)];
  }
  const isDotted = keywordOf(tokens[1]) === '.';
  const parts = [tokens[0], ...(isDotted ? [tokens[2]] : [])];
  return [parts.map(identifierOf).join('.').toLowerCase(), tokens.slice(isDotted ? 3 : 1)];
}

function setCommand(tokens: Token[]): Command {
  const scope = /^(session|local)$/.exec(keywordOf(tokens[0]))?.[0];
  const rest = tokens.slice(scope ? 1 : 0);
  if (/^(characteristics as )?transaction\b/.test(wordsOf(rest)))
    return { kind: 'set-transaction', ...isolationIn(rest) };
  const [name, after] = settingIn(rest);
  const given = after.slice(/^(to|=)$/.test(keywordOf(after[0])) ? 1 : 0);
  if (given.length === 0) throw new SqlError('syntaxError', `syntax error: SET ${name} has no value`);
  const values = splitAt(given, ',').map(
    (value) => (value.length === 1 && textOf(value[0])) || render(value).trim().replace(/^''$/, ''),
  );
  const isDefault = /^(default|local)$/.test(wordsOf(given));
  return { kind: 'set', name, value: isDefault ? undefined : values.join(', '), isLocal: scope === 'local' };
}

function isolationIn(tokens: Token[]): { wantsSnapshot: boolean } {
  return { wantsSnapshot: /serializable|repeatable/.test(wordsOf(tokens)) };
}

function declareCommand(tokens: Token[]): Command {
  const start = tokens.findIndex((token) => keywordOf(token) === 'for');
  const options = /^(?:(?:no scroll|a?(?:in)?sensitive) )*cursor( with hold| without hold)?$/.exec(
    wordsOf(tokens.slice(1, start)),
  );
  if (!options) throw new SqlError('notSupported', 'A cursor can be neither BINARY nor SCROLL');
  return {
    kind: 'declare',
    name: identifierOf(tokens[0]),
    query: queryOf(tokens.slice(start + 1)),
    isHeld: options[1] === ' with hold',
  };
}

function fetchCommand(tokens: Token[]): Command {
  const direction = /^(?:next|forward)? ?(\d+|all)? ?(?:from|in)?$/.exec(wordsOf(tokens.slice(0, -1)));
  if (!direction) throw new SqlError('notSupported', 'A cursor only goes forward');
  return {
    kind: 'fetch',
    name: identifierOf(tokens.at(-1)),
    count: direction[1] === 'all' ? Infinity : Number(direction[1] ?? 1),
  };
}

function commandOf(tokens: Token[]): Command {
  const [verb, rest] = [keywordOf(tokens[0]), tokens.slice(1)];
  const isForAll = keywordOf(rest.at(-1)) === 'all';
  switch (verb) {
    case 'begin':
    case 'start':
      return { kind: 'begin', ...isolationIn(rest) };
    case 'commit':
    case 'end':
      return { kind: 'commit' };
    case 'rollback':
    case 'abort':
      return /\bto\b/.test(wordsOf(rest))
        ? { kind: 'rollback-to', name: identifierOf(rest.at(-1)) }
        : { kind: 'rollback' };
    case 'savepoint':
    case 'release':
      return { kind: verb, name: identifierOf(rest.at(-1)) };
    case 'set':
      return setCommand(rest);
    case 'reset':
      return { kind: verb, name: isForAll ? undefined : settingIn(rest)[0] };
    case 'show':
      return /^(all )?tables$/.test(wordsOf(rest)) ? queryOf(tokens) : { kind: verb, name: settingIn(rest)[0] };
    case 'deallocate':
    case 'close':
      return { kind: verb, name: isForAll ? undefined : identifierOf(rest.at(-1)) };
    case 'discard':
      return isForAll ? { kind: verb } : { kind: 'ignored', tag: 'DISCARD' };
    case 'unlisten':
      return { kind: 'ignored', tag: 'UNLISTEN' };
    case 'declare':
      return declareCommand(rest);
    case 'copy': {
      const { sql, options } = readCopy(rest);
      return { kind: verb, query: queryOf(tokenize(sql)), options };
    }
    case 'fetch':
      return fetchCommand(rest);
    default:
      if (writes.test(verb))
        throw new SqlError('readOnly', `${verb.toUpperCase()} was not run: the SQL port only reads`);
      if (unsupported.test(verb))
        throw new SqlError('notSupported', `The SQL port does not have ${verb.toUpperCase()}`);
      return queryOf(tokens);
  }
}

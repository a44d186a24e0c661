// Checks that a contract's SQL only reads, and only its own tables.

import { isDeepStrictEqual } from 'node:util';
import { lowerAscii, readPath, type TableNaming, tablesReadBy } from './query-tables.ts';
import { type Lexis, refuseQuery, type Token, tokenize } from './tokens.ts';

/** What a contract's own SQL may not do on one kind of database. */
export interface QueryRules extends Lexis, TableNaming {
  /** Functions that reach files, settings, other sessions or other systems, by their names in lower case. */
  forbiddenFunctions: RegExp;
  /** Anything else that is refused. It sees one blank for any gap or comment, names bare, and each text as `''`. */
  forbiddenCode?: RegExp;
  /** Set where a statement may follow another with no semicolon between them: the words that start one. */
  statementWords?: RegExp;
  /** Refused even inside a text or a comment. */
  forbiddenText?: RegExp;
  /** Set where `FROM orders AS o, o.items` spreads an array. */
  readsArraysByPath?: boolean;
}

export interface ReadableTables {
  /** Each as its full path, as stored. A query may leave out the leading parts. */
  paths: string[][];
  /** Those outside the session's schema, where the bare name would be another table. */
  qualifiedPaths?: string[][];
  /** The setting that allows more, and its value: a list of names as queries write them, or `*`. */
  variable: string;
  extra: string | undefined;
}

const longestQuery = 1_000_000;
const writingWords = new Set(['insert', 'update', 'delete', 'merge', 'into']);

function assertNoEffects(tokens: Token[], rules: QueryRules): void {
  const first = tokens.find((token) => token.written !== '(');
  if (first?.kind !== 'word' || !['select', 'with'].includes(first.value)) refuseQuery('it is not a SELECT query');
  for (const [index, token] of tokens.entries()) {
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    if (token.written === ';') refuseQuery('it holds more than one statement');
    if (token.kind !== 'word' && token.kind !== 'name') continue;
    // PostgreSQL also calls a function that is written as a field.
    const isCall = after?.written === '(' || before?.written === '.';
    if (isCall && rules.forbiddenFunctions.test(token.value.toLowerCase())) refuseQuery(`it calls ${token.written}`);
    // Servers differ on where the number ends in `1edrop`.
    const runsOn =
      rules.statementWords && (rules.statementWords.test(token.value) || (before?.kind === 'number' && !token.gap));
    if (token.kind === 'word' && runsOn)
      refuseQuery(`${token.written.toUpperCase()} has no place in a read-only query`);
    if (token.kind !== 'word' || before?.written === '.') continue;
    const isInsertFunction = token.value === 'insert' && after?.written === '(';
    const takesLocks = ['for', 'lock'].includes(token.value) && /^(share|key|in)$/i.test(after?.written ?? '');
    if ((writingWords.has(token.value) && !isInsertFunction) || takesLocks) {
      refuseQuery(`${token.written.toUpperCase()} has no place in a read-only query`);
    }
  }
}

/** Whether the name also stands alone, as an alias does where it is given. */
function hasBareName(tokens: Token[], name: string): boolean {
  const isDotted = (index: number): boolean =>
    [tokens[index - 1], tokens[index + 1]].some((token) => token?.written === '.');
  return tokens.some(({ value }, index) => value.toLowerCase() === name.toLowerCase() && !isDotted(index));
}

/**
 * Checks that a contract's SQL is one query, with no effects, over the tables that the contract declares.
 * This is a second line of defence: the first is the account's grants.
 * It gives the paths that look like an alias's array. The caller must make sure that none is also a table.
 */
export function guardQuery(sql: string, rules: QueryRules, readable: ReadableTables): string[][] {
  if (sql.length > longestQuery) refuseQuery(`it is longer than ${longestQuery} characters`);
  const tokens = tokenize(sql, rules);
  while (tokens.at(-1)?.written === ';') tokens.pop();
  assertNoEffects(tokens, rules);
  const code = tokens.map(
    ({ kind, gap, value, written }) => (gap && ' ') + (kind === 'text' ? "''" : kind === 'name' ? value : written),
  );
  const [forbidden] = rules.forbiddenText?.exec(sql) ?? rules.forbiddenCode?.exec(code.join('')) ?? [];
  if (forbidden) refuseQuery(`it holds ${forbidden}`);

  const extra = readable.extra?.split(',').map((name) => name.trim()) ?? [];
  const tables = tablesReadBy(tokens, rules);
  if (extra.includes('*')) return [];
  const endings = (paths: string[][] = []): string[][] =>
    paths
      .map((path) => (rules.tableCase === 'ignored' ? path.map(lowerAscii) : path))
      .flatMap((path) => path.map((_, start) => path.slice(start)));
  const declared = [...endings(readable.paths), ...endings(readable.qualifiedPaths).filter(({ length }) => length > 1)];
  const allowed = [...declared, ...extra.map((name) => readPath(tokenize(name, rules), 0, rules).path)];
  const undeclared = tables.filter((path) => !allowed.some((other) => isDeepStrictEqual(other, path)));
  for (const path of undeclared) {
    if (rules.readsArraysByPath && path.length > 1 && hasBareName(tokens, path[0] ?? '')) continue;
    const name = path.join('.');
    if (endings(readable.qualifiedPaths).some((other) => isDeepStrictEqual(other, path)))
      refuseQuery(
        `this server would look for ${name} in another schema`,
        'Write {object}, or name it with its schema.',
      );
    const twin = declared.map((other) => other.join('.')).find((other) => lowerAscii(other) === lowerAscii(name));
    refuseQuery(
      `it reads ${name}, which the contract does not declare`,
      twin
        ? `To this server that is another name than ${twin}. Write {object}, or quote the name as it is stored.`
        : `Declare it, or name it in ${readable.variable}.`,
    );
  }
  return undeclared;
}

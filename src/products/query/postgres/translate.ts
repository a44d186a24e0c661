// Rewrites the forms of PostgreSQL's SQL that DuckDB lacks or reads differently. The guard checks the result.
import { quoteText } from '../../../support/sql-text.ts';
import { generated, keywordOf, nameOf, render, rewrite, splitAt, type Token, textOf } from '../tokens.ts';
import { type ArrayItems, readArrayText } from './array-text.ts';
import { formatCalls } from './date-formats.ts';
import { macroPrefix, postgresFunctions } from './functions.ts';

/** Where the tables of `information_schema` are, since the engine's own cannot be changed. */
export const standardSchema = 'troth_information';

const schemas = new Set(['public', 'pg_catalog', 'information_schema']);
const calledWithoutBrackets = /^(current_(user|role|catalog|schema)|session_user)$/;
const identifierTypes = /^reg(class|type|namespace)$/;
const renamedFunctions = new Map([
  ['json_build_object', 'json_object'],
  ['jsonb_build_object', 'json_object'],
  ['btrim', 'trim'],
]);
/** Without a size, DuckDB's `numeric` keeps three decimals and its `float` seven digits. */
const castTypes = new Map([
  ['numeric', 'DECIMAL(38,10)'],
  ['decimal', 'DECIMAL(38,10)'],
  ['float', 'DOUBLE'],
  ['oid', 'UINTEGER'],
  ['name', 'VARCHAR'],
  ['regproc', 'VARCHAR'],
  ['jsonb', 'JSON'],
  ['int2vector', 'INTEGER[]'],
]);

/** Looks at the end of what has been read, and may replace it. `next` is the token that follows. */
type Rule = (read: Token[], next: Token | undefined) => void;

const isBracketed = (token: Token | undefined, bracket = '('): boolean =>
  token?.kind === 'group' && token.written === bracket;

function replaceLast(read: Token[], count: number, sql: string): void {
  read.splice(-count, count, generated(sql));
}

function withoutQualifiers(tokens: Token[], database: string): Token[] {
  const kept: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const [token, dot, next, after] = tokens.slice(index, index + 4) as [Token, ...Token[]];
    const qualifier = keywordOf(dot) === '.' ? nameOf(token) : '';
    const isDatabase = qualifier === database.toLowerCase() && schemas.has(nameOf(next)) && keywordOf(after) === '.';
    const isStandard = qualifier === 'information_schema';
    if (isDatabase || qualifier === 'pg_catalog' || (isStandard && postgresFunctions.has(nameOf(next)))) {
      kept.push(generated(''));
      index++;
    } else if (isStandard) kept.push({ ...token, kind: 'word', written: standardSchema });
    else if (token.kind === 'word')
      kept.push({ ...token, written: token.written.replace(/[A-Z]+/g, (part) => part.toLowerCase()) });
    else kept.push(token);
  }
  // A dropped qualifier leaves its gap to the name.
  return kept.flatMap((token, index) =>
    token.written === '' ? [] : kept[index - 1]?.written === '' ? { ...token, gap: ' ' } : token,
  );
}

/** Where the operand that ends at `end` starts, for an operator that binds as tightly as `::`. */
function operandStart(tokens: Token[], end: number): number {
  const [token, before] = [tokens[end], tokens[end - 1]];
  const isCall = isBracketed(token) && token?.gap === '' && before?.kind === 'word';
  if (isCall || isBracketed(token, '[')) return operandStart(tokens, end - 1);
  return /^(\.|::)$/.test(keywordOf(before)) ? operandStart(tokens, end - 2) : end;
}

function listOf(items: ArrayItems): string {
  return items
    .map((item) => (Array.isArray(item) ? `[${listOf(item)}]` : item === null ? 'NULL' : quoteText(item)))
    .join(', ');
}

function arrayIn(tokens: Token[]): ArrayItems | undefined {
  const text = tokens.length === 1 ? textOf(tokens[0]) : undefined;
  return text !== undefined && /^\{.*\}$/s.test(text) ? readArrayText(text) : undefined;
}

/** Nothing where DuckDB reads the cast as PostgreSQL does. */
function castOf(operand: Token[], [type, ...more]: Token[]): string | undefined {
  const name = nameOf(type);
  const array = isBracketed(more.at(-1), '[') ? arrayIn(operand) : undefined;
  const value = array ? `[${listOf(array)}]` : render(operand);
  if (identifierTypes.test(name) && more.length === 0) return `${macroPrefix}${name}(${value})`;
  const renamed = isBracketed(more[0]) ? undefined : type?.written === '"char"' ? 'VARCHAR' : castTypes.get(name);
  return renamed || array ? `CAST(${value} AS ${renamed ?? type?.written}${render(more)})` : undefined;
}

const colonCast: Rule = (read, next) => {
  const typeLength = isBracketed(read.at(-1), '[') ? 2 : 1;
  const colons = read.length - typeLength - 1;
  if (colons < 1 || keywordOf(read[colons]) !== '::' || next?.kind === 'group') return;
  const start = Math.max(operandStart(read, colons - 1), 0);
  const cast = castOf(read.slice(start, colons), read.slice(colons + 1));
  if (cast) replaceLast(read, read.length - start, cast);
};

const call: Rule = (read) => {
  const [name, items] = [keywordOf(read.at(-2)), read.at(-1)?.items];
  if (!items || !isBracketed(read.at(-1))) return;
  if (name === 'cast') {
    const as = items.findLastIndex((token) => keywordOf(token) === 'as');
    const cast = castOf(items.slice(0, as), items.slice(as + 1));
    if (cast) replaceLast(read, 2, cast);
  } else if (name === 'operator') {
    replaceLast(read, 2, `${render(items)} `);
  } else if (name === 'pg_get_keywords') {
    replaceLast(read, 2, `${name} `);
  } else if (formatCalls.has(name)) {
    const [value = [], format = []] = splitAt(items, ',');
    const text = format.length === 1 || keywordOf(format[1]) === '::' ? textOf(format[0]) : undefined;
    if (text !== undefined) replaceLast(read, 2, String(formatCalls.get(name)?.(render(value), text)));
  } else if (postgresFunctions.has(name) || renamedFunctions.has(name)) {
    replaceLast(read, 2, `${renamedFunctions.get(name) ?? macroPrefix + name}(${render(items)})`);
  }
};

/** The items stay untyped, as in `IN`, so that they compare with a column of any type. */
const anyOfArray: Rule = (read) => {
  const test = `${keywordOf(read.at(-3))} ${keywordOf(read.at(-2))}`;
  const operator = test === '= any' ? 'IN' : /^(<>|!=) all$/.test(test) ? 'NOT IN' : undefined;
  const array = operator && arrayIn(read.at(-1)?.items ?? []);
  if (array) replaceLast(read, 3, `${operator} (${array.length > 0 ? listOf(array) : 'SELECT NULL WHERE false'})`);
};

const bareCall: Rule = (read, next) => {
  const name = keywordOf(read.at(-1));
  if (!calledWithoutBrackets.test(name) || isBracketed(next) || /^(as|\.)$/.test(keywordOf(read.at(-2)))) return;
  replaceLast(read, 1, `${macroPrefix}${name}()`);
};

const defaultCollation: Rule = (read) => {
  if (keywordOf(read.at(-2)) === 'collate' && /^(default|c|posix)$/.test(nameOf(read.at(-1)))) read.splice(-2);
};

const rules: Rule[] = [call, anyOfArray, bareCall, colonCast, defaultCollation];

export function translate(query: Token[], database: string): Token[] {
  return rewrite(query, (written) => {
    const tokens = withoutQualifiers(written, database);
    const read: Token[] = [];
    for (const [index, token] of tokens.entries()) {
      read.push(token);
      for (const rule of rules) rule(read, tokens[index + 1]);
    }
    return read;
  });
}

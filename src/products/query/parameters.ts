// Binds `$1` and `$name`. Values are written into the query as literals, so that the guard checks what really runs.
import type { DuckDBPreparedStatement } from '@duckdb/node-api';
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteText } from '../../support/sql-text.ts';
import { generated, keywordOf, rewrite, type Token, textOf } from './tokens.ts';

export type ParameterValue = string | number | boolean | null | ParameterValue[];

export interface Parameter {
  /** Absent when the query is only to be described. */
  value?: ParameterValue | undefined;
  /** A DuckDB type; a bare `DECIMAL` is as wide as the value. Without one, text takes the type of its place in the query. */
  type?: string | undefined;
}

/** By what follows the `$`. */
export type Parameters = Record<string, Parameter>;

const mostDigits = 38;
/** The letter before a parameter's name in a draft. */
const placeholders = { value: 'v', item: 'i' };
/** As JDBC sends a date. */
const zonedDate = /^(\d{4}-\d\d-\d\d) ([+-][\d:]+)$/;
const fraction = /^\s*[+-]?(\d*\.\d+|\d+(\.\d*)?e[+-]?\d+)\s*$/i;

export function parametersOf(values: ParameterValue[] | Record<string, ParameterValue>): Parameters {
  const named = Array.isArray(values) ? values.map((value, index) => [index + 1, value]) : Object.entries(values);
  return Object.fromEntries(named.map(([name, value]) => [name, { value }]));
}

/** Left as text, a fraction would be rounded to the scale of the column beside it, and a zoned date not be read. */
function needsType({ value, type }: Parameter): boolean {
  return (
    type === undefined &&
    (value === undefined || (typeof value === 'string' && (fraction.test(value) || zonedDate.test(value))))
  );
}

/** Makes a parameter of each quoted fraction that something is compared with, so that it is not rounded either. */
export function liftFractions(query: Token[], given: Parameters): [Token[], Parameters] {
  const parameters = { ...given };
  function lifted(token: Token, next: Token | undefined): Token {
    const value = textOf(token);
    if (value === undefined || !fraction.test(value) || keywordOf(next) === '::') return token;
    const name = `__literal${Object.keys(parameters).length}`;
    parameters[name] = { value };
    return { ...token, kind: 'parameter', written: `$${name}` };
  }
  const tokens = rewrite(query, (level) =>
    level.map((token, index) => {
      const before = keywordOf(level[index - 1]);
      if (
        before === 'in' &&
        token.items &&
        !level.some((other) => keywordOf(other).startsWith('pivot')) &&
        keywordOf(level[index - 3]) !== 'for'
      ) {
        return {
          ...token,
          items: token.items.map((item, at, items) =>
            at === 0 || keywordOf(items[at - 1]) === ',' ? lifted(item, items[at + 1]) : item,
          ),
        };
      }
      const isArrow = before === '>' && /^[->]$/.test(keywordOf(level[index - 2]));
      return /^([<>!]?=|<>?|>|between|and)$/.test(before) && !isArrow ? lifted(token, level[index + 1]) : token;
    }),
  );
  return [tokens, parameters];
}

export function areTyped(parameters: Parameters): boolean {
  return !Object.values(parameters).some(needsType);
}

function decimalLiteral(text: string): string {
  const [, whole, decimals = ''] = /^\s*[+-]?0*(\d*)(?:\.(\d*))?\s*$/.exec(text) ?? [];
  const digits = whole === undefined ? Infinity : Math.max(whole.length + decimals.length, 1);
  return `CAST(${quoteText(text)} AS ${digits > mostDigits ? 'DOUBLE' : `DECIMAL(${digits},${decimals.length})`})`;
}

function literalOf(value: ParameterValue, type: string | undefined): string {
  if (Array.isArray(value)) {
    const list = `[${value.map((item) => literalOf(item, type?.replace(/\[\]$/, ''))).join(', ')}]`;
    return value.length === 0 && type ? `CAST(${list} AS ${type})` : list;
  }
  if (value === null) return type ? `CAST(NULL AS ${type})` : 'NULL';
  if (typeof value !== 'string') return `(${value})`;
  if (type === undefined || type === 'VARCHAR') return quoteText(value);
  if (type === 'DECIMAL') return decimalLiteral(value);
  if (type === 'BLOB') return `unhex(${quoteText(value.replace(/^\\x/, ''))})`;
  if (/INT(EGER)?$/.test(type) && !/^\s*[+-]?\d+\s*$/.test(value)) {
    throw new TrothError('query-failed', `Could not convert the parameter ${quoteText(value)} to ${type}`);
  }
  return `CAST(${quoteText(/^(DATE|TIMESTAMP)/.test(type) ? value.replace(zonedDate, '$1 00:00:00$2') : value)} AS ${type})`;
}

/** `isDraft` leaves a placeholder for each parameter whose type the engine is yet to tell. */
export function bind(query: Token[], parameters: Parameters, isDraft: boolean): Token[] {
  function bound(token: Token): Token {
    if (token.kind !== 'parameter') return token;
    const name = token.written.slice(1);
    const parameter = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
    if (!parameter) throw new TrothError('query-failed', `There is no value for the parameter ${token.written}`);
    if (isDraft && needsType(parameter)) return generated(`$${placeholders.value}${name}`);
    const literal = literalOf(parameter.value ?? null, parameter.type);
    return { ...generated(literal), ...(literal.startsWith("'") && { kind: 'text' }) };
  }
  return rewrite(query, (tokens) => withItemPlaceholders(tokens.map(bound)));
}

/** The engine finds no type for `= ANY($1)`, but does for a comparison with one item. */
function withItemPlaceholders(tokens: Token[]): Token[] {
  const kept: Token[] = [];
  for (const token of tokens) {
    const [only, ...more] = token.items ?? [];
    const isPlaceholder = only?.kind === 'generated' && only.written.startsWith('$') && more.length === 0;
    if (isPlaceholder && /^(any|all)$/.test(keywordOf(kept.at(-1)))) {
      kept.splice(-1, 1, generated(`$${placeholders.item}${only.written.slice(2)} `));
    } else kept.push(token);
  }
  return kept;
}

function typeAt(prepared: DuckDBPreparedStatement, index: number): string | undefined {
  try {
    const type = String(prepared.parameterType(index));
    return /^(ANY|SQLNULL|NULL)/.test(type) ? undefined : type.replace(/^DECIMAL\(.*?\)/, 'DECIMAL');
  } catch {
    // The library throws where the engine could not tell.
    return undefined;
  }
}

/** Adds the types that the engine finds for a draft's placeholders. */
export function inferTypes(database: DuckDb, draft: string, parameters: Parameters): Promise<Parameters> {
  return database.withConnection(async (connection) => {
    // What is wrong with the query is reported when it is bound with its values.
    const prepared = await connection.prepare(draft).catch(() => undefined);
    const typed = { ...parameters };
    for (let index = 1; prepared && index <= prepared.parameterCount; index++) {
      const placeholder = prepared.parameterName(index);
      const name = placeholder.slice(1);
      const { value } = parameters[name] ?? {};
      const type = typeAt(prepared, index)?.concat(placeholder.startsWith(placeholders.item) ? '[]' : '');
      typed[name] = { value, type: value !== undefined && /INT(EGER)?$/.test(type ?? '') ? 'DECIMAL' : type };
    }
    return typed;
  });
}

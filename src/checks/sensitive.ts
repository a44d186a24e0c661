// Decides which measured values must be withheld from reports.

import { type Column, isSensitive, storedName, type Table } from '../contract/model.ts';
import { foldName } from '../support/names.ts';
import { type Forms, scanSql, standardForms } from '../support/sql-lexer.ts';
import type { Field, Fields } from './shape.ts';

export function holdsSensitive(field: Field, fields: Fields): boolean {
  return isSensitive(field.column) || isSensitive(fields.declared(field.stored.name) ?? field.column);
}

const ruleForms: Forms = { ...standardForms, symbol: String.raw`\{\w+\}|/\*|.` };
/** A `*` that an operand follows multiplies. Any other stands for every column. */
const operandStart = /^[\p{L}\d"{(]/u;
const starModifier = /^(exclude|except|replace|rename|like|not)$/;
const harmlessWords = new Set(
  'distinct case when then else end and or not is null in like between true false where filter as int integer bigint float double precision decimal numeric'.split(
    ' ',
  ),
);

/** The tokens between a lone outermost SELECT and its FROM, without the insides of `count(…)` and without aliases. */
function resultTokens(query: string): string[] | undefined {
  const tokens = [...scanSql(query.toLowerCase(), ruleForms)].flatMap(({ written }) => written.trim() || []);
  // A comment or an escape could hide a bracket from this reading.
  if (tokens.some((token) => /^(--|\/\*)/.test(token)) || /\\'|\$\w*\$/.test(query)) return undefined;
  const result: string[] = [];
  const openers: (string | undefined)[] = [];
  let part: 'before' | 'result' | 'after' = 'before';
  for (const [at, token] of tokens.entries()) {
    const previous = tokens[at - 1];
    if (token === ')') openers.pop();
    const isCounted = openers.includes('count');
    if (token === '(') openers.push(previous);
    if (openers.length === 0 && token === 'select') {
      if (part !== 'before') return undefined;
      part = 'result';
    } else if (openers.length === 0 && /^(union|except|intersect)$/.test(token)) return undefined;
    else if (openers.length === 0 && token === 'from') part = 'after';
    else if (part === 'result' && !isCounted && previous !== 'as') result.push(token);
  }
  return result.length > 0 ? result : undefined;
}

/** A subquery or a column list after an alias can give a sensitive column another one's name. */
const canRename = (query: string): boolean =>
  /select[\s\S]*select|\(\s*from\b|pivot|\bfrom\s+\S+\s+(as\s+)?(?!where\b)\w+\s*\(/i.test(query);

/**
 * Whether a SQL rule's result must be withheld. SQL can reach a column without naming it, so the result is shown only
 * when it is plainly made of counts, constants and columns that are not sensitive.
 */
export function mayReturnSensitive(query: string, tables: Table[], own: Column | undefined): boolean {
  const columns = tables.flatMap((table) => table.columns);
  if (!columns.some(isSensitive)) return false;
  // Quotes around a placeholder are dropped, so it may be a column although it looks like a text.
  const tokens = resultTokens(query.replace(/'\$?(\{[\w.]+\})'/g, '$1'));
  if (!tokens) return true;

  const nameOf = (column: Column): string => foldName(storedName(column));
  const open = new Set(canRename(query) ? [] : columns.map(nameOf));
  for (const column of columns.filter(isSensitive)) open.delete(nameOf(column));
  const isHarmless = (token: string, at: number): boolean => {
    const next = tokens[at + 1] ?? '';
    if (token === '*') return operandStart.test(next) && !starModifier.test(next);
    if (/^\{(field|column|property)\}$/.test(token)) return own !== undefined && open.has(nameOf(own));
    if (/^[\d'()+/%<>=!,:|.-]/.test(token) || harmlessWords.has(token)) return true;
    if (next === '(') return token !== 'columns';
    return open.has(foldName(token.replace(/^["`]|["`]$/g, '')));
  };
  return !tokens.every(isHarmless);
}

// Fills in and examines a contract's own SQL.

import { TrothError } from '../support/errors.ts';
import { scanSql } from '../support/sql-lexer.ts';

/** Quoted names for a rule's `{object}`, `{property}`, `{schema}` and so on. `qualified` is set for a table in another schema. */
export type Placeholders = Partial<
  Record<'table' | 'column' | 'schema' | 'dataset' | 'project' | 'catalog' | 'database' | 'qualified', string>
>;

const synonyms: Record<string, keyof Placeholders> = {
  model: 'table',
  object: 'table',
  filtered: 'table',
  field: 'column',
  property: 'column',
};
const placeholder =
  /(["'`]?)\$?\{(model|table|object|field|column|property|schema|dataset|project|catalog|database|filtered)\}\1/g;

export const isPlaceholder = (text: string): boolean => text.replace(placeholder, '') === '';

export function fillPlaceholders(query: string, names: Placeholders): string {
  return query
    .replace(/`((?:\$?\{\w+\}\.)+\$?\{\w+\})`/g, '$1')
    .replace(placeholder, (written, _, word: string, at: number, text: string) => {
      const key = synonyms[word] ?? (word as keyof Placeholders);
      const standsAlone = text[at - 1] !== '.' && text[at + written.length] !== '.';
      const name = (key === 'table' && standsAlone && names.qualified) || names[key];
      if (name === undefined) throw new TrothError('rule-invalid', `The query uses {${word}}, which has no value here`);
      return name;
    })
    .replace(/[\s;]+$/, '');
}

const filteredTable = /(["'`]?)\$?\{filtered\}\1/g;
const leadingWith = /^((?:\s|--.*\n|\/\*[\s\S]*?\*\/)*)with\s+(recursive\s+)?/i;

export const readsFiltered = (query: string): boolean => query.search(filteredTable) >= 0;

/** Makes `{filtered}` the rows that meet `filter`. Where this is not called, it is the whole table. */
export function withFilter(query: string, filter: string, names: Placeholders): string {
  const sql = fillPlaceholders(query.replace(filteredTable, 'troth_filtered'), names);
  const rows = `troth_filtered AS (SELECT * FROM ${names.qualified ?? names.table} WHERE (${filter}\n))`;
  const [opening] = leadingWith.exec(sql) ?? [];
  return opening ? `${opening}${rows}, ${sql.slice(opening.length)}` : `WITH ${rows}\n${sql}`;
}

/** Whether the text can stand in parentheses as a condition on one row without changing what surrounds it. */
export function isRowCondition(sql: string): boolean {
  if (sql.includes('\\')) return false;
  const code = [...scanSql(sql)]
    .map(({ kind, written }) => (kind === 'text' || kind === 'name' ? ' x ' : written))
    .join('');
  const clauses =
    /\b(select|group|having|order|limit|offset|fetch|union|intersect|except|qualify|window|over|using|columns|for|into)\b/i;
  if (clauses.test(code) || /--|\/\*|[;#$'"`]/.test(code)) return false;
  let depth = 0;
  for (const [bracket] of code.matchAll(/[()]/g)) {
    depth += bracket === '(' ? 1 : -1;
    if (depth < 0) return false;
  }
  return depth === 0;
}

/** In a shared scan, a row has more columns than its table. */
function namesWholeRow(condition: string, table: string): boolean {
  const pieces = [...scanSql(condition.toLowerCase())]
    .filter(({ kind }) => kind !== 'space')
    .map(({ written }) => written);
  const names = [table.toLowerCase(), table.toLowerCase().slice(1, -1)];
  return pieces.some(
    (piece, index) => names.includes(piece) && (pieces[index + 1] !== '.' || pieces[index + 2] === '*'),
  );
}

/** The condition of `SELECT count(*) FROM <the table> WHERE …`, which can then share the table's one scan. */
export function countedCondition(query: string, names: Placeholders): string | undefined {
  const [, from = '', condition = ''] =
    /^\s*select\s+count\s*\(\s*[*1]\s*\)(?:\s+as\s+\w+)?\s+from\s+(\S+|"[^"]+")\s+where\b([\s\S]+)$/i.exec(query) ?? [];
  const { table = '', schema } = names;
  const bare = [table, ...(/^.[a-z_][a-z\d_]*.$/.test(table) ? [table.slice(1, -1)] : [])];
  const spellings = [`${schema}.${table}`, ...(names.qualified ? [] : bare)];
  const canShare = spellings.includes(from) && isRowCondition(condition) && !namesWholeRow(condition, table);
  return canShare ? `(${condition.trim()})` : undefined;
}

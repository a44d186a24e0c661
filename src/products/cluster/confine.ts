// Confines a product's SQL on a cluster to its inputs.

import { guardQuery } from '../../sql/guard/query-guard.ts';
import { refuseQuery, type Token, tokenize } from '../../sql/guard/tokens.ts';
import { TrothError } from '../../support/errors.ts';
import { type Forms, scanSql, standardForms, unquote } from '../../support/sql-lexer.ts';
import type { ClusterEngine } from './engine.ts';
import { unknownCall } from './known-functions.ts';

export const schemaPrefix = 'troth_run_';

/** They read a file that an argument names, or tell where the cluster keeps its own. */
const fileFunctions =
  /^((from|to)_(protobuf|avro|xml)|schema_of_(xml|avro)|xpath\w*|in_file|input_file_\w+|python_worker_logs)$/;
/** Spark's raw text is left as it is. */
const productForms: Forms = { ...standardForms, text: `[rR]'[^']*'|${standardForms.text}` };

/** A product's SQL quotes text and names as the standard does, whatever its engine. This quotes them for `engine`. */
export function requote(sql: string, { dialect }: ClusterEngine): string {
  const pieces = [...scanSql(sql, productForms)];
  const last = pieces.findLastIndex(({ kind, written }) => kind !== 'space' && kind !== 'comment' && written !== ';');
  const requoted = pieces.map(({ kind, written }, index) => {
    if (written === ';' && index > last) return '';
    if (kind === 'text' && written.startsWith("'")) return dialect.quoteText(unquote(written, false));
    return kind === 'name' && written.startsWith('"') ? dialect.quoteName(unquote(written, false)) : written;
  });
  return requoted.join('');
}

const isName = (token: Token | undefined): token is Token => token?.kind === 'word' || token?.kind === 'name';

/** The first part of each dotted name, in lower case. */
function qualifiersIn(tokens: Token[]): string[] {
  return tokens.flatMap((token, index) => {
    const before = tokens[index - 1];
    if (!isName(token) || tokens[index + 1]?.written !== '.' || before?.written === '.') return [];
    const name = token.value.toLowerCase();
    // On Spark a name may start with digits.
    return before?.kind === 'number' && token.gap === '' ? [name, before.written.toLowerCase() + name] : [name];
  });
}

export interface Limits {
  namespaces?: string[];
  /** A tenant that is not may call only functions that Troth knows, since a plugin's could reach anything. */
  isTrusted?: boolean;
}

/**
 * Throws unless requoted SQL is one query that reads only `tables`.
 * Unqualified names resolve in a schema that holds nothing else, so any other table needs a qualifier. No dotted
 * name may start with one of `namespaces`, the cluster's catalogs and schemas. That holds however the query parses.
 */
export function assertConfined(sql: string, engine: ClusterEngine, tables: string[], limits: Limits = {}): void {
  const { namespaces = [], isTrusted = true } = limits;
  try {
    guardQuery(sql, engine.rules, { paths: tables.map((table) => [table]), variable: '', extra: undefined });
  } catch (error) {
    const [, table] = (error instanceof TrothError && /it reads (.*), which the contract/s.exec(error.message)) || [];
    if (table === undefined) throw error;
    refuseQuery(`it reads ${table}, which is not among its tables`, `It can read ${tables.join(', ') || 'none'}.`);
  }
  const tokens = tokenize(sql, engine.rules);
  for (const [index, token] of tokens.entries()) {
    if (!isName(token) || tokens[index + 1]?.written !== '(') continue;
    if (fileFunctions.test(token.value.toLowerCase())) refuseQuery(`it calls ${token.written}`);
    if (tokens[index - 1]?.written === '.') refuseQuery(`it calls ${token.written} from another schema`);
    if (token.kind === 'word' && token.value === 'with') refuseQuery('it sets options on a table');
  }
  const call = isTrusted ? undefined : unknownCall(tokens);
  if (call) refuseQuery(`it calls ${call.written}, which is for tenants that an admin has trusted`);
  const taken = new Set(namespaces.map((name) => name.toLowerCase()));
  const outside = qualifiersIn(tokens).find((name) => taken.has(name) || name.startsWith(schemaPrefix));
  if (outside) refuseQuery(`a name starts with "${outside}.", which leads outside the run`, 'Use another alias.');
}

// All that makes a query see PostgreSQL: its syntax, its catalogs, and its names for columns.
import type { DuckDb } from '../../../duckdb/duckdb.ts';
import { quoteText } from '../../../support/sql-text.ts';
import type { ListedTable } from '../listing.ts';
import { nameOf, type Token, tokenize } from '../tokens.ts';
import { catalogObjects } from './catalog-objects.ts';
import { createMacro, macroPrefix, postgresFunctions } from './functions.ts';
import { informationSchema } from './information-schema.ts';
import { pgCatalog } from './pg-catalog.ts';
import { noSession, type SqlSession } from './session.ts';
import { standardSchema, translate } from './translate.ts';

interface Expression {
  class?: string;
  alias?: string;
  function_name?: string;
  is_operator?: boolean;
  column_names?: string[];
  child?: Expression;
}

const macroCall = new RegExp(String.raw`\b${macroPrefix}(\w+)\(`, 'g');

function labelOf({ alias, function_name: called, is_operator, child, ...node }: Expression): string | undefined {
  if (alias) return alias;
  if (node.class === 'CAST' && child) return labelOf(child);
  if (called && !is_operator) return called.replace(macroPrefix, '').replace(/_star$/, '');
  return node.column_names?.at(-1);
}

export function readsCatalog(sql: string): boolean {
  return tokenize(sql)
    .map(nameOf)
    .some((name) => name === 'pg_catalog' || name === 'information_schema' || pgCatalog.has(name));
}

export class PostgresDialect {
  readonly #session: SqlSession;

  constructor(session: SqlSession = noSession) {
    this.#session = session;
  }

  translate(query: Token[]): Token[] {
    return translate(query, this.#session.database);
  }

  /** Whether a table that the translated `sql` names is one of the catalogs'. */
  hasTable(name: string, sql: string, isProduct: boolean): boolean {
    if (pgCatalog.has(name)) return !isProduct;
    return informationSchema.has(name) && new RegExp(`${standardSchema}\\s*\\.\\s*"?${name}\\b`, 'i').test(sql);
  }

  /** Sets the time zone, and makes the catalog tables in `names`, and the functions that the translated `sql` calls. */
  async install(database: DuckDb, sql: string, names: string[], list: () => Promise<ListedTable[]>): Promise<void> {
    const called = new Set([...sql.matchAll(macroCall)].map(([, name]) => String(name)));
    const macros = [...called].filter((name) => postgresFunctions.has(name));
    await database.run(`SET GLOBAL TimeZone = ${quoteText(String(this.#session.settings.timezone))}`);
    if (macros.length + names.length === 0) return;
    const objects = catalogObjects(await list(), this.#session);
    const tables = names.map((name) => {
      const [schema, view] = pgCatalog.has(name)
        ? ['main', pgCatalog.get(name)]
        : [standardSchema, informationSchema.get(name)];
      return `CREATE TABLE ${schema}.${name} AS ${view?.(objects)}`;
    });
    await database.run(
      [`CREATE SCHEMA ${standardSchema}`, ...tables, ...macros.map((name) => createMacro(name, objects))].join(';'),
    );
  }

  /** PostgreSQL's names for a query's columns, where it has one: a call is named by its function, and a name may repeat. */
  async selectedNames(database: DuckDb, sql: string): Promise<(string | undefined)[]> {
    const [row] = await database.rows('SELECT json_serialize_sql($1::VARCHAR) AS tree', [sql]);
    const selected: Expression[] = JSON.parse(String(row?.tree)).statements?.[0].node.select_list ?? [];
    // These can stand for several columns.
    const first = selected.findIndex((item) => /"class":"STAR"|"function_name":"unnest"/.test(JSON.stringify(item)));
    return selected.slice(0, first < 0 ? undefined : first).map(labelOf);
  }
}

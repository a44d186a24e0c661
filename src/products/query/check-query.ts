// Binds, translates and guards a query, and gives the database its tables and nothing else.
import type { DuckDb } from '../../duckdb/duckdb.ts';
import { assertReadOnlyQuery } from '../../sql/duckdb/query-guard.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { quoteName } from '../../support/sql-text.ts';
import type { ProductContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { confineTo, type Relation, tablesNamedIn } from '../logic/sandbox.ts';
import type { Product } from '../manifest/product.ts';
import { listTables } from './listing.ts';
import { areTyped, bind, inferTypes, liftFractions, type Parameters } from './parameters.ts';
import { openPipelineTable } from './pipeline-tables.ts';
import { withListedPivots } from './pivot.ts';
import type { PostgresDialect } from './postgres/dialect.ts';
import { deploymentsBehind, openRelation, unknownTable } from './product-tables.ts';

import type { QueryRequest } from './request.ts';
import { render, type Token } from './tokens.ts';

export interface Workspace {
  context: ProductContext;
  request: QueryRequest;
  database: DuckDb;
  scratch: Scratch;
}

/** A query that has passed the guard, in a database that holds its tables and can reach nothing else. */
export interface CheckedQuery {
  sql: string;
  parameters: Parameters;
  /** Whether it holds a PIVOT whose columns come from the data. */
  findsColumns: boolean;
  isRestricted: boolean;
  dialect: PostgresDialect | undefined;
}

/** PostgreSQL's dialect is for its clients, and for any query of its catalogs. */
async function dialectFor({ sql, session }: QueryRequest): Promise<PostgresDialect | undefined> {
  if (!session && !/pg_|information_schema/i.test(sql)) return undefined;
  const { PostgresDialect, readsCatalog } = await import('./postgres/dialect.ts');
  return session || readsCatalog(sql) ? new PostgresDialect(session) : undefined;
}

export async function checkQuery(
  { context, request, database, scratch }: Workspace,
  written: Token[],
): Promise<CheckedQuery> {
  const [query, given] = liftFractions(written, request.parameters ?? {});
  const dialect = await dialectFor(request);
  function write(parameters: Parameters, isDraft: boolean): { sql: string; checked: string } {
    const bound = bind(query, parameters, isDraft);
    const tokens = dialect?.translate(bound) ?? bound;
    const sql = render(tokens);
    // The engine would read no further, and answer a shorter query.
    if (sql.includes('\0')) throw new TrothError('query-refused', 'The query was not run: it holds a NUL character');
    return { sql, checked: render(withListedPivots(tokens)) };
  }
  let parameters = given;
  let { sql, checked } = write(parameters, true);

  const deployments = await Deployments.open(context.db);
  const [tables, catalogs] = [new Map<string, Relation>(), [] as string[]];
  let isRestricted = false;
  function restrict(product: Product, rows: string): string {
    const shown = request.restrict?.(product, rows) ?? rows;
    isRestricted ||= shown !== rows;
    return shown;
  }
  for (const { name, isOwn } of await tablesNamedIn(database, checked)) {
    const majors = deploymentsBehind(deployments, name);
    const isCatalog = dialect?.hasTable(name, checked, majors.length > 0);
    if (isCatalog) catalogs.push(name);
    else if (majors.length > 0) {
      tables.set(name, await openRelation(context, deployments, name, majors, { ...request, restrict }, scratch));
    } else if (!isOwn) {
      const loaded = await openPipelineTable(context, name, request, scratch);
      if (!loaded) throw unknownTable(deployments, name);
      tables.set(name, loaded);
    }
  }
  const guard = (): Promise<void> => assertReadOnlyQuery(database, checked, [...tables.keys(), ...catalogs]);
  await guard();
  await dialect?.install(database, checked, catalogs, () => listTables(context, request.visibility));
  await confineTo(database, tables);
  if (/public/i.test(sql)) {
    const views = [...tables.keys()].map(quoteName).map((name) => `CREATE VIEW public.${name} AS FROM main.${name}`);
    await database.run(['CREATE SCHEMA public', ...views].join(';'));
  }
  if (!areTyped(parameters)) {
    parameters = await inferTypes(database, checked, parameters);
    ({ sql, checked } = write(parameters, false));
    await guard();
  }
  return { sql, parameters, findsColumns: sql !== checked, isRestricted, dialect };
}

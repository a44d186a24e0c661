// The one path by which users' SQL reads products: from the command line, over HTTP and through the SQL port.
import { DuckDb } from '../duckdb/duckdb.ts';
import { TrothError } from '../support/errors.ts';
import { Scratch } from '../support/scratch.ts';
import { quoteText } from '../support/sql-text.ts';
import type { ProductContext } from './context.ts';
import { describeQuery, engineComplaint, isEngineError } from './logic/sandbox.ts';
import { checkQuery, type Workspace } from './query/check-query.ts';
import { describeColumns, listTables, showTables } from './query/listing.ts';
import type { Parameters } from './query/parameters.ts';
import { explain } from './query/plan.ts';
import type { QueryRequest } from './query/request.ts';
import { readStatement } from './query/statement.ts';
import { type QueryResult, resultOf } from './query-result.ts';

export type { QueryRequest };

/** What a PostgreSQL client is told of a statement, besides its rows. */
export interface Signature {
  labels: string[];
  /** With the types that the engine found. */
  parameters: Parameters;
}

const answer = '"the answer"';

/** One read-only query over the tenant's products. `orders` is the highest major with rows; `orders_v1` names one. */
export async function queryProducts<Result>(
  context: ProductContext,
  request: QueryRequest,
  use: (result: QueryResult, signature: Signature) => Promise<Result>,
): Promise<Result> {
  const scratch = new Scratch();
  const database = await DuckDb.open({ memoryLimit: request.memoryLimit, signal: context.signal });
  try {
    const { selected, parameters = {} } = await createAnswer({ context, request, database, scratch });
    const result = await resultOf(database, answer);
    const labels = result.columns.map(({ name }, index) => selected?.[index] ?? name);
    return await use(result, { labels, parameters });
  } catch (error) {
    if (error instanceof RangeError && error.message.includes('call stack')) {
      throw new TrothError('query-refused', 'The query was not run: it nests too deeply');
    }
    if (!(error instanceof Error) || !isEngineError(error) || context.signal?.aborted) throw error;
    throw new TrothError('query-failed', engineComplaint(error).message, { cause: error });
  } finally {
    database.close();
    scratch.remove();
  }
}

async function createAnswer(
  workspace: Workspace,
): Promise<{ parameters?: Parameters; selected?: (string | undefined)[] | undefined }> {
  const { context, request, database } = workspace;
  const answerWith = (query: string): Promise<void> => database.run(`CREATE VIEW ${answer} AS ${query}`);
  const statement = readStatement(request.sql);
  if (statement.kind === 'show-tables') {
    await answerWith(showTables(await listTables(context, request.visibility)));
    return {};
  }
  if (statement.kind === 'describe' && statement.table && !request.rejected && request.asOf === undefined) {
    const listed = (await listTables(context, request.visibility)).find(({ name }) => name === statement.table);
    if (listed) return answerWith(describeColumns(listed.columns)).then(() => ({}));
  }
  const { sql, parameters, findsColumns, isRestricted, dialect } = await checkQuery(workspace, statement.query);
  if (findsColumns || !request.describeOnly) await request.onRead?.();
  if (statement.kind === 'explain' || statement.kind === 'explain-analyze') {
    const analyze = statement.kind === 'explain-analyze' && !request.describeOnly;
    const lines = await explain(database, sql, { analyze, withDetails: !isRestricted });
    await answerWith(`SELECT unnest([${lines.map(quoteText)}]) AS "QUERY PLAN"`);
    return { parameters };
  }
  if (findsColumns) await database.run(`CREATE TABLE "the pivot" AS ${sql}`);
  const rows = findsColumns ? 'FROM "the pivot"' : sql;
  if (statement.kind === 'describe') await answerWith(describeColumns(await describeQuery(database, rows)));
  else await answerWith(statement.kind === 'summarize' ? `FROM (SUMMARIZE ${rows})` : rows);
  return { parameters, selected: statement.kind === 'rows' ? await dialect?.selectedNames(database, rows) : undefined };
}

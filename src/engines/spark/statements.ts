// Row limits and error texts for Spark's statements.

import { describeError, TrothError } from '../../support/errors.ts';

/** The server gathers a whole result before it sends a row, so the limit has to be in the SQL. */
export function limitedQuery(sql: string, maxRows: number | undefined): string {
  return maxRows ? `SELECT * FROM (\n${sql}\n) AS troth_rows LIMIT ${maxRows}` : sql;
}

/** Spark's errors come wrapped in Java class names, with a query plan and a stack trace. */
export function sparkReason(error: unknown): unknown {
  if (error instanceof TrothError) return error;
  const [first = ''] = describeError(error).replace(/: *\n/g, ': ').trim().split('\n');
  return first.replace(/^.*?Error running query: (\[[\w.]+\] )?/, '').replace(/^([\w.$]+(Exception|Error): )+/, '');
}

// Spares simple conditions the engine's guard on users' SQL, and so spares a clean run the engine.
import type { Driver } from '../sql/dialect.ts';
import type { Target } from '../sql/probes.ts';
import { countedCondition } from '../sql/rule-sql.ts';
import { unquote } from '../support/sql-lexer.ts';
import { parseSimpleSql } from './plan/simple-sql.ts';

/** A query that is a simple condition on the table can read nothing else. Any other goes to the driver's own guard. */
export function simpleGuard({
  driver,
  placeholders,
  relation: { name },
}: Omit<Target, 'fields'>): Driver['assertReadOnly'] {
  const probing = `SELECT 1 FROM ${name} WHERE `;
  return async (sql) => {
    const condition = sql.startsWith(probing) ? sql.slice(probing.length) : countedCondition(sql, placeholders);
    if (condition === undefined || !parseSimpleSql(condition, unquote(name, false))) await driver.assertReadOnly(sql);
  };
}

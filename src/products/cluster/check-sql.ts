// The SQL of a product's own checks.

import { quoteName } from '../../support/sql-text.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import type { Product } from '../manifest/product.ts';

/** The checks whose SQL the product's author wrote, each as one query, with its position in `quality.yaml`. */
export function ownCheckSql(product: Product): { name: string; index: number; sql: string }[] {
  const table = quoteName(tableName(product.name));
  return product.manifests.quality.checks.flatMap((check, index) => {
    const { name } = check;
    if (check.type === 'custom_expression')
      return { name, index, sql: `SELECT (${check.config.expression}\n) FROM ${table}` };
    if (check.type !== 'custom_sql') return [];
    const query = check.sql.replaceAll('{output}', table).replace(/;\s*$/, '');
    return { name, index, sql: `SELECT (${check.expect}\n) FROM (\n${query}\n) AS result` };
  });
}

// Reads keys from the standard `information_schema`.

import type { CatalogTable } from '../../sql/catalog.ts';
import type { Dialect } from '../../sql/dialect.ts';

/** A table's primary and unique keys in standard SQL, as `groupKeys` reads them. `target` adds foreign keys. */
export function informationSchemaKeys({ path }: CatalogTable, { quoteText }: Dialect, target?: string): string {
  const [schema = '', name = ''] = path.map(quoteText);
  return `
    SELECT k.constraint_name,
      CASE t.constraint_type WHEN 'PRIMARY KEY' THEN 'primary' WHEN 'UNIQUE' THEN 'unique' ELSE 'foreign' END AS kind,
      k.column_name${target ? `, ${target}` : ''}
    FROM information_schema.table_constraints AS t JOIN information_schema.key_column_usage AS k
      ON k.constraint_name = t.constraint_name AND k.table_schema = t.table_schema AND k.table_name = t.table_name
    WHERE t.table_schema = ${schema} AND t.table_name = ${name}
      AND t.constraint_type IN ('PRIMARY KEY', 'UNIQUE'${target ? ", 'FOREIGN KEY'" : ''})
    ORDER BY k.constraint_name, k.ordinal_position`;
}

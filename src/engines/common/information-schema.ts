// Reads keys from the standard `information_schema`.

import type { CatalogTable } from '../../sql/catalog.ts';
import type { Dialect } from '../../sql/dialect.ts';

/** A table's primary and unique keys in standard SQL, as `groupKeys` reads them. `target` adds foreign keys. */
export function informationSchemaKeys({ path }: CatalogTable, { quoteText }: Dialect, target?: string): string {
  const [schema = '', name = ''] = path.map(quoteText);
  return `
    SELECT k.CONSTRAINT_NAME,
      CASE t.CONSTRAINT_TYPE WHEN 'PRIMARY KEY' THEN 'primary' WHEN 'UNIQUE' THEN 'unique' ELSE 'foreign' END AS kind,
      k.COLUMN_NAME${target ? `, ${target}` : ''}
    FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS AS t JOIN INFORMATION_SCHEMA.KEY_COLUMN_USAGE AS k
      ON k.CONSTRAINT_NAME = t.CONSTRAINT_NAME AND k.TABLE_SCHEMA = t.TABLE_SCHEMA AND k.TABLE_NAME = t.TABLE_NAME
    WHERE t.TABLE_SCHEMA = ${schema} AND t.TABLE_NAME = ${name}
      AND t.CONSTRAINT_TYPE IN ('PRIMARY KEY', 'UNIQUE'${target ? ", 'FOREIGN KEY'" : ''})
    ORDER BY k.CONSTRAINT_NAME, k.ORDINAL_POSITION`;
}

// Reads PostgreSQL's catalog.

import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn, CatalogTable } from '../../sql/catalog.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { type Ask, firstCells, groupKeys, groupTables, nameOf } from '../common/catalog.ts';

export const tableId = ({ path }: CatalogTable): string =>
  `CAST(${quoteText(path.map(quoteName).join('.'))} AS regclass)`;

const endingInText = (type: DataType): DataType =>
  type.element ? { ...type, element: endingInText(type.element) } : { ...type, family: 'text' };

/** The built-in type or enum under a column's domains and arrays, with a pair of brackets for each array. */
const innermostType = `LATERAL (
  WITH RECURSIVE step(id, modifier, brackets, depth) AS (
    SELECT a.atttypid, a.atttypmod, '', 0
    UNION ALL
    SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
      CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE modifier END,
      brackets || CASE t.typtype WHEN 'd' THEN '' ELSE '[]' END, depth + 1
    FROM step JOIN pg_type AS t ON t.oid = step.id
    WHERE t.typtype = 'd' OR (t.typcategory = 'A' AND t.typlen = -1 AND t.typstorage <> 'p'))
  SELECT * FROM step ORDER BY depth DESC LIMIT 1) AS innermost`;

function toColumn([name = '', base = '', brackets = '', kind, isRequired, comment]: string[]): CatalogColumn {
  const written = base + brackets;
  const parsed = parsePhysicalType(written);
  const column = { name, nullable: isRequired !== 'true', comment: comment || undefined };
  // Enumerations and network addresses are text to a contract.
  if (kind === 'E' || kind === 'I') return { ...column, type: endingInText(parsed) };
  if (parsed.name === 'integer') return { ...column, type: { ...parsed, bits: 32 } };
  if (written === 'money') return { ...column, type: parsed, read: (sql) => `CAST(${sql} AS numeric)` };
  // A numeric may hold NaN, which is a missing value, and JSON has a null of its own.
  if (parsed.family === 'decimal') return { ...column, type: parsed, read: (sql) => `nullif(${sql}, 'NaN')` };
  if (parsed.family === 'json')
    return { ...column, type: parsed, read: (sql) => `nullif(CAST(${sql} AS jsonb), 'null')` };
  return { ...column, type: parsed };
}

/** From `pg_catalog`, since `information_schema` leaves out materialized views. A domain reads as its base type. */
export function postgresCatalog(ask: Ask, schema: string | undefined, isCurrent = true): Catalog {
  const tables = 'pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace';
  const inSchema =
    schema === undefined
      ? "pg_table_is_visible(c.oid) AND n.nspname <> 'pg_catalog'"
      : `${isCurrent ? 'n.nspname = current_schema() AND ' : ''}lower(n.nspname) = lower(${quoteText(schema)})`;
  const isTable = `c.relkind IN ('r', 'p', 'v', 'm', 'f') AND ${inSchema}`;
  return {
    tableNames: async () =>
      firstCells(await ask(`SELECT c.relname FROM ${tables} WHERE ${isTable} AND NOT c.relispartition ORDER BY 1`)),
    async lookUp(name) {
      const rows = await ask(`
          SELECT n.nspname, c.relname, obj_description(c.oid, 'pg_class'), a.attname,
            format_type(t.oid, innermost.modifier), innermost.brackets,
            t.typcategory, a.attnotnull, col_description(c.oid, a.attnum), row_security_active(c.oid)
          FROM ${tables} JOIN pg_attribute AS a ON a.attrelid = c.oid
          CROSS JOIN ${innermostType} JOIN pg_type AS t ON t.oid = innermost.id
          WHERE ${isTable} AND lower(CAST(c.relname AS text) COLLATE "default") = lower(${quoteText(name)}) AND a.attnum > 0 AND NOT a.attisdropped
          ORDER BY a.attnum`);
      const secured = rows.filter((row) => row.at(-1) === 'true').map(([, table]) => table);
      return groupTables(rows, toColumn).map((table) => ({ ...table, hasHiddenRows: secured.includes(nameOf(table)) }));
    },
    checks: async (table) =>
      firstCells(
        await ask(
          `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = ${tableId(table)} AND contype = 'c' ORDER BY conname`,
        ),
      ),
    keys: async (table) =>
      groupKeys(
        await ask(`
          SELECT k.conname, CASE k.contype WHEN 'p' THEN 'primary' WHEN 'u' THEN 'unique' ELSE 'foreign' END,
            own.attname, parent.relname, theirs.attname
          FROM pg_constraint AS k
          CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, theirs, position)
          JOIN pg_attribute AS own ON own.attrelid = k.conrelid AND own.attnum = part.own
          LEFT JOIN pg_class AS parent ON parent.oid = k.confrelid
          LEFT JOIN pg_attribute AS theirs ON theirs.attrelid = k.confrelid AND theirs.attnum = part.theirs
          WHERE k.conrelid = ${tableId(table)} AND k.contype IN ('p', 'u', 'f') AND k.conparentid = 0
          ORDER BY k.conname, part.position`),
      ),
  };
}

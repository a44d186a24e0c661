// What a SQLite database says about its tables and keys.

import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog } from '../../sql/catalog.ts';
import { quoteText } from '../../support/sql-text.ts';
import { type Ask, firstCells, groupKeys, groupTables, nameOf } from '../common/catalog.ts';
import { asDouble } from '../common/dialect-parts.ts';

/** A column's declared type is only a hint here, and every integer has 64 bits. */
function hintedType(written: string): DataType {
  const type = asDouble(parsePhysicalType(written));
  return type.family === 'integer' ? { ...type, bits: 64 } : type;
}

export function sqliteCatalog(ask: Ask): Catalog {
  const isTable = "t.type IN ('table', 'view') AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!'";
  return {
    tableNames: async () => firstCells(await ask(`SELECT name FROM sqlite_master AS t WHERE ${isTable} ORDER BY 1`)),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT 'main', t.name, '', c.name, c.type, c."notnull" FROM sqlite_master AS t, pragma_table_xinfo(t.name) AS c
          WHERE ${isTable} AND t.name = ${quoteText(name)} COLLATE NOCASE AND c.hidden <> 1 ORDER BY c.cid`),
        ([column = '', type = '', isRequired]) => ({
          name: column,
          type: hintedType(type),
          nullable: isRequired !== '1',
          readByValue: true,
        }),
      ),
    checks: async (table) =>
      firstCells(
        await ask(`SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ${quoteText(nameOf(table))}`),
      ),
    async keys(table) {
      const name = quoteText(nameOf(table));
      return groupKeys(
        await ask(`
          SELECT '', 'primary', name, NULL, NULL, pk AS position FROM pragma_table_info(${name}) WHERE pk > 0
          UNION ALL SELECT i.name, 'unique', c.name, NULL, NULL, c.seqno
            FROM pragma_index_list(${name}) AS i, pragma_index_info(i.name) AS c WHERE i.origin = 'u'
          UNION ALL SELECT id, 'foreign', "from", "table",
            coalesce("to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1)), seq
            FROM pragma_foreign_key_list(${name}) AS f
          ORDER BY position`),
      );
    },
  };
}

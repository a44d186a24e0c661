// Opens a ClickHouse database, and reads its catalog.

import type { Server } from '../../contract/model.ts';
import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { type Ask, firstCells, groupTables } from '../common/catalog.ts';
import { databaseSource } from '../common/database-source.ts';
import { mapTypes } from '../common/dialect-parts.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { connectClickHouse } from './connect.ts';
import { clickHouseDialect, clickHouseRules } from './dialect.ts';

const { quoteText } = clickHouseDialect;

const traits: [RegExp, Partial<DataType>][] = [
  // Elsewhere `int8` has eight bytes.
  [/^int8$/i, { family: 'integer', bits: 8 }],
  [/^u?int(128|256)$/i, { family: 'integer', bits: 128 }],
  [/^date32$/i, { family: 'date' }],
  [/^datetime/i, { family: 'timestamp', zoned: true }],
  [/^(fixedstring|enum|ipv[46])/i, { family: 'text' }],
];

function clickHouseType(written: string): DataType {
  const unwrap = (type: DataType): DataType => {
    const [, inner] = /^\s*(?:Nullable|LowCardinality)\((.*)\)$/s.exec(type.written) ?? [];
    return inner === undefined ? type : unwrap(parsePhysicalType(inner));
  };
  const parsed = parsePhysicalType(written.replace(/\bTuple\(/g, 'Struct('));
  const read = (type: DataType): DataType => {
    const own = unwrap(type);
    const known = { ...own, ...traits.find(([name]) => name.test(own.written.trim()))?.[1] };
    return own === type ? known : mapTypes(known, read);
  };
  return { ...mapTypes(parsed, read), written };
}

function toColumn([name = '', written = '', comment]: string[]): CatalogColumn {
  const type = clickHouseType(written);
  const isScalar = !['array', 'object', 'map', 'json', 'other'].includes(type.family);
  const asText = (sql: string): string => (type.family === 'text' && type.name !== 'text' ? `toString(${sql})` : sql);
  return {
    name,
    type,
    nullable: /^(LowCardinality\()?Nullable\(/.test(written),
    comment: comment || undefined,
    // The lowest of no rows would otherwise be 0, or the year 1970.
    read: isScalar ? (sql) => `toNullable(${asText(sql)})` : undefined,
  };
}

/** A primary key here only sorts the rows, so it is no key. */
function clickHouseCatalog(ask: Ask, other?: string): Catalog {
  const database = other === undefined ? 'currentDatabase()' : quoteText(other);
  return {
    tableNames: async () =>
      firstCells(
        await ask(
          `SELECT name FROM system.tables WHERE database = ${database} AND NOT startsWith(name, '.') ORDER BY 1`,
        ),
      ),
    lookUp: async (name) =>
      groupTables(
        await ask(`
          SELECT database, table, '', name, type, comment FROM system.columns
          WHERE database = ${database} AND lowerUTF8(table) = lowerUTF8(${quoteText(name)}) AND default_kind <> 'EPHEMERAL'
          ORDER BY position`),
        toColumn,
      ),
  };
}

export async function openClickHouse(
  server: Server,
  context: SourceContext,
  fromUrl?: DatabaseAddress,
): Promise<Source> {
  const settings = new ServerSettings('CLICKHOUSE', server, context);
  const address = addressOf(settings, 8123, fromUrl);
  return databaseSource(
    {
      location: `clickhouse://${describeAddress(address).replace(/^https?:\/\//, '')}/${address.database ?? 'default'}`,
      pool: new Pool(connectClickHouse(address, settings), settings.number('CONNECTIONS') ?? 4),
      dialect: clickHouseDialect,
      rules: clickHouseRules,
      catalog: clickHouseCatalog,
    },
    settings,
    context,
  );
}

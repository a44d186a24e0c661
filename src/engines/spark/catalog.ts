// Reads Spark's catalog.

import { type DataType, parsePhysicalType } from '../../contract/physical-type.ts';
import type { Catalog, CatalogColumn } from '../../sql/catalog.ts';
import type { Cell } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import type { Ask } from '../common/catalog.ts';
import { mapTypes } from '../common/dialect-parts.ts';
import { sparkDialect } from './dialect.ts';
import { withoutNull } from './variants.ts';

const { quoteName } = sparkDialect;
const collation = / collate \w+/gi;

/** A plain `timestamp` is an instant here. */
const sparkType = (written: string): DataType =>
  mapTypes(parsePhysicalType(written.replace(collation, '')), (type) =>
    type.written.trim() === 'timestamp' ? { ...type, zoned: true } : type,
  );

function readerFor(written: string): CatalogColumn['read'] {
  if (written === 'variant') return withoutNull;
  return /^\w+(\(\d+\))? collate /i.test(written) ? (sql) => `collate(${sql}, 'UTF8_BINARY')` : undefined;
}

export function sparkCatalog(ask: Ask, namespace: string[]): Catalog {
  async function toColumn([name, written, comment]: Cell[], table: string): Promise<CatalogColumn> {
    // A struct of many fields is cut short in the listing.
    const whole = /\.\.\. \d+ more fields/.test(written ?? '')
      ? (await ask(`SELECT typeof(first(${quoteName(present(name))})) FROM ${table} WHERE FALSE`))[0]?.[0]
      : written;
    const read = readerFor(whole ?? '');
    return { name: present(name), type: sparkType(whole ?? ''), nullable: true, comment: comment || undefined, read };
  }
  return {
    tableNames: async () =>
      (await ask(`SHOW TABLES IN ${namespace.map(quoteName).join('.')}`)).flatMap(([, name]) => name ?? []),
    async lookUp(name) {
      const table = [...namespace, name].map(quoteName).join('.');
      const rows = await ask(`DESCRIBE TABLE EXTENDED ${table}`).catch((error) => {
        if (error instanceof TrothError && /TABLE_OR_VIEW_NOT_FOUND/.test(error.message)) return [];
        throw error;
      });
      // Sections on partitions and storage follow the columns.
      const end = rows.findIndex(([, type]) => !type);
      const columns = await Promise.all((end < 0 ? rows : rows.slice(0, end)).map((row) => toColumn(row, table)));
      const comment = rows.slice(columns.length).find(([key]) => key === 'Comment')?.[1] ?? undefined;
      return columns.length > 0 ? [{ path: [namespace.at(-1) ?? '', name], columns, comment }] : [];
    },
  };
}

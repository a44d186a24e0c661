// Gives the listed tables, their keys and the schemas the object identifiers that PostgreSQL's catalogs join on.
import { createHash } from 'node:crypto';
import { constantRows, type ListedColumn, type ListedTable } from '../listing.ts';
import type { SqlSession } from './session.ts';
import { type ColumnType, columnTypeOf } from './types.ts';

export interface CatalogColumn extends ListedColumn {
  /** From 1. */
  position: number;
  postgresType: ColumnType;
}

export interface CatalogTable extends ListedTable {
  oid: number;
  columns: CatalogColumn[];
  /** The primary key. Its constraint and its index share the identifier and the name. */
  key: { oid: number; name: string; columns: CatalogColumn[] } | undefined;
}

export interface CatalogObjects {
  session: SqlSession;
  tables: CatalogTable[];
}

export const schemaOids = { pg_catalog: 11, public: 2200, information_schema: 13_000 };
export const systemTableOids = {
  pg_type: 1247,
  pg_attribute: 1249,
  pg_proc: 1255,
  pg_class: 1259,
  pg_constraint: 2606,
  pg_namespace: 2615,
  pg_database: 1262,
};
export const ownerOid = 10;
export const owner = 'troth';

const firstUserOid = 16_384;

export function catalogObjects(listed: ListedTable[], session: SqlSession): CatalogObjects {
  const taken = new Set<number>();
  // From the name, because clients keep identifiers while products come and go.
  function oidOf(name: string): number {
    let oid = firstUserOid + (createHash('sha256').update(name).digest().readUInt32BE() >>> 3) * 2;
    while (taken.has(oid)) oid += 2;
    taken.add(oid);
    return oid;
  }
  const tables = listed.map((table) => {
    const oid = oidOf(table.name);
    const columns = table.columns.map((column, index) => ({
      ...column,
      position: index + 1,
      postgresType: columnTypeOf(column.type),
    }));
    const key = { oid: oid + 1, name: `${table.name}_pkey`, columns: columns.filter(({ isKey }) => isKey) };
    return { ...table, oid, columns, key: key.columns.length > 0 ? key : undefined };
  });
  return { session, tables };
}

export function keysOf(tables: CatalogTable[]): (NonNullable<CatalogTable['key']> & { table: CatalogTable })[] {
  return tables.flatMap((table) => (table.key ? { ...table.key, table } : []));
}

/** The query behind a catalog table. */
export type CatalogView = (objects: CatalogObjects) => string;

const columnTypes: Record<string, string> = {
  oid: 'UINTEGER',
  int: 'INTEGER',
  real: 'FLOAT',
  bool: 'BOOLEAN',
  text: 'VARCHAR',
};

/**
 * `columns` lists the names of each type, as in `{ oid: 'oid relowner', 'text[]': 'relacl' }`.
 * Where a row leaves a column out, it is false or 0 for `bool`, `oid` and `int`, and otherwise null.
 */
export function catalogView(
  columns: Record<string, string>,
  rowsOf: (objects: CatalogObjects) => object[] = () => [],
): CatalogView {
  const typed = Object.entries(columns).flatMap(([type, names]) => names.split(/\s+/).map((name) => ({ name, type })));
  const types = typed.map(({ name, type }) => [name, type.replace(/^\w+/, (base) => columnTypes[base] ?? base)]);
  const blanks: Record<string, unknown> = { bool: false, oid: 0, int: 0 };
  const blank = Object.fromEntries(typed.map(({ name, type }) => [name, blanks[type]]));
  return (objects) =>
    constantRows(
      Object.fromEntries(types),
      rowsOf(objects).map((row) => ({ ...blank, ...row })),
    );
}

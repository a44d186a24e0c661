// The tables that a caller can query, for SHOW TABLES, DESCRIBE and the catalogs.
import { quoteText } from '../../support/sql-text.ts';
import { Catalog, type Served } from '../catalog/catalog.ts';
import type { ProductContext } from '../context.ts';
import { stateAt } from '../lifecycle.ts';
import { engineType, typeOf } from '../manifest/column-type.ts';
import { tableName } from '../manifest/inputs-schema.ts';
import { isRequired } from '../manifest/output-schema.ts';
import { columnsOf } from '../manifest/product.ts';
import { openTable } from '../product-table.ts';

export interface ListedColumn {
  name: string;
  /** A DuckDB type. */
  type: string;
  isRequired: boolean;
  isKey: boolean;
  isMasked: boolean;
  description: string | undefined;
}

export interface ListedTable {
  name: string;
  version: string;
  description: string | undefined;
  columns: ListedColumn[];
}

/** What one caller sees of the products. */
export interface Visibility {
  catalog: Catalog;
  maskedIn(served: Served): string[];
}

/** A product is listed by its name and, while it has several majors, by each `NAME_vN` as well. */
export async function listTables(context: ProductContext, visibility?: Visibility): Promise<ListedTable[]> {
  const catalog = visibility?.catalog ?? (await Catalog.open(context.db));
  const tables = new Map<string, ListedTable>();
  function add(name: string, served: Served | undefined): void {
    if (!served || stateAt(served.sunset, context.now()) === 'retired') return;
    const table = listed(name, served, visibility?.maskedIn(served) ?? []);
    if (table.columns.some(({ isMasked }) => !isMasked)) tables.set(name, table);
  }
  // In order, so that a product called `orders-v1` replaces that major of `orders`, as it does in a query.
  for (const name of catalog.names.toSorted()) {
    const majors = catalog.majors(name);
    add(tableName(name), majors.length > 1 ? await highestPublished(context, majors) : majors[0]);
    if (majors.length > 1) for (const major of majors) add(`${tableName(name)}_v${major.product.major}`, major);
  }
  return [...tables.values()];
}

async function highestPublished(context: ProductContext, majors: Served[]): Promise<Served | undefined> {
  for (const major of majors) if (await (await openTable(context, major.product)).latest()) return major;
  return majors[0];
}

function listed(name: string, { product }: Served, masked: string[]): ListedTable {
  // Masked columns read as null, so they are neither required nor a key.
  const hasKey = columnsOf(product).every((column) => !column.primary_key || !masked.includes(column.name));
  return {
    name,
    version: product.version,
    description: product.manifests.product.metadata.description,
    columns: columnsOf(product).map((column) => ({
      name: column.name,
      type: engineType(typeOf(column)),
      isRequired: isRequired(column) && !masked.includes(column.name),
      isKey: column.primary_key && hasKey,
      isMasked: masked.includes(column.name),
      description: column.description,
    })),
  };
}

/** A query that gives these rows. `columns` has the DuckDB type of each. */
export function constantRows(columns: Record<string, string>, rows: object[]): string {
  const [json, shape] = [rows, [columns]].map((value) => quoteText(JSON.stringify(value)));
  return `SELECT unnest(from_json(${json}, ${shape}), max_depth := 2)`;
}

export function showTables(tables: ListedTable[]): string {
  const rows = tables.map(({ name, version, description }) => ({ name, version, description }));
  return constantRows({ name: 'VARCHAR', version: 'VARCHAR', description: 'VARCHAR' }, rows);
}

/** A query's columns have only a name and a type. */
export function describeColumns(columns: Partial<ListedColumn>[]): string {
  const text = 'VARCHAR';
  return constantRows(
    { column_name: text, column_type: text, null: text, key: text, masked: 'BOOLEAN', description: text },
    columns.map((column) => ({
      column_name: column.name,
      column_type: column.type,
      null: column.isRequired ? 'NO' : 'YES',
      key: column.isKey ? 'PRI' : null,
      masked: column.isMasked,
      description: column.description,
    })),
  );
}

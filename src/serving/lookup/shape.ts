// The columns and keys of a product's lookup tables.

import { createHash } from 'node:crypto';
import { engineType, typeOf } from '../../products/manifest/column-type.ts';
import { columnNamed, columnsOf, type Product, primaryKeyOf } from '../../products/manifest/product.ts';
import { templateColumns } from '../../products/manifest/serving-schema.ts';
import { jsonText } from '../../products/query-result.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { endpointOf } from '../endpoints.ts';
import { type KeyColumn, writtenValue } from '../values.ts';

/** How a product's rows lie in the lookup store. It is stored beside them. */
export interface Shape {
  formatVersion: 1;
  /** A row is the JSON text of each of these, joined by `separator`. */
  columns: { name: string; type: string }[];
  /** The key's columns, then the other indexed ones. They are stored as `f0`, `f1`… */
  filters: KeyColumn[];
  keyLength: number;
  /** The realtime key, stored as `rt`. */
  template: string | null;
  history: 'current' | 'type_2' | 'type_3';
  tracked: string[];
}

/** JSON text never holds it. */
export const separator = '\u001f';

function keyColumn(product: Product, name: string): KeyColumn {
  return { name, kind: typeOf(columnNamed(product, name) ?? { type: 'string' }).kind };
}

export function keyTemplateOf(product: Product): string | undefined {
  const realtime = endpointOf(product, 'realtime');
  const byKey = primaryKeyOf(product).map((name) => `{${name}}`);
  return realtime && (realtime.config.key_template ?? byKey.join(':'));
}

/** Nothing for a product with neither a lookup nor a realtime endpoint. */
export function shapeOf(product: Product): Shape | undefined {
  const configs = product.manifests.serving.endpoints.flatMap((each) => (each.type === 'lookup' ? [each.config] : []));
  const template = keyTemplateOf(product) ?? null;
  if (configs.length === 0 && template === null) return undefined;
  const key = primaryKeyOf(product);
  const filters = new Set([...key, ...configs.flatMap(({ index_columns = [] }) => index_columns)]);
  const kept = configs.find(({ history_mode }) => history_mode !== 'current');
  return {
    formatVersion: 1,
    columns: columnsOf(product).map((column) => ({ name: column.name, type: engineType(typeOf(column)) })),
    filters: [...filters].map((name) => keyColumn(product, name)),
    keyLength: key.length,
    template,
    history: kept?.history_mode ?? 'current',
    tracked: kept?.tracked_columns ?? [],
  };
}

export function digest(value: unknown, length: number): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}

export const keyFields = ({ keyLength }: Shape): string[] => Array.from({ length: keyLength }, (_, at) => `f${at}`);

/** DuckDB's SQL for these columns as one stored row. */
export function packedRow(columns: Shape['columns']): string {
  return `concat_ws(chr(31), ${columns.map(({ name, type }) => jsonText(quoteName(name), type)).join(', ')})`;
}

/** DuckDB's SQL for a row's realtime key. With several values, `:` in them is escaped so that keys stay apart. */
export function realtimeKey(product: Product, template: string): string {
  const isCompound = templateColumns(template).length > 1;
  const parts = template.split(/\{([^{}]*)\}/).map((part, index) => {
    if (index % 2 === 0) return quoteText(part);
    const column = keyColumn(product, part);
    const value = writtenValue(column);
    return isCompound && column.kind === 'string' ? `replace(replace(${value}, '%', '%25'), ':', '%3A')` : value;
  });
  return `concat(${parts.join(', ')})`;
}

export type Cells = Map<string, string>;

export function unpack({ columns }: Pick<Shape, 'columns'>, packed: string): Cells {
  const texts = packed.split(separator);
  return new Map(columns.map(({ name }, index) => [name, texts[index] ?? 'null']));
}

/** Column names are snake_case, so they need no escape. */
export function rowJson(cells: Iterable<[string, string]>, masked: string[] = []): string {
  let members = '';
  for (const [name, text] of cells) members += `,"${name}":${masked.includes(name) ? 'null' : text}`;
  return `{${members.slice(1)}}`;
}

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDb } from '../src/duckdb/duckdb.ts';
import { quoteText } from '../src/support/sql-text.ts';
import { workFolder } from './harness.ts';
import type { TableRules } from './tables/rules.ts';

/** Tables of unusual shapes, each with the same checks for Troth and for Soda. */

export interface ShapeColumn {
  name: string;
  /** DuckDB's SQL for the value in row `n`. */
  sql: string;
  logicalType: string;
  unique?: boolean;
  options?: { minimum?: number; maximum?: number; maxLength?: number; pattern?: string };
  /** More of the ODCS property. */
  odcs?: Record<string, unknown>;
}

export interface Shape {
  label: string;
  format: 'csv' | 'parquet' | 'json';
  rows: number;
  columns: ShapeColumn[];
  /** One row in each file. */
  isScattered?: boolean;
  isDirty?: boolean;
  primaryKey?: string[];
  /** A table `parents` of this many ids, which `parent_id` refers to. */
  parents?: number;
  /** Conditions for the rows that break what Soda has no column check for. */
  sodaFailures?: string[];
  /** The same for the peers on Polars, as its expressions. */
  polarsFailures?: string[];
}

const id: ShapeColumn = { name: 'id', sql: 'n', logicalType: 'integer', unique: true };
const draw = (below: number, salt = 0): string => `(hash(n, ${salt}) % ${below})::INTEGER`;

function mixed(count: number, spoil = (sql: string, _bad: string): string => sql): ShapeColumn[] {
  const kinds = (index: number): Omit<ShapeColumn, 'name'>[] => [
    { sql: spoil(draw(1000, index), '-1'), logicalType: 'integer', options: { minimum: 0 } },
    { sql: spoil(`${draw(9999, index)} / 100`, '250'), logicalType: 'number', options: { maximum: 100 } },
    { sql: spoil(`'k' || ${draw(999, index)}`, "'far too long'"), logicalType: 'string', options: { maxLength: 8 } },
    { sql: spoil(`DATE '2026-01-01' + ${draw(300, index)}`, 'NULL'), logicalType: 'date' },
  ];
  return Array.from({ length: count }, (_, index) => ({
    ...(kinds(index)[index % 4] as ShapeColumn),
    name: `f${index}`,
  }));
}

const halfBad = mixed(8, (sql, bad) => `CASE WHEN n % 2 = 0 THEN ${sql} ELSE ${bad} END`);
const prose = `repeat('They said "yes, ' || md5(n::VARCHAR) || '",' || chr(10) || 'and left. ', 20 + ${draw(40)})`;
const required = (name: string, logicalType: string, logicalTypeOptions = {}): object => ({
  name,
  logicalType,
  required: true,
  logicalTypeOptions,
});
const nested: ShapeColumn[] = [
  {
    name: 'buyer',
    sql: `{name: 'b' || n, address: {city: 'c' || ${draw(99)}, zip: 10000 + ${draw(999)}}}`,
    logicalType: 'object',
    odcs: {
      properties: [
        required('name', 'string', { maxLength: 20 }),
        {
          ...required('address', 'object'),
          properties: [required('city', 'string'), required('zip', 'integer', { minimum: 10_000 })],
        },
      ],
    },
  },
  {
    name: 'lines',
    sql: `list_transform(range(1 + ${draw(4)}), lambda i: {sku: 'S' || (n + i) % 997, units: 1 + i})`,
    logicalType: 'array',
    odcs: {
      items: {
        logicalType: 'object',
        properties: [required('sku', 'string', { pattern: '^S[0-9]+$' }), required('units', 'integer', { minimum: 1 })],
      },
    },
  },
];
const nestedFailures = [
  'buyer.name IS NULL OR length(buyer.name) > 20',
  'buyer.address.city IS NULL',
  'buyer.address.zip IS NULL OR buyer.address.zip < 10000',
  "len([l FOR l IN lines IF l.sku IS NULL OR NOT regexp_matches(l.sku, '^S[0-9]+$')]) > 0",
  'len([l FOR l IN lines IF l.units IS NULL OR l.units < 1]) > 0',
];
const field = (path: string): string =>
  path
    .split('.')
    .map((name) => `.struct.field('${name}')`)
    .join('');
const anyLine = (wrong: string): string =>
  `pl.col('lines').list.eval((pl.element()${wrong}).fill_null(True)).list.any()`;
const nestedPolarsFailures = [
  `(pl.col('buyer')${field('name')}.str.len_chars() > 20).fill_null(True)`,
  `pl.col('buyer')${field('address.city')}.is_null()`,
  `(pl.col('buyer')${field('address.zip')} < 10000).fill_null(True)`,
  anyLine(`${field('sku')}.str.contains('^S[0-9]+$').not_()`),
  anyLine(`${field('units')} < 1`),
];
const uuid = { name: 'id', sql: 'md5(n::VARCHAR)::UUID::VARCHAR', logicalType: 'string', unique: true };
const keyParts: ShapeColumn[] = [
  { name: 'shop', sql: "'shop-' || n % 1000", logicalType: 'string' },
  { name: 'ticket', sql: 'n // 1000', logicalType: 'integer' },
];
const child = { name: 'parent_id', sql: draw(200_000), logicalType: 'integer' };

export const shapes: Shape[] = [
  { label: '1000 columns, csv', format: 'csv', rows: 2000, columns: mixed(1000) },
  { label: '1000 columns, parquet', format: 'parquet', rows: 2000, columns: mixed(1000) },
  { label: '10000 files, csv', format: 'csv', rows: 10_000, columns: [id, ...mixed(4)], isScattered: true },
  { label: '10000 files, parquet', format: 'parquet', rows: 10_000, columns: [id, ...mixed(4)], isScattered: true },
  {
    label: 'long quoted text',
    format: 'csv',
    rows: 40_000,
    columns: [id, { name: 'body', sql: prose, logicalType: 'string', options: { maxLength: 5000 } }],
  },
  {
    label: 'nested json',
    format: 'json',
    rows: 300_000,
    columns: [id, ...nested],
    sodaFailures: nestedFailures,
    polarsFailures: nestedPolarsFailures,
  },
  { label: 'uuid key', format: 'parquet', rows: 3_000_000, columns: [uuid, ...mixed(2)] },
  {
    label: 'composite key',
    format: 'parquet',
    rows: 3_000_000,
    columns: [...keyParts, ...mixed(2)],
    primaryKey: ['shop', 'ticket'],
  },
  {
    label: 'foreign key',
    format: 'parquet',
    rows: 3_000_000,
    columns: [id, { ...child, odcs: { relationships: [{ to: 'parents.id' }] } }],
    parents: 200_000,
    polarsFailures: ["~pl.col('parent_id').is_in(pl.read_parquet('parents/all.parquet')['id'].implode())"],
  },
  { label: 'half bad, csv', format: 'csv', rows: 1_000_000, columns: [id, ...halfBad], isDirty: true },
  { label: 'half bad, parquet', format: 'parquet', rows: 3_000_000, columns: [id, ...halfBad], isDirty: true },
];

export const smallShape: Shape = { label: 'small', format: 'csv', rows: 100, columns: [id, ...mixed(8)] };

/** Writes the shape's files on first use, and returns their folder. */
export async function shapeFolder({ label, format, rows, columns, isScattered, parents }: Shape): Promise<string> {
  const folder = workFolder(`shapes/${label.replace(/\W+/g, '-')}`);
  if (existsSync(join(folder, 'written'))) return folder;
  const database = await DuckDb.open();
  const copy = (query: string, table: string, name: string, options = ''): Promise<void> => {
    mkdirSync(join(folder, table), { recursive: true });
    return database.run(`COPY (${query}) TO ${quoteText(join(folder, table, name))} (FORMAT ${format}${options})`);
  };
  const select = `SELECT ${columns.map(({ name, sql }) => `${sql} AS ${name}`).join(', ')}`;
  const numbers = `FROM range(${rows}) AS numbers(n)`;
  if (isScattered)
    await copy(`${select}, n AS part ${numbers}`, 'facts', '', ', PARTITION_BY part, HIVE_FILE_PATTERN false');
  else await copy(`${select} ${numbers}`, 'facts', `all.${format}`);
  if (parents) await copy(`FROM range(${parents}) AS numbers(id)`, 'parents', `all.${format}`);
  database.close();
  writeFileSync(join(folder, 'written'), '');
  return folder;
}

export function shapeContract(
  { format, columns, primaryKey, parents }: Shape,
  name = 'shape',
): Record<string, unknown> {
  const properties = columns.map(({ sql: _, options, odcs, ...column }) => ({
    ...column,
    ...odcs,
    required: true,
    ...(options && { logicalTypeOptions: options }),
    ...(primaryKey?.includes(column.name) && { primaryKey: true }),
  }));
  return {
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id: name,
    version: '1.0.0',
    status: 'active',
    servers: [{ server: 'bench', type: 'local', format, path: `{model}/*.${format}` }],
    schema: [
      { name: 'facts', properties },
      ...(parents ? [{ name: 'parents', properties: [{ name: 'id', logicalType: 'integer' }] }] : []),
    ],
  };
}

export function shapeSodaContract({ columns, primaryKey, parents, sodaFailures = [] }: Shape): Record<string, unknown> {
  const sodaKeys: Record<string, string> = {
    minimum: 'valid_min',
    maximum: 'valid_max',
    maxLength: 'valid_max_length',
  };
  const reference = { valid_reference_data: { dataset: 'ds/main/parents', column: 'id' } };
  const checksOf = ({ name, unique, options = {} }: ShapeColumn): unknown[] => [
    { missing: {} },
    ...(unique ? [{ duplicate: {} }] : []),
    ...(parents && name === child.name ? [{ invalid: reference }] : []),
    ...Object.entries(options).map(([key, value]) => ({ invalid: { qualifier: key, [sodaKeys[key] ?? key]: value } })),
  ];
  return {
    dataset: 'ds/main/facts',
    columns: columns.map((column) => ({ name: column.name, checks: checksOf(column) })),
    checks: [
      { schema: {} },
      ...(primaryKey ? [{ duplicate: { columns: primaryKey } }] : []),
      ...sodaFailures.map((expression, index) => ({ failed_rows: { qualifier: `rule${index}`, expression } })),
    ],
  };
}

export function shapePolarsRules({ columns, primaryKey, polarsFailures }: Shape): TableRules {
  const rules = columns.map(({ name, logicalType: type, unique, options }) => ({
    name,
    type,
    unique,
    options,
    required: true,
  }));
  return { name: 'facts', columns: rules, primaryKey, polarsFailures };
}

import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DuckDb } from '../src/duckdb/duckdb.ts';
import { quoteText } from '../src/support/sql-text.ts';
import { workFolder } from './harness.ts';
import { type ColumnRules, odcsContract, sodaContract, type TableRules } from './tables/rules.ts';

/** The benchmark's table: twelve columns of shop orders under 42 checks, with the key in no order. */

const statuses = ['pending', 'paid', 'shipped', 'delivered', 'cancelled'];
const countries = 'US GB DE FR ES IT NL SE NO DK PL JP CN IN BR MX CA AU ZA MY'.split(' ');
const emailPattern = '^[a-z0-9._%+-]+@[a-z0-9.-]+\\.[a-z]{2,}$';
const wrongTotal = 'abs(total - quantity * unit_price * (1 - coalesce(discount, 0))) > 0.011';
const shippedEarly = 'shipped_at < created_at';

const draw = (name: string, below: number): string => `(hash(n, '${name}') % ${below})::BIGINT`;
const pick = (name: string, values: string[]): string => `[${values.map(quoteText)}][1 + ${draw(name, values.length)}]`;

/** What a dirty row holds in place of a good value. Each breaks a different check. */
const faults: Record<string, string[]> = {
  order_id: ['NULL', "'ORD-000000001'", "'ORD-' || n", "order_id || '-B'"],
  customer_id: ['NULL', '0'],
  email: ['NULL', "repeat('x', 64) || email", "replace(email, '@', '#')"],
  status: ['NULL', "'mislaid'"],
  country: ['NULL', "'ZZ'"],
  quantity: ['NULL', '0', '250'],
  unit_price: ['NULL', '0', '20000'],
  total: ['NULL', '-5', 'total + 1'],
  discount: ['-0.2', '0.75'],
  is_gift: ['NULL'],
  created_at: ['NULL'],
  shipped_at: ['created_at - INTERVAL 2 HOUR'],
};

/** A query for DuckDB. In a dirty table every 2,000th row has a fault, or in a small one every other row. */
export function ordersQuery(rows: number, dirty = false): string {
  const clean = `
    SELECT n,
      'ORD-' || lpad((1 + n * 7368787 % ${rows})::VARCHAR, 9, '0') AS order_id,
      1 + ${draw('customer', 2_000_000)} AS customer_id,
      ${pick('mailbox', ['sales', 'info', 'team', 'shop', 'hq', 'desk'])} || '.' || customer_id || '@' ||
        ${pick('domain', ['example.com', 'example.org', 'post.example.net', 'store.example'])} AS email,
      ${pick('status', statuses)} AS status,
      ${pick('country', countries)} AS country,
      (1 + ${draw('quantity', 20)})::INTEGER AS quantity,
      (100 + ${draw('price', 49_900)}) / 100 AS unit_price,
      CASE WHEN ${draw('discounted', 10)} < 3 THEN (1 + ${draw('discount', 30)}) / 100 END AS discount,
      round(quantity * unit_price * (1 - coalesce(discount, 0)), 2) AS total,
      ${draw('gift', 10)} = 0 AS is_gift,
      TIMESTAMP '2025-01-01' + to_seconds(3 * n + ${draw('created', 600)}) AS created_at,
      CASE WHEN ${draw('shipped', 10)} < 7 THEN created_at + to_seconds(3600 + ${draw('delay', 400_000)}) END AS shipped_at
    FROM range(${rows}) AS numbers(n)`;
  const gap = rows < 100_000 ? 2 : 2000;
  const kinds = Object.values(faults).flat().length;
  let kind = 0;
  const columns = Object.entries(faults).map(([column, values]) => {
    const planted = values.map((value) => `WHEN ${gap * kind++} THEN ${value}`).join(' ');
    return dirty ? `CASE n % ${gap * kinds} ${planted} ELSE good.${column} END AS ${column}` : column;
  });
  return `SELECT ${columns.join(', ')} FROM (${clean}) AS good`;
}

/** Writes the table on first use. `copyOptions` are DuckDB's, and `label` keeps such a file apart. */
export async function ordersFile(
  rows: number,
  format: 'parquet' | 'csv' | 'json',
  { dirty = false, label = '', copyOptions = '' } = {},
): Promise<string> {
  const path = join(workFolder('orders'), `${format}-${rows}${dirty ? '-dirty' : ''}${label}`, `orders.${format}`);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const database = await DuckDb.open();
  await database.run(
    `COPY (${ordersQuery(rows, dirty)}) TO ${quoteText(`${path}.part`)} (FORMAT ${format}${copyOptions})`,
  );
  database.close();
  renameSync(`${path}.part`, path);
  return path;
}

const columns: Omit<ColumnRules, 'required'>[] = [
  { name: 'order_id', type: 'string', unique: true, options: { minLength: 13, maxLength: 13 } },
  { name: 'customer_id', type: 'integer', physicalType: 'bigint', options: { minimum: 1 } },
  { name: 'email', type: 'string', options: { maxLength: 64, pattern: emailPattern } },
  { name: 'status', type: 'string', validValues: statuses },
  { name: 'country', type: 'string', validValues: countries },
  { name: 'quantity', type: 'integer', options: { minimum: 1, maximum: 100 } },
  { name: 'unit_price', type: 'number', physicalType: 'double', options: { minimum: 0.01, maximum: 10_000 } },
  { name: 'total', type: 'number', physicalType: 'double', options: { minimum: 0 } },
  {
    name: 'discount',
    type: 'number',
    physicalType: 'double',
    options: { minimum: 0, maximum: 0.5 },
    mostNulls: 80,
  },
  { name: 'is_gift', type: 'boolean' },
  { name: 'created_at', type: 'timestamp' },
  { name: 'shipped_at', type: 'timestamp', mostNulls: 50 },
];

export const ordersRules: TableRules = {
  name: 'orders',
  columns: columns.map((column) => ({ ...column, required: column.mostNulls === undefined })),
  failures: [wrongTotal, shippedEarly],
};

export const ordersContract = (server: Record<string, unknown>): Record<string, unknown> =>
  odcsContract(ordersRules, server);
export const ordersSodaContract = (dataset: string): Record<string, unknown> => sodaContract(ordersRules, dataset);

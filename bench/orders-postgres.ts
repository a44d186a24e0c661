// The benchmark's table in the test PostgreSQL. Its only index or constraint is the primary key, if it has one.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { server as postgresServer } from '../scripts/servers/postgres.ts';
import { postgresUrl, queryPostgres } from '../test/support/servers.ts';
import { ordersFile } from './orders.ts';

export const database = 'troth_bench';
export const columns = `order_id varchar, customer_id bigint, email varchar, status varchar, country varchar, quantity integer,
  unit_price double precision, total double precision, discount double precision, is_gift boolean,
  created_at timestamp, shipped_at timestamp`;

export interface OrdersTable {
  rows: number;
  dirty: boolean;
  hasKey?: boolean;
}

export const schemaOf = ({ rows, dirty, hasKey }: OrdersTable): string =>
  `rows_${rows}${dirty ? '_dirty' : ''}${hasKey ? '_keyed' : ''}`;

export async function loadPostgres(workload: OrdersTable): Promise<void> {
  const schema = schemaOf(workload);
  const known = await queryPostgres('postgres', `SELECT 1 FROM pg_database WHERE datname = '${database}'`);
  if (known.length === 0) await queryPostgres('postgres', `CREATE DATABASE ${database}`);
  if ((await queryPostgres(database, `SELECT 1 FROM pg_namespace WHERE nspname = '${schema}'`)).length > 0) return;
  const file = await ordersFile(workload.rows, 'csv', { dirty: workload.dirty });
  // A table with a key cannot hold the faults that break it.
  const addKey = [
    `DELETE FROM ${schema}.orders WHERE order_id IS NULL OR order_id = 'ORD-000000001' AND ${workload.dirty}`,
    `ALTER TABLE ${schema}.orders ADD PRIMARY KEY (order_id)`,
  ];
  const steps = [
    `CREATE SCHEMA ${schema}`,
    `CREATE UNLOGGED TABLE ${schema}.orders (${columns})`,
    `\\copy ${schema}.orders FROM '${file}' (FORMAT csv, HEADER, FREEZE)`,
    ...(workload.hasKey ? addKey : []),
    `ANALYZE ${schema}.orders`,
  ];
  const psql = join(postgresServer.install(), 'psql');
  execFileSync(psql, [postgresUrl(database), '-q1', '-v', 'ON_ERROR_STOP=1', ...steps.flatMap((step) => ['-c', step])]);
}

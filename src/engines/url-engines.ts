// The engines that a connection string can name.

import type { Server } from '../contract/model.ts';
import type { Source, SourceContext } from '../sql/source.ts';
import type { DatabaseAddress } from './common/address.ts';

export type OpenAtAddress = (server: Server, context: SourceContext, fromUrl?: DatabaseAddress) => Promise<Source>;

/** The engines that a connection string can also name. */
export const openAtAddress: Record<string, () => Promise<OpenAtAddress>> = {
  postgres: async () => (await import('./postgres/source.ts')).openPostgres,
  redshift: async () => (await import('./redshift/source.ts')).openRedshift,
  mysql: async () => (await import('./mysql/source.ts')).openMysql,
  sqlserver: async () => (await import('./sqlserver/source.ts')).openSqlServer,
  oracle: async () => (await import('./oracle/source.ts')).openOracle,
  clickhouse: async () => (await import('./clickhouse/source.ts')).openClickHouse,
  sqlite: async () => (await import('./sqlite/source.ts')).openSqlite,
  duckdb: async () => (await import('./duckdb/source.ts')).openDuckDbFile,
};

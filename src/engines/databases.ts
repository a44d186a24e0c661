// The list of database engines.

import type { OpenSource } from '../sql/source.ts';
import { openAtAddress } from './url-engines.ts';

/** The engines that run SQL where the data is, by server type. Each is loaded only when a contract names it. */
export const databaseEngines: Record<string, () => Promise<OpenSource>> = {
  ...openAtAddress,
  trino: async () => (await import('./trino/source.ts')).openTrino,
  athena: async () => (await import('./athena/source.ts')).openAthena,
  hive: async () => (await import('./hive/source.ts')).openHive,
  impala: async () => (await import('./hive/source.ts')).openImpala,
  spark: async () => (await import('./spark/source.ts')).openSpark,
  databricks: async () => (await import('./databricks/source.ts')).openDatabricks,
  snowflake: async () => (await import('./snowflake/source.ts')).openSnowflake,
  bigquery: async () => (await import('./bigquery/source.ts')).openBigQuery,
  sql: async () => (await import('./common/url-source.ts')).openConnectionString,
};

// The Python package's extras, and the optional npm packages that each brings.

export const driverExtras: Record<string, string[]> = {
  azure: ['@azure/identity', '@azure/storage-blob'],
  bigquery: ['@google-cloud/bigquery', 'google-auth-library'],
  databricks: ['@databricks/sql'],
  kafka: ['@platformatic/kafka'],
  mysql: ['mysql2'],
  oracle: ['oracledb'],
  redis: ['ioredis'],
  snowflake: ['snowflake-sdk'],
  spark: ['hive-driver'],
  sqlserver: ['tedious'],
  // Their client is Spark's, which comes first so that an error names its extra.
  hive: ['hive-driver'],
  impala: ['hive-driver'],
};

/** These need no more than Troth itself. They are extras so that the other tools' install lines carry over. */
export const builtInExtras: string[] = [
  'athena',
  'clickhouse',
  'duckdb',
  'gcs',
  'iceberg',
  'postgres',
  'redshift',
  's3',
  'trino',
];

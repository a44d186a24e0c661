// DuckDB's own library, for `await import()`. Naming what is used lets the bundler leave out the rest.
export { BOOLEAN, DuckDBInstance, DuckDBScalarFunction, VARCHAR } from '@duckdb/node-api';

import { join } from 'node:path';
import { DuckDb } from '../../src/duckdb/duckdb.ts';
import { folderWith } from '../support/cli.ts';
import { describeEngine } from './behaviour.ts';
import { duckDbTables } from './duckdb-tables.ts';
import { keyedTables } from './test-engine.ts';

describeEngine({
  name: 'DuckDB file',
  ...duckDbTables,
  keyed: [...keyedTables, "COMMENT ON COLUMN keyed.code IS 'On the label'"],
  json: { type: 'JSON', parse: 'json' },
  lacks: {},
  async open() {
    const path = join(folderWith(), 'shop.duckdb');
    async function run(sql: string) {
      const database = await DuckDb.open({ path });
      await database.run(`CREATE SCHEMA IF NOT EXISTS sales; USE sales; ${sql}`).finally(() => database.close());
    }
    return { server: { type: 'duckdb', database: path, schema: 'sales' }, env: {}, run, close: async () => {} };
  },
});

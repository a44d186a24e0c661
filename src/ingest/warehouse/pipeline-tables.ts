// Reads the tables of a deployed pipeline, for a product or a query.

import { existsSync } from 'node:fs';
import { type ConnectionContext, openConnection } from '../../connections/connections.ts';
import type { FileSet } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import { didYouMean } from '../../support/suggest.ts';
import { warehouseAt } from '../connection-source.ts';
import type { Destination, TableRef } from '../load/destination.ts';
import { exportRows } from '../stage/export.ts';
import { pipelineNotFound } from './pipeline-names.ts';
import { statesIn } from './state-tables.ts';
import { withWarehouse } from './warehouse.ts';

/** Where a deployed pipeline loads: a DuckDB file, or the database of a stored connection. */
export interface WarehouseLocation {
  path: string;
  connection?: string | undefined;
  /** Bronze first. A table is looked for in each. */
  schemas: string[];
}

export interface TableRequest {
  pipeline: string;
  table: string;
  schema?: string | undefined;
  /** Unset for all. */
  columns?: string[] | undefined;
  scratch: Scratch;
  signal?: AbortSignal | undefined;
}

const lockTimeoutSeconds = 600;

/** Columns that the source has lost and that hold no value. A reader must miss them, and not take their nulls for data. */
async function emptiedColumns(destination: Destination, ref: TableRef): Promise<string[]> {
  const state = (await statesIn(destination, ref.schema)).findLast(({ table }) => table === ref.table)?.state;
  const stored = (await destination.readCatalog(ref.schema)).get(ref.table);
  const emptied: string[] = [];
  for (const name of state?.lostColumns?.filter((each) => stored?.has(each)) ?? []) {
    const filled = `SELECT 1 FROM ${destination.nameOf(ref)} WHERE ${destination.quote(name)} IS NOT NULL LIMIT 1`;
    if ((await destination.rows(filled)).length === 0) emptied.push(name);
  }
  return emptied;
}

/** The table as of the pipeline's last commit, as a Parquet file. It waits for a run that is writing to a DuckDB file. */
export async function exportPipelineTable(
  context: ConnectionContext,
  request: TableRequest,
): Promise<{ files: FileSet; allColumns: string[] }> {
  const { pipeline, table, scratch, signal } = request;
  const row = await context.db
    .selectFrom('pipelines')
    .select('warehouse')
    .where('name', '=', pipeline)
    .executeTakeFirst();
  if (!row) throw await pipelineNotFound(context.db, pipeline);
  const { path, connection, schemas }: WarehouseLocation = JSON.parse(row.warehouse);
  const missing = (names: string[]): TrothError =>
    new TrothError('table-missing', `The pipeline ${pipeline} has loaded no table "${table}"`, {
      hint: didYouMean(table, names),
    });
  if (connection === undefined && !existsSync(path)) throw missing([]);
  const place =
    connection === undefined
      ? { path }
      : warehouseAt(connection, await openConnection(context, connection), context.policy.sourceSettings);

  return withWarehouse(
    { ...place, schema: '', readOnly: true, lockTimeoutSeconds, signal },
    async (sql, destination) => {
      const names: string[] = [];
      for (const schema of request.schema === undefined ? schemas : [request.schema]) {
        const catalog = await destination.readCatalog(schema);
        names.push(...catalog.keys());
        const stored = catalog.get(table);
        if (!stored) continue;
        for (const name of await emptiedColumns(destination, { schema, table })) stored.delete(name);
        const columns = (request.columns ?? [...stored.keys()]).map((name) => {
          const type = stored.get(name);
          if (type !== undefined) return { name, type };
          throw new TrothError('field-missing', `${table} has no column "${name}"`, {
            hint: didYouMean(name, [...stored.keys()]),
          });
        });
        const files = await exportRows(
          sql,
          `FROM ${await destination.read({ schema, table }, columns)}`,
          'parquet',
          `${schema}.${table}`,
          scratch,
        );
        return { files, allColumns: [...stored.keys()].filter((name) => !/^_(dlt|axiomatic)_/.test(name)) };
      }
      throw missing(names);
    },
  );
}

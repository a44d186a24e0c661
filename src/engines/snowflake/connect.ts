// Opens a session on Snowflake.

import type { RowStatement } from 'snowflake-sdk';
import { type Connection, cancellable, type Rows, toCell, withinGracePeriod } from '../../sql/connection.ts';
import { loadOptional } from '../../support/package.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { signInOptions } from './sign-in.ts';

const product = 'Snowflake';
const longestTimeoutSeconds = 604_800;

export async function loadSnowflakeClient(): Promise<typeof import('snowflake-sdk')> {
  // Unless told otherwise, loading the client probes the cloud providers' metadata addresses for its telemetry.
  process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION = 'true';
  process.env.SNOWFLAKE_DISABLE_MINICORE = 'true';
  process.env.SF_TELEMETRY_DISABLE_CONNECTION_SHAPE = 'true';
  const { default: snowflake } = await loadOptional('snowflake-sdk', () => import('snowflake-sdk'));
  // It would otherwise write snowflake.log into the working directory.
  snowflake.configure({ logLevel: 'OFF' });
  return snowflake;
}

export async function connectSnowflake(
  settings: ServerSettings,
  database: string,
  schema: string,
): Promise<Connection> {
  const options = signInOptions(settings);
  const snowflake = await loadSnowflakeClient();
  const signIn = async (): Promise<import('snowflake-sdk').Connection> => {
    const client = snowflake.createConnection({
      ...options,
      database,
      schema,
      application: 'troth',
      representNullAsStringNull: false,
    });
    await new Promise((resolve, reject) =>
      client.connectAsync((error) => (error ? reject(error) : resolve(client))).catch(reject),
    );
    return client;
  };
  const client = await signIn().catch((error) =>
    Promise.reject(connectionFailure(product, options.accessUrl ?? options.account ?? '', error)),
  );
  // Given with each statement, these cost no statement of their own.
  const parameters = {
    QUERY_TAG: 'troth',
    TIMEZONE: 'UTC',
    STATEMENT_TIMEOUT_IN_SECONDS: Math.min(Math.ceil(settings.statementSeconds) + 1, longestTimeoutSeconds),
    MULTI_STATEMENT_COUNT: 1,
  };
  return {
    query(sql, { signal, maxRows } = {}) {
      let statement: RowStatement | undefined;
      const run = (): Promise<Rows> =>
        new Promise((resolve, reject) => {
          statement = client.execute({
            sqlText: sql,
            parameters: { ...parameters, ROWS_PER_RESULTSET: maxRows ?? 0 },
            rowMode: 'array',
            fetchAsString: ['Number', 'Date', 'JSON'],
            complete: (error, done, rows = []) => {
              if (error) return reject(queryFailure(product, error));
              const names = done.getColumns()?.map((column) => column.getName()) ?? [];
              resolve({ names, rows: rows.slice(0, maxRows).map((row: unknown[]) => row.map(toCell)) });
            },
          });
        });
      return cancellable(signal, run, () => new Promise((resolve) => statement?.cancel(resolve)));
    },
    close: () => withinGracePeriod(new Promise((resolve) => client.destroy(resolve))),
  };
}

// Runs statements through Athena's API.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Settings } from '../../config/settings.ts';
import { type Connection, cancellable, type Rows } from '../../sql/connection.ts';
import { awsApi, jsonAction } from '../../storage/remote/aws-api.ts';
import { type AwsScope, awsRegion } from '../../storage/remote/aws-signature.ts';
import { describeError } from '../../support/errors.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';

const product = 'Athena';

interface Reply {
  QueryExecutionId: string;
  QueryExecution: { Status: { State: string; StateChangeReason?: string } };
  ResultSet: { Rows?: { Data: { VarCharValue?: string }[] }[]; ResultSetMetadata: { ColumnInfo?: { Name: string }[] } };
  NextToken?: string;
}

/** Athena's own keys, as a stored connection gives them, or else those of S3. */
function scopeOf(settings: ServerSettings): AwsScope {
  if (!settings.get('ACCESS_KEY_ID')) return settings.scope;
  const names = ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN'];
  const keys = Object.fromEntries(names.map((name) => [`DATACONTRACT_S3_${name}`, settings.get(name)]));
  return { ...settings.scope, settings: new Settings(keys) };
}

export const regionOf = (settings: ServerSettings): string =>
  settings.option('regionName', 'REGION') ?? awsRegion(settings.scope) ?? settings.requireOption('region');

export async function connectAthena(settings: ServerSettings, Catalog: string, Database: string): Promise<Connection> {
  const [region, OutputLocation] = [regionOf(settings), settings.option('stagingDir', 'STAGING_DIR')];
  // Results are written there, so a stranger's bucket would receive the data.
  if (OutputLocation) settings.assertTrusted(OutputLocation, 'STAGING_DIR');
  const post = await awsApi('athena', region, scopeOf(settings), settings.get('ENDPOINT_URL'));
  const call = (action: string, request: object): Promise<Reply> =>
    post(jsonAction(`AmazonAthena.${action}`), JSON.stringify(request)).then(JSON.parse, (error) => {
      // SQL that does not parse is refused at once.
      const blamesStatement = /^HTTP 400 line \d/.test(describeError(error));
      throw blamesStatement
        ? queryFailure(product, describeError(error).slice(9))
        : connectionFailure(product, region, error);
    });
  const session = {
    QueryExecutionContext: { Catalog, Database },
    WorkGroup: settings.option('workgroup'),
    ResultConfiguration: OutputLocation && { OutputLocation },
    ResultReuseConfiguration: { ResultReuseByAgeConfiguration: { Enabled: false } },
  };

  async function fetchRows(QueryExecutionId: string, maxRows: number): Promise<Rows> {
    const result: Rows = { names: [], rows: [] };
    let NextToken: string | undefined;
    do {
      const page = await call('GetQueryResults', { QueryExecutionId, NextToken });
      result.names = page.ResultSet.ResultSetMetadata.ColumnInfo?.map(({ Name }) => Name) ?? [];
      for (const { Data } of page.ResultSet.Rows ?? [])
        result.rows.push(Data.map(({ VarCharValue }) => VarCharValue ?? null));
      NextToken = page.NextToken;
    } while (NextToken && result.rows.length <= maxRows);
    // The first row holds the columns' names.
    return { ...result, rows: result.rows.slice(1, maxRows + 1) };
  }

  return {
    query(QueryString, { signal, maxRows = Number.POSITIVE_INFINITY } = {}) {
      const run = async (): Promise<Rows> => {
        const { QueryExecutionId } = await call('StartQueryExecution', {
          ...session,
          QueryString,
          ClientRequestToken: randomUUID(),
        });
        for (let delay = 20; !signal?.aborted; delay = Math.min(delay * 1.3, 1000)) {
          const { State, StateChangeReason } = (await call('GetQueryExecution', { QueryExecutionId })).QueryExecution
            .Status;
          if (State === 'SUCCEEDED') return fetchRows(QueryExecutionId, maxRows);
          if (State !== 'QUEUED' && State !== 'RUNNING')
            throw queryFailure(product, StateChangeReason ?? `the query was ${State.toLowerCase()}`);
          await sleep(delay);
        }
        await call('StopQueryExecution', { QueryExecutionId });
        throw signal.reason;
      };
      // The statement's own loop sees the signal and cancels.
      return cancellable(signal, run, async () => {});
    },
    close: async () => {},
  };
}

// Signs in to a Databricks SQL warehouse.

import type IOperation from '@databricks/sql/dist/contracts/IOperation.js';
import { basicAuthorization } from '../../http/basic-login.ts';
import { send } from '../../http/client.ts';
import { withRetries } from '../../http/retry.ts';
import { type Connection, cancellable, type Rows, toCell, withinGracePeriod } from '../../sql/connection.ts';
import { TrothError } from '../../support/errors.ts';
import { loadOptional } from '../../support/package.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { connectionFailure, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { splitHost } from '../common/split-host.ts';
import { chooseTls, type Tls, tlsSettingsFrom } from '../common/tls.ts';
import { limitedQuery, sparkReason } from '../spark/statements.ts';

const product = 'Databricks';
const longestTimeoutSeconds = 172_800;

/** The client's own OAuth flow knows only Databricks' public domains; every workspace has this endpoint. */
function servicePrincipalToken(settings: ServerSettings, origin: string, tls: Tls | undefined): () => Promise<string> {
  const headers = {
    Authorization: basicAuthorization(settings.require('CLIENT_ID'), settings.require('CLIENT_SECRET')),
    'Content-Type': 'application/x-www-form-urlencoded',
  };
  const url = `${origin}/oidc/v1/token`;
  const post = (): Promise<Response> =>
    send(url, { method: 'POST', headers, body: 'grant_type=client_credentials&scope=all-apis', tls: tls?.options });
  return () =>
    withRetries(url, post, async (response) => {
      if (!response.ok)
        throw new TrothError('login-refused', `the service principal was refused (HTTP ${response.status})`);
      const { access_token: token } = await response.json();
      rememberSecret(token);
      return token;
    });
}

export async function connectDatabricks(
  settings: ServerSettings,
  catalog: string,
  schema: string,
): Promise<Connection> {
  const written = settings.requireOption('host', 'SERVER_HOSTNAME');
  const { host, port = 443 } = splitHost(written);
  const path = settings.requireOption('httpPath', 'HTTP_PATH');
  const token = settings.get('CLIENT_ID') ? settings.get('TOKEN') : settings.require('TOKEN');
  settings.assertTrusted(written, 'SERVER_HOSTNAME');
  const tls = chooseTls(
    tlsSettingsFrom((name) => settings.get(name)),
    'require',
  );
  const databricks = await loadOptional('@databricks/sql', () => import('@databricks/sql'));

  // The client's own log would go to standard output.
  const client = new databricks.DBSQLClient({ logger: { log() {} } });
  client.on('error', () => {});
  const session = await client
    .connect({
      host,
      port,
      path,
      ...(token
        ? { token }
        : { authType: 'external-token', getToken: servicePrincipalToken(settings, `https://${host}:${port}`, tls) }),
      customCaCert: tls?.options.ca as Buffer | undefined,
      checkServerCertificate: tls?.options.rejectUnauthorized ?? true,
      userAgentEntry: 'troth',
      telemetryEnabled: false,
      preserveBigNumericPrecision: true,
    })
    .then(() =>
      client.openSession({
        initialCatalog: catalog,
        initialSchema: schema,
        ...(settings.flag('QUERY_TAGS') !== false && { queryTags: { application: 'troth' } }),
        configuration: {
          STATEMENT_TIMEOUT: String(Math.min(Math.ceil(settings.statementSeconds) + 1, longestTimeoutSeconds)),
        },
      }),
    )
    .catch(async (error) => {
      await withinGracePeriod(client.close());
      throw connectionFailure(product, host, error);
    });

  return {
    query(sql, { signal, maxRows } = {}) {
      let started: Promise<IOperation.default> | undefined;
      const run = async (): Promise<Rows> => {
        // Without direct results the handle comes back at once, so the statement can be cancelled.
        started = session.executeStatement(limitedQuery(sql, maxRows), { maxRows: null, useCloudFetch: false });
        const operation = await started;
        try {
          // Until it has finished, the client takes a statement for one with no rows if the server has not said otherwise.
          await operation.finished();
          const names = (await operation.getSchema())?.columns.map((column) => column.columnName) ?? [];
          // The client keeps a row's values by name, so the last of two would stand for both.
          const repeated = names.find((name, index) => names.indexOf(name) < index);
          if (repeated !== undefined)
            throw new Error(`the query has two columns named ${repeated}. Give each a name of its own`);
          const records = (await operation.fetchAll()) as Record<string, unknown>[];
          return { names, rows: records.map((record) => names.map((name) => toCell(record[name]))) };
        } finally {
          await withinGracePeriod(operation.close());
        }
      };
      return cancellable(
        signal,
        () =>
          run().catch((error) =>
            Promise.reject(
              queryFailure(
                product,
                sparkReason(error.response?.displayMessage ?? error.response?.errorMessage ?? error),
              ),
            ),
          ),
        async () => (await started)?.cancel(),
      );
    },
    close: () => withinGracePeriod(client.close()),
  };
}

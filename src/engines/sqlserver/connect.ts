// Opens a session on SQL Server, Azure SQL or Synapse.

import type { ConnectionAuthentication, Request } from 'tedious';
import { type Cell, type Connection, cancellable, connectTimeoutMs, type Rows, toCell } from '../../sql/connection.ts';
import { loadOptional } from '../../support/package.ts';
import { type DatabaseAddress, describeAddress } from '../common/address.ts';
import { singleText } from '../common/dialect-parts.ts';
import { connectionFailure, lostConnection, queryFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { chooseTls } from '../common/tls.ts';

const product = 'SQL Server';
export const signIns = [
  'sql',
  'windows',
  'ActiveDirectoryPassword',
  'ActiveDirectoryServicePrincipal',
  'ActiveDirectoryDefault',
  'cli',
] as const;

function authenticationOf(
  { user: userName = '', password = '' }: DatabaseAddress,
  settings: ServerSettings,
): ConnectionAuthentication {
  const method = settings.choice('AUTHENTICATION', signIns, 'sql');
  if (method === 'sql') return { type: 'default', options: { userName, password } };
  if (method === 'windows') {
    const [domain = '', name = ''] = userName.includes('\\')
      ? userName.split('\\')
      : [settings.require('DOMAIN'), userName];
    return { type: 'ntlm', options: { domain, userName: name, password } };
  }
  if (method === 'cli' || method === 'ActiveDirectoryDefault')
    return { type: 'azure-active-directory-default', options: {} };
  const application = { clientId: settings.require('CLIENT_ID'), tenantId: settings.require('TENANT_ID') };
  return method === 'ActiveDirectoryPassword'
    ? { type: 'azure-active-directory-password', options: { ...application, userName, password } }
    : {
        type: 'azure-active-directory-service-principal-secret',
        options: { ...application, clientSecret: settings.require('CLIENT_SECRET') },
      };
}

interface Field {
  value: unknown;
  metadata: { dataLength?: number; type: { name: string } };
}

function cellOf({ value, metadata: { type, dataLength } }: Field): Cell {
  const isSingle = type.name === 'Real' || (type.name === 'FloatN' && dataLength === 4);
  return isSingle && typeof value === 'number' ? singleText(value) : toCell(value);
}

export async function connectSqlServer(address: DatabaseAddress, settings: ServerSettings): Promise<Connection> {
  const verified = settings.flag('TRUST_SERVER_CERTIFICATE') ? 'no-verify' : 'require';
  const tls = chooseTls(address.tls ?? {}, settings.flag('ENCRYPTED_CONNECTION') === false ? 'disable' : verified);
  const authentication = authenticationOf(address, settings);
  const tedious = await loadOptional('tedious', () => import('tedious'));
  const [server = '', instanceName] = address.host.split('\\');
  const client = new tedious.Connection({
    server,
    authentication,
    options: {
      ...(instanceName ? { instanceName } : { port: address.port }),
      ...(address.database && { database: address.database }),
      encrypt: tls !== undefined,
      trustServerCertificate: tls?.options.rejectUnauthorized === false,
      cryptoCredentialsDetails: tls?.options.ca ? { ca: tls.options.ca } : {},
      appName: 'troth',
      connectTimeout: connectTimeoutMs,
      requestTimeout: 0,
    },
  });
  // A dropped connection also fails the statement that is running, or the next one, which reports it.
  client.on('error', () => {});
  await new Promise<void>((resolve, reject) => client.connect((error) => (error ? reject(error) : resolve()))).catch(
    (error) => {
      client.close();
      throw connectionFailure(product, describeAddress(address), error.errors?.at(-1) ?? error);
    },
  );

  const run = (sql: string, maxRows: number): Promise<Rows> =>
    new Promise((resolve, reject) => {
      const result: Rows = { names: [], rows: [] };
      // No session here is read-only, so each statement is in a transaction that is never committed.
      const batch = `IF @@TRANCOUNT = 0 BEGIN TRANSACTION; SET ROWCOUNT ${maxRows};\n${sql}`;
      const request: Request = new tedious.Request(batch, (error) => {
        if (!error) return resolve(result);
        const [first = error] = (error as { errors?: Error[] }).errors ?? [];
        reject(
          (first as { code?: string }).code === 'EREQUEST'
            ? queryFailure(product, first)
            : lostConnection(product, first),
        );
      });
      request.on('columnMetadata', (columns) => {
        result.names = Object.values(columns).map(({ colName }) => colName);
      });
      request.on('row', (fields: Field[]) => result.rows.push(fields.map(cellOf)));
      client.execSqlBatch(request);
    });
  return {
    query: (sql, { signal, maxRows = 0 } = {}) =>
      cancellable(
        signal,
        () => run(sql, maxRows),
        async () => client.cancel(),
      ),
    close: async () => client.close(),
  };
}

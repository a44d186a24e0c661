// Opens a PostgreSQL schema in one snapshot.

import type { Server } from '../../contract/model.ts';
import { type Cell, type Connection, closing, recoverAfterFailure } from '../../sql/connection.ts';
import type { Source, SourceContext } from '../../sql/source.ts';
import { present } from '../../support/present.ts';
import { quoteName, quoteText } from '../../support/sql-text.ts';
import { addressOf, type DatabaseAddress, describeAddress } from '../common/address.ts';
import { databaseSource } from '../common/database-source.ts';
import { Pool } from '../common/pool.ts';
import { ServerSettings } from '../common/server-settings.ts';
import { postgresCatalog } from './catalog.ts';
import { connectPostgres, postgresOpening } from './connect.ts';
import { postgresDialect, postgresRules } from './dialect.ts';
import { firstVersionWithShortcuts, postgresShortcuts } from './shortcuts.ts';

const usualConnections = 3;

/** A schema as written, or failing that as PostgreSQL would read it without quotes. */
export const searchPath = (schema: string): string =>
  `SET LOCAL search_path = ${[...new Set([schema, schema.toLowerCase(), 'public'])].map(quoteName).join(', ')}`;

export async function openPostgres(server: Server, context: SourceContext, fromUrl?: DatabaseAddress): Promise<Source> {
  const settings = new ServerSettings('POSTGRES', server, context);
  const address = addressOf(settings, 5432, fromUrl);
  const schema = fromUrl && server.options.schema === undefined ? undefined : settings.option('schema');
  const [begin = '', ...usual] = postgresOpening;
  const session = [
    ...usual,
    // The client cancels first. This is for a client that has been killed.
    `SET LOCAL statement_timeout = ${Math.ceil(settings.statementSeconds + 1) * 1000}`,
    // Compiling a scan of many small tests takes longer than it saves.
    'SET LOCAL jit = off',
    'SET LOCAL idle_in_transaction_session_timeout = 0',
    `SET LOCAL work_mem = ${quoteText(settings.get('WORK_MEM') ?? '128MB')}`,
    ...(schema === undefined ? [] : [searchPath(schema)]),
  ];
  // A failed statement would otherwise end the transaction, and with it the snapshot.
  const resumable = async (connection: Connection): Promise<Connection> => {
    await connection.query('SAVEPOINT troth');
    return recoverAfterFailure(connection, ['ROLLBACK TO SAVEPOINT troth']);
  };

  const first = await connectPostgres(address, { opening: [begin, ...session] });
  const size = settings.number('CONNECTIONS') ?? usualConnections;
  const { version, snapshot } = await greet(first).catch(closing(first));
  const connections = snapshot ? size : 1;
  const join = async (): Promise<Connection> =>
    resumable(
      await connectPostgres(address, {
        opening: [begin, `SET TRANSACTION SNAPSHOT ${quoteText(present(snapshot))}`, ...session],
      }),
    );

  return databaseSource(
    {
      location: `postgres://${describeAddress(address)}/${[address.database, schema].filter(Boolean).join('/')}`,
      container: address.database,
      pool: new Pool(await resumable(first), connections, join),
      dialect: postgresDialect,
      rules: postgresRules,
      physicalTypes: {},
      catalog: (ask, other) => postgresCatalog(ask, other ?? schema, other === undefined),
      shortcuts:
        version >= firstVersionWithShortcuts ? (ask, table) => postgresShortcuts(ask, table, connections) : undefined,
    },
    settings,
    context,
  );
}

/** The snapshot lets more connections see what this one sees. It is unset where the server, or this account, has none. */
async function greet(connection: Connection): Promise<{ version: number; snapshot: string | undefined }> {
  const firstRow = async (sql: string): Promise<Cell[]> => (await connection.query(sql)).rows[0] ?? [];
  const [version, mayExport] = await firstRow(
    "SELECT current_setting('server_version_num'), has_function_privilege(to_regproc('pg_export_snapshot'), 'execute')",
  );
  const [snapshot] = mayExport === 'true' ? await firstRow('SELECT pg_export_snapshot()') : [];
  return { version: Number(version), snapshot: snapshot ?? undefined };
}

// Stored connections, which contracts, pipelines and products all name.

import type { Settings } from '../config/settings.ts';
import type { Db } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';
import { type Connection, maskSecrets, parseConnection, type StoredConnection } from './connection-types.ts';
import { seal, unseal } from './seal.ts';
import { isWarehouseType } from './warehouse-types.ts';

export interface ConnectionPolicy {
  /** The settings that a connection falls back on for credentials. */
  sourceSettings: Settings;
  /** Called before a connection is stored and before each use. Gives the connection to use, or throws. */
  admit(connection: Connection): Connection | Promise<Connection>;
}

/** Whose connections they are, and what those may reach. */
export interface ConnectionContext {
  db: Db;
  tenant: string;
  actor: string;
  /** Has the secret key. */
  settings: Settings;
  policy: ConnectionPolicy;
  now(): Date;
}

/** A connection as it may be shown. */
export interface ConnectionSummary {
  name: string;
  type: StoredConnection['type'];
  config: Record<string, unknown>;
  createdAt: string;
}

export interface NewConnection {
  name: string;
  type: string;
  config: unknown;
  /** Takes the place of one that has this name. */
  replace?: boolean | undefined;
}

/** A warehouse's connection names no file and brings its own credentials, and its host is checked as it connects. */
function admit(
  { policy }: ConnectionContext,
  connection: StoredConnection,
): StoredConnection | Promise<StoredConnection> {
  return isWarehouseType(connection.type) ? connection : policy.admit(connection as Connection);
}

export async function createConnection(context: ConnectionContext, request: NewConnection): Promise<ConnectionSummary> {
  const { name } = request;
  if (!/^[A-Za-z0-9][\w.-]{0,62}$/.test(name)) {
    throw new TrothError(
      'connection-invalid',
      "A connection's name is 1 to 63 letters, digits, dots, hyphens and underscores",
    );
  }
  const { type, config } = await admit(context, parseConnection(request.type, request.config));
  const row = {
    type,
    shown_config: JSON.stringify(maskSecrets(config)),
    sealed_config: await seal(context.settings, `${context.tenant}/${name}`, JSON.stringify(config)),
    created_at: context.now().getTime(),
    created_by: context.actor,
  };
  const stored = await context.db
    .insertInto('connections')
    .values({ name, ...row })
    .onConflict((conflict) => {
      const byName = conflict.columns(['tenant_id', 'name']);
      return request.replace ? byName.doUpdateSet(row) : byName.doNothing();
    })
    .returning('name')
    .executeTakeFirst();
  if (stored) return summaryOf({ name, ...row });
  throw new TrothError('connection-exists', `There is already a connection "${name}"`, {
    hint: 'Add --replace to change it.',
  });
}

function summaryOf(row: { name: string; type: string; shown_config: string; created_at: number }): ConnectionSummary {
  const { name, type, shown_config, created_at } = row;
  return {
    name,
    type: type as StoredConnection['type'],
    config: JSON.parse(shown_config),
    createdAt: new Date(created_at).toISOString(),
  };
}

export async function listConnections({ db }: Pick<ConnectionContext, 'db'>): Promise<ConnectionSummary[]> {
  const columns = ['name', 'type', 'shown_config', 'created_at'] as const;
  return (await db.selectFrom('connections').select(columns).orderBy('name').execute()).map(summaryOf);
}

async function notFound(context: ConnectionContext, name: string): Promise<TrothError> {
  const names = (await listConnections(context)).map((connection) => connection.name);
  return new TrothError('connection-not-found', `There is no connection "${name}"`, { hint: didYouMean(name, names) });
}

export async function findConnection(context: ConnectionContext, name: string): Promise<ConnectionSummary> {
  const found = (await listConnections(context)).find((connection) => connection.name === name);
  if (!found) throw await notFound(context, name);
  return found;
}

/** With its secrets, for a run that loads from it. */
export async function openConnection(context: ConnectionContext, name: string): Promise<Connection> {
  const connection = await openStoredConnection(context, name);
  if (!isWarehouseType(connection.type)) return connection as Connection;
  throw new TrothError(
    'connection-invalid',
    `"${name}" is a ${connection.type} connection, which can be tested and not loaded from`,
  );
}

/** With its secrets, for any run. */
export async function openStoredConnection(context: ConnectionContext, name: string): Promise<StoredConnection> {
  const row = await context.db
    .selectFrom('connections')
    .select(['type', 'sealed_config'])
    .where('name', '=', name)
    .executeTakeFirst();
  if (!row) throw await notFound(context, name);
  const config = JSON.parse(await unseal(context.settings, `${context.tenant}/${name}`, row.sealed_config));
  maskSecrets(config);
  return admit(context, { type: row.type, config } as StoredConnection);
}

/** The caller sees to it that nothing uses it. */
export async function removeConnection(context: ConnectionContext, name: string): Promise<void> {
  const deleted = await context.db
    .deleteFrom('connections')
    .where('name', '=', name)
    .returning('name')
    .executeTakeFirst();
  if (!deleted) throw await notFound(context, name);
}

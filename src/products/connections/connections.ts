import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import type { ProductContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { connectorInputs } from '../manifest/product.ts';
import { type Connection, maskSecrets, parseConnection, type StoredConnection } from './connection-types.ts';
import { seal, unseal } from './seal.ts';
import { isWarehouseType } from './warehouse-types.ts';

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
function admit({ policy }: ProductContext, connection: StoredConnection): StoredConnection | Promise<StoredConnection> {
  return isWarehouseType(connection.type) ? connection : policy.admit(connection as Connection);
}

export async function createConnection(context: ProductContext, request: NewConnection): Promise<ConnectionSummary> {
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

export async function listConnections({ db }: Pick<ProductContext, 'db'>): Promise<ConnectionSummary[]> {
  const columns = ['name', 'type', 'shown_config', 'created_at'] as const;
  return (await db.selectFrom('connections').select(columns).orderBy('name').execute()).map(summaryOf);
}

async function notFound(context: ProductContext, name: string): Promise<TrothError> {
  const names = (await listConnections(context)).map((connection) => connection.name);
  return new TrothError('connection-not-found', `There is no connection "${name}"`, { hint: didYouMean(name, names) });
}

export async function findConnection(context: ProductContext, name: string): Promise<ConnectionSummary> {
  const found = (await listConnections(context)).find((connection) => connection.name === name);
  if (!found) throw await notFound(context, name);
  return found;
}

/** With its secrets, for a run that loads from it. */
export async function openConnection(context: ProductContext, name: string): Promise<Connection> {
  const connection = await openStoredConnection(context, name);
  if (!isWarehouseType(connection.type)) return connection as Connection;
  throw new TrothError(
    'connection-invalid',
    `"${name}" is a ${connection.type} connection, which can be tested and not loaded from`,
  );
}

/** With its secrets, for any run. */
export async function openStoredConnection(context: ProductContext, name: string): Promise<StoredConnection> {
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

/** Refuses while a deployed product or a monitor reads from it. */
export async function deleteConnection(context: ProductContext, name: string): Promise<void> {
  const deployments = await Deployments.open(context.db);
  for (const deployment of deployments.names.flatMap((product) => deployments.current(product))) {
    if (!connectorInputs(await deployments.load(deployment)).some((input) => input.connector_ref === name)) continue;
    throw new TrothError(
      'connection-in-use',
      `${deployment.name} ${deployment.version} reads from the connection "${name}"`,
    );
  }
  const monitor = await context.db
    .selectFrom('monitors')
    .select('name')
    .where('connection', '=', name)
    .executeTakeFirst();
  if (monitor)
    throw new TrothError('connection-in-use', `The monitor of ${monitor.name} uses the connection "${name}"`);
  const deleted = await context.db
    .deleteFrom('connections')
    .where('name', '=', name)
    .returning('name')
    .executeTakeFirst();
  if (!deleted) throw await notFound(context, name);
}

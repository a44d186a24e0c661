// What a monitor's run may reach, and the contract and settings that keep it to that.

import { existsSync, realpathSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { Settings } from '../../config/settings.ts';
import type { StoredConnection } from '../../connections/connection-types.ts';
import { openStoredConnection } from '../../connections/connections.ts';
import {
  connectionTypeOf,
  connectServer,
  locationOf,
  withLocation,
  withoutConnectionString,
} from '../../connections/contract-server.ts';
import { chooseServer } from '../../contract/choose-server.ts';
import type { Contract, Server } from '../../contract/model.ts';
import { type Rule, withoutModifiers } from '../../contract/rules.ts';
import { guardingNetwork } from '../../http/network-guard.ts';
import { dataFolderOf, localPolicy, type ProductContext, remoteActorPrefix } from '../../products/context.ts';
import { grantsOf } from '../../registry/access/grants.ts';
import { type ContractDetail, localPublisher } from '../../registry/registry.ts';
import { readStored } from '../../registry/versions.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { hostsOf } from '../isolation/tenant-policy.ts';

interface Choice {
  server: string;
  connection: string | null;
  changed_by: string;
}

/**
 * `machine`: the contract, the monitor and its connection were all made by someone who has the machine.
 * `connection`: the monitor and its connection were, so it may go where that connection leads.
 * `tenant`: anything else, which gets what the tenant was granted.
 */
export type Reach = 'machine' | 'connection' | 'tenant';

export interface MonitorSource {
  contract: Contract;
  settings: Settings;
  reach: Reach;
  /** The store must not be used inside this: it may be on the network that is kept out. */
  whileReading<Result>(read: (signal?: AbortSignal) => Promise<Result>): Promise<Result>;
}

export async function reachOf(
  { db, tenant }: ProductContext,
  monitor: Choice,
  published: ContractDetail,
): Promise<Reach> {
  const connection = await db
    .selectFrom('connections')
    .select('created_by')
    .where('name', '=', monitor.connection ?? '')
    .executeTakeFirst();
  const authors = [monitor.changed_by, connection?.created_by ?? ''];
  if (tenant !== defaultTenant || authors.some((author) => author.startsWith(remoteActorPrefix))) return 'tenant';
  if (published.published_by === localPublisher) return 'machine';
  return connection ? 'connection' : 'tenant';
}

/** The clients of the others would sign in as the server: from its environment, its files or its instance role. */
const signInAsNobody = ['file', 'http', 'kafka', 'gcs', 'azure', 'trino', 'spark'];

export function assertMayRun(server: Server, { connection }: Choice, reach: Reach): void {
  if (connection !== null || reach === 'machine') return;
  const type = connectionTypeOf(withoutConnectionString(server, 'postgres'));
  if (signInAsNobody.includes(type)) return;
  throw new TrothError(
    'monitor-invalid',
    `A monitor of the server "${server.name}" needs a connection of the type ${type}`,
    {
      hint: 'Store one with troth connection create, and name it with --connection.',
    },
  );
}

/** `{model}` is filled with a table's name, which may be anything. */
function confinedTo(folder: string, server: Server, { tables }: Contract): Server {
  const location = resolve(folder, locationOf(server));
  const referred = tables.flatMap(({ rules }) =>
    rules.map(withoutModifiers).flatMap((rule) => (rule.kind === 'foreignKey' ? rule.target.table : [])),
  );
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const isWithin = (root: string, path: string): boolean => `${path}${sep}`.startsWith(`${root}${sep}`);
  for (const name of [...tables.map((table) => table.name), ...referred]) {
    const path = resolve(location.replace(/\{(model|object|table)\}/g, () => name));
    if (isWithin(folder, path) && (!existsSync(path) || isWithin(real(folder), real(path)))) continue;
    throw new TrothError(
      'path-not-allowed',
      `The server "${server.name}" is outside the folder that this monitor may read`,
      {
        hint: "Give a path from the tenant's data folder, or from the folder of the monitor's file connection.",
      },
    );
  }
  return withLocation(server, location);
}

/** Another contract would be fetched, and another server or table read, with none of these limits. */
function withinContract(written: Rule): Rule {
  const rule = withoutModifiers(written);
  const refused = (type: string, what: string): Rule => {
    const reason = `A monitor does not follow a reference to another ${what}`;
    return { ...written, kind: 'broken', type, reason };
  };
  if (rule.kind === 'reconcile') return refused('reconcile', 'server');
  if (rule.kind !== 'foreignKey') return written;
  if (rule.target.contract !== undefined) return refused('foreign_key', 'contract');
  return rule.target.server === undefined ? written : refused('foreign_key', 'server');
}

async function openChosen(
  context: ProductContext,
  name: string | null,
  reach: Reach,
): Promise<StoredConnection | undefined> {
  if (name === null) return undefined;
  const policy = reach === 'tenant' ? context.policy : localPolicy(context.settings);
  return openStoredConnection({ ...context, policy }, name);
}

export async function openMonitorSource(
  context: ProductContext,
  monitor: Choice,
  published: ContractDetail,
): Promise<MonitorSource> {
  const { store, tenant, settings, policy } = context;
  const stored = readStored(published);
  const written = chooseServer(stored, monitor.server);
  if (!written) throw new TrothError('server-missing', 'The contract names no server');
  const reach = await reachOf(context, monitor, published);
  assertMayRun(written, monitor, reach);
  const connection = await openChosen(context, monitor.connection, reach);
  // A connection that has just arrived over the API must not inherit the operator's reach.
  if (reach !== (await reachOf(context, monitor, published))) {
    throw new TrothError('monitor-invalid', 'The connection was replaced as the run began');
  }
  const connected = connection && connectServer(written, connection);
  if (reach === 'machine') {
    const own = settings.with(connected?.values ?? {});
    return {
      contract: { ...stored, servers: connected ? [connected.server] : stored.servers },
      settings: own,
      reach,
      whileReading: (read) => read(),
    };
  }

  let server = connected?.server ?? withoutConnectionString(written);
  if (connectionTypeOf(server) === 'file') {
    server = confinedTo(
      connection?.type === 'file' ? connection.config.path : dataFolderOf(settings, tenant),
      server,
      stored,
    );
  }
  const tables = stored.tables.map((table) => ({ ...table, rules: table.rules.map(withinContract) }));
  const own = reach === 'connection' && connection ? hostsOf(connection) : [];
  const allowed = [
    ...(await grantsOf(store, tenant)).allow,
    ...own.map(({ host, port }) => (port && !host.includes(':') ? `${host}:${port}` : host)),
  ];
  return {
    contract: { ...stored, servers: [server], tables, origin: { ...stored.origin, fetched: true } },
    settings: connected ? new Settings(connected.values) : policy.sourceSettings,
    reach,
    whileReading: (read) => guardingNetwork(tenant, allowed, read),
  };
}

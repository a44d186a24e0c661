// What a tenant's products may reach on a server.

import { lookup } from 'node:dns/promises';
import { mkdirSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import type { Connection, StoredConnection } from '../../connections/connection-types.ts';
import { addressRefusal, guardingNetwork } from '../../http/network-guard.ts';
import { mayReach } from '../../http/network-rules.ts';
import { pipelinesReadBy } from '../../products/catalog/pipeline-readers.ts';
import { dataFolderOf, type Policy, remoteActorPrefix } from '../../products/context.ts';
import { connectorInputs, type Product } from '../../products/manifest/product.ts';
import { bytesOf } from '../../products/manifest/quantities.ts';
import type { Grants } from '../../registry/access/grants.ts';
import { type Db, defaultTenant } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { TenantVariables } from './tenant-variables.ts';

/** What a tenant's products may reach on a server. */
export function tenantPolicy(settings: Settings, tenant: string, grants: Grants, tenants: string[]): Policy {
  const folder = dataFolderOf(settings, tenant);
  mkdirSync(folder, { recursive: true });
  return {
    runsCode: grants.trusted,
    sourceSettings: new TenantVariables(settings, tenant),
    confineTo: folder,
    whileReading: (read) => guardingNetwork(tenant, grants.allow, read),
    // The server's own broker may be one that this tenant is allowed to reach.
    admitTopic(topic) {
      const owner = /^([^.]+)\.[^.]+\.[^.]+\.events$/.exec(topic)?.[1] ?? tenant;
      if (owner === tenant || !tenants.includes(owner)) return;
      throw new TrothError('topic-not-allowed', `The topic ${topic} is not this tenant's`);
    },
    async admit(connection) {
      if (connection.type === 'file') {
        return { ...connection, config: { ...connection.config, path: pathWithin(folder, connection.config.path) } };
      }
      assertOwnCredentials(connection);
      // The guard has the last word. This gives the answer when the connection is made.
      for (const { host, port } of hostsOf(connection)) {
        const addresses = await lookup(host, { all: true }).catch(() => []);
        const isRefused = addresses.some(({ address }) => !mayReach({ host, address, port }, grants.allow));
        if (isRefused || /^[/\\]/.test(host)) throw addressRefusal(host, tenant);
      }
      return connection;
    },
  };
}

function pathWithin(folder: string, written: string): string {
  const path = resolve(folder, written);
  if (!/^([a-z][a-z0-9+.-]+:|~)/i.test(written) && `${path}${sep}`.startsWith(`${folder}${sep}`)) return path;
  throw new TrothError('path-not-allowed', `${written} is outside the tenant's data folder`, {
    hint: 'On a server, a file connection takes a path from that folder, such as orders/*.csv.',
  });
}

/** Without them, a driver would look for the server's own: its environment, its files or its instance role. */
function assertOwnCredentials({ type, config }: Connection): void {
  const keys =
    { s3: ['access_key_id', 'secret_access_key'], postgres: ['username', 'password'], mysql: ['username', 'password'] }[
      type as string
    ] ?? [];
  if (keys.every((key) => (config as Record<string, unknown>)[key])) return;
  throw new TrothError('connection-invalid', `On a server, a ${type} connection needs its own ${keys.join(' and ')}`);
}

/** Where a connection leads, if it says. A port of 0 is one that the source's client chooses. */
export function hostsOf(connection: StoredConnection): { host: string; port: number }[] {
  const ofUrl = (text: string, usualPort?: number): { host: string; port: number }[] => {
    const url = text.includes('://') ? text : `${usualPort ? 'tcp' : 'https'}://${text}`;
    if (!URL.canParse(url)) return [];
    const { hostname, port, protocol } = new URL(url);
    return [
      { host: hostname.replace(/[[\]]/g, ''), port: Number(port || (usualPort ?? (protocol === 'http:' ? 80 : 443))) },
    ];
  };
  switch (connection.type) {
    case 'file':
      return [];
    case 'http':
      return ofUrl(connection.config.base_url);
    case 's3':
      return connection.config.endpoint ? ofUrl(connection.config.endpoint) : [];
    case 'kafka':
      return String(connection.config.brokers)
        .split(',')
        .flatMap((broker) => ofUrl(broker.trim(), 9092));
    case 'postgres':
    case 'mysql':
      return [
        {
          host: connection.config.host,
          port: connection.config.port ?? (connection.type === 'postgres' ? 5432 : 3306),
        },
      ];
    default: {
      const {
        host,
        server_hostname,
        api_endpoint,
        endpoint_url,
        catalog_url,
        s3_endpoint,
        port = 0,
      } = connection.config;
      return [host ?? server_hostname ?? api_endpoint ?? endpoint_url ?? catalog_url, s3_endpoint]
        .flatMap((written) => (written === undefined ? [] : ofUrl(String(written))))
        .map((each) => ({ ...each, port: Number(port) }));
    }
  }
}

/** Refuses a product that asks for more than its tenant was granted. */
export function assertGranted(product: Product, tenant: string, grants: Grants): void {
  const { compute, quality } = product.manifests;
  const hint = (flag: string): string => `The server's admin can allow it with: troth tenant set ${tenant} ${flag}`;
  if (!grants.trusted && (product.runtime !== 'sql' || quality.checks.some(({ type }) => type === 'custom_python'))) {
    throw new TrothError(
      'code-not-trusted',
      `${product.name} has Python or TypeScript, which this tenant may not run`,
      { hint: hint('--trusted') },
    );
  }
  if (bytesOf(compute.resources.memory) > grants.memory) {
    const most = `${Math.floor(grants.memory / 2 ** 20)}Mi`;
    throw new TrothError(
      'quota-exceeded',
      `${product.name} asks for ${compute.resources.memory} of memory, and this tenant may have ${most}`,
      {
        hint: hint(`--memory ${compute.resources.memory}`),
      },
    );
  }
}

/** Whether the deployment and its connections were all made on the store itself, by someone who has the machine. */
export async function isOperatorsOwn(db: Db, tenant: string, product: Product): Promise<boolean> {
  if (tenant !== defaultTenant) return false;
  const { deployed_by } = await db
    .selectFrom('deployments')
    .select('deployed_by')
    .where((where) => where.and({ name: product.name, version: product.version }))
    .executeTakeFirstOrThrow();
  const pipelines = (await db.selectFrom('pipelines').select(['name', 'warehouse']).execute()).filter(({ name }) =>
    pipelinesReadBy(product).includes(name),
  );
  const used = [
    ...connectorInputs(product).map((input) => input.connector_ref),
    ...pipelines.map(({ warehouse }) => JSON.parse(warehouse).connection),
  ];
  const connections = await db.selectFrom('connections').select(['name', 'created_by']).execute();
  const authors = connections.filter(({ name }) => used.includes(name)).map(({ created_by }) => created_by);
  return ![deployed_by, ...authors].some((author) => author.startsWith(remoteActorPrefix));
}

// What work on a tenant's products needs: the store, the lake and a policy.

import { join, resolve } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { ConnectionPolicy } from '../connections/connections.ts';
import { isRemote } from '../storage/object-store.ts';
import { type Db, defaultTenant, openStore, type Store } from '../store/open-store.ts';

/** Everything that an operation on products may touch. All of it belongs to one tenant. */
export interface ProductContext {
  store: Store;
  tenant: string;
  db: Db;
  /** Recorded as the author of deployments and rollbacks. */
  actor: string;
  /** Troth's own settings: the lake's credentials, the secret key, alerts. */
  settings: Settings;
  /** The tenant's folder or prefix in the lake. */
  lake: string;
  /** A local folder for runs in progress and for rows that a gate turned away. */
  workFolder: string;
  policy: Policy;
  now(): Date;
  /** Progress, a line at a time. */
  log(line: string): void;
  signal?: AbortSignal | undefined;
}

/** Marks the author of whatever came through the API. */
export const remoteActorPrefix = 'token:';

/** What the tenant's products may reach. */
export interface Policy extends ConnectionPolicy {
  /** Whether Python and TypeScript may run. They cannot be confined. */
  runsCode: boolean;
  /** Called before a Kafka topic is read. It throws to refuse. */
  admitTopic?: ((topic: string) => void) | undefined;
  /** Wraps each read of a source, and may stop it through the signal that it gives. */
  whileReading?: (<Result>(read: (signal: AbortSignal) => Promise<Result>) => Promise<Result>) | undefined;
  /** When set, a `file` input reads only inside this folder. */
  confineTo?: string | undefined;
}

export type ContextOptions = Pick<ProductContext, 'store' | 'tenant' | 'actor' | 'settings' | 'policy'> &
  Partial<Pick<ProductContext, 'now' | 'log' | 'signal'>>;

export function productContext(options: ContextOptions): ProductContext {
  const { store, tenant, settings } = options;
  const root = settings.get('TROTH_LAKE') ?? join(settings.home, 'lake');
  return {
    now: () => new Date(),
    log: () => {},
    ...options,
    db: store.tenant(tenant),
    lake: isRemote(root) ? `${root.replace(/\/+$/, '')}/${tenant}` : resolve(root, tenant),
    workFolder: join(settings.home, 'work', tenant),
  };
}

/** Where a tenant's files are on a server. */
export function dataFolderOf(settings: Settings, tenant: string): string {
  return resolve(settings.get('TROTH_DATA') ?? join(settings.home, 'data'), tenant);
}

/** On their own machine, users reach whatever they can reach themselves. */
export function localPolicy(settings: Settings): Policy {
  return {
    runsCode: true,
    sourceSettings: settings,
    admit: (connection) =>
      connection.type === 'file' && !isRemote(connection.config.path)
        ? { ...connection, config: { ...connection.config, path: resolve(connection.config.path) } }
        : connection,
  };
}

/** Lends `work` the default tenant of the local store. */
export async function withLocalContext<Result>(
  options: Pick<ContextOptions, 'settings' | 'now' | 'log' | 'signal'>,
  work: (context: ProductContext) => Promise<Result>,
): Promise<Result> {
  const { settings } = options;
  const store = await openStore({ settings });
  try {
    const actor = settings.get('USER') ?? 'local';
    return await work(
      productContext({ ...options, store, tenant: defaultTenant, actor, policy: localPolicy(settings) }),
    );
  } finally {
    await store.close();
  }
}

// Opens a connection of the store on this machine, for a command or a program that has no context of its own.

import type { Settings } from '../config/settings.ts';
import { storeExists } from '../store/locate-store.ts';
import { defaultTenant, openStore } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import type { ConnectionContext } from './connections.ts';

export async function withLocalConnection<Result>(
  settings: Settings,
  name: string,
  open: (context: ConnectionContext, name: string) => Promise<Result>,
): Promise<Result> {
  if (!storeExists(settings)) {
    throw new TrothError('connection-not-found', `There is no connection "${name}"`, {
      hint: 'Store it with troth connection create.',
    });
  }
  const store = await openStore({ settings });
  try {
    const policy: ConnectionContext['policy'] = { sourceSettings: settings, admit: (connection) => connection };
    return await open(
      {
        db: store.tenant(defaultTenant),
        tenant: defaultTenant,
        actor: 'local',
        settings,
        policy,
        now: () => new Date(),
      },
      name,
    );
  } finally {
    await store.close();
  }
}

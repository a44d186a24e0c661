// Lets a contract's server name a stored connection, for the commands and programs that test on this machine.

import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import { TrothError } from '../support/errors.ts';

/** The contract and settings with which to test the server of this name, or else the first. */
export async function withStoredConnection(
  contract: Contract,
  serverName: string | undefined,
  settings: Settings,
): Promise<{ contract: Contract; settings: Settings }> {
  const written = contract.servers.find(({ name }) => name === serverName) ?? contract.servers[0];
  const name = written?.options.connection;
  if (!written || typeof name !== 'string') return { contract, settings };
  if (contract.origin.fetched) {
    throw new TrothError('reference-refused', `A fetched contract cannot use the stored connection "${name}"`, {
      hint: 'Test a local copy of it, or give it a monitor.',
    });
  }
  const [{ withLocalConnection }, { openStoredConnection }, { connectServer }] = await Promise.all([
    import('../connections/local-connections.ts'),
    import('../connections/connections.ts'),
    import('../connections/contract-server.ts'),
  ]);
  const { server, values } = connectServer(written, await withLocalConnection(settings, name, openStoredConnection));
  return {
    contract: { ...contract, servers: contract.servers.map((one) => (one === written ? server : one)) },
    settings: settings.with(values),
  };
}

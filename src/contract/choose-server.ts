// Chooses which of a contract's servers to test.

import { TrothError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';
import type { Contract, Server } from './model.ts';

export function serverNamed({ servers }: Contract, name: string): Server {
  const named = servers.find((server) => server.name === name);
  if (named) return named;
  const names = servers.map((server) => server.name);
  throw new TrothError('server-unknown', `The contract has no server "${name}"`, {
    hint: didYouMean(name, names) ?? `It has: ${names.join(', ') || 'none'}.`,
  });
}

/** The first server when no name is given, or for `all`, the Data Contract CLI's default. */
export function chooseServer(contract: Contract, name: string | undefined): Server | undefined {
  if (name !== undefined && name !== 'all') return serverNamed(contract, name);
  return contract.servers.find((server) => server.name === name) ?? contract.servers[0];
}

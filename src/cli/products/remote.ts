// Chooses the server that a product command acts on.

import { Option } from 'commander';
import { registryUrlOf } from '../../registry/open-registry.ts';
import type { RemoteProducts } from '../../server/client/remote-products.ts';
import { type RegistryFlags, registryOf } from '../registry-flags.ts';

export const serverOption = (): Option =>
  new Option('-r, --registry-url <url>', 'the server that does it (default: TROTH_REGISTRY_URL, or else this machine)');

/** The server that the flags or settings name, if they name one. */
export async function remoteOf(flags: RegistryFlags): Promise<RemoteProducts | undefined> {
  const options = registryOf(flags);
  const url = registryUrlOf(options);
  if (url === undefined) return undefined;
  return new (await import('../../server/client/remote-products.ts')).RemoteProducts(url, options);
}

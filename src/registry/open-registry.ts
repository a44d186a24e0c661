// Opens the local or the remote registry.

import type { Settings } from '../config/settings.ts';
import type { Registry } from './registry.ts';

export type { Registry } from './registry.ts';

export interface OpenRegistryOptions {
  /** Defaults to `TROTH_REGISTRY_URL`. With neither, the store in `TROTH_HOME` is used. */
  url?: string | undefined;
  token?: string | undefined;
  settings: Settings;
}

export function registryUrlOf({ url, settings }: OpenRegistryOptions): string | undefined {
  return url ?? settings.get('TROTH_REGISTRY_URL');
}

/** Opening touches neither the network nor the disk. Call `close` when done. */
export async function openRegistry(options: OpenRegistryOptions): Promise<Registry> {
  const url = registryUrlOf(options);
  if (url !== undefined) return new (await import('./remote/client.ts')).RegistryClient(url, options);
  return new (await import('./local-registry.ts')).LocalRegistry(options.settings);
}

export async function withRegistry<Result>(
  options: OpenRegistryOptions,
  work: (registry: Registry) => Promise<Result>,
): Promise<Result> {
  const registry = await openRegistry(options);
  try {
    return await work(registry);
  } finally {
    await registry.close();
  }
}

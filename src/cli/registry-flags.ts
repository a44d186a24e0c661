// The flags that choose a registry.

import { Option } from 'commander';
import { loadSettings } from '../config/load-settings.ts';
import type { OpenRegistryOptions } from '../registry/open-registry.ts';

export interface RegistryFlags {
  registryUrl?: string;
  token?: string;
  json?: boolean;
}

export const registryUrlOption = (): Option =>
  new Option('-r, --registry-url <url>', 'the registry (default: TROTH_REGISTRY_URL, or the store in TROTH_HOME)');

export const tokenOption = (): Option => new Option('--token <token>', 'as Akad spells TROTH_TOKEN').hideHelp();

export const registryOf = (flags: RegistryFlags): OpenRegistryOptions => ({
  url: flags.registryUrl,
  token: flags.token,
  settings: loadSettings(),
});

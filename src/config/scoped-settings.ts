// A source's settings, and the hosts that may receive its credentials.

import { TrothError } from '../support/errors.ts';
import type { Settings } from './settings.ts';

export interface SettingScope {
  settings: Settings;
  serverName?: string | undefined;
  /** False for a contract from a URL or a registry, whose hosts the user did not choose. */
  trusted: boolean;
}

/** One kind of source's settings. `DATACONTRACT_<PREFIX>_<SERVER>_<NAME>` wins over `DATACONTRACT_<PREFIX>_<NAME>`. */
export class ScopedSettings {
  readonly #prefix: string;
  readonly #scope: SettingScope;

  constructor(prefix: string, scope: SettingScope) {
    this.#prefix = `DATACONTRACT_${prefix}`;
    this.#scope = scope;
  }

  /** The variable that supplies `name`, or that would. */
  variable(name: string): string {
    const { settings, serverName } = this.#scope;
    const own = `${this.#prefix}_${serverName?.toUpperCase().replace(/[^A-Z0-9]+/g, '_')}_${name}`;
    return serverName === undefined || settings.get(own) === undefined ? `${this.#prefix}_${name}` : own;
  }

  get(name: string): string | undefined {
    return this.#scope.settings.get(this.variable(name));
  }

  require(name: string): string {
    return this.#scope.settings.require(this.variable(name));
  }

  flag(name: string): boolean | undefined {
    return this.#scope.settings.flag(this.variable(name));
  }

  number(name: string): number | undefined {
    return this.#scope.settings.number(this.variable(name));
  }

  /** Whether credentials from the settings may go to a host that the contract names. */
  trustsHost(host: string): boolean {
    const listed = this.#scope.settings.get('TROTH_TRUSTED_HOSTS')?.split(',') ?? [];
    return this.#scope.trusted || listed.some((name) => name.trim().toLowerCase() === host.toLowerCase());
  }
}

export function untrustedHost(host: string): TrothError {
  return new TrothError(
    'host-untrusted',
    `Your credentials were not sent to ${host}, which only a fetched contract names`,
    {
      hint: 'If you trust it, add it to TROTH_TRUSTED_HOSTS.',
    },
  );
}

// One server's connection settings.

import { ScopedSettings, type SettingScope } from '../../config/scoped-settings.ts';
import type { Settings } from '../../config/settings.ts';
import type { Server } from '../../contract/model.ts';
import { TrothError } from '../../support/errors.ts';

export interface ServerContext {
  settings: Settings;
  /** Whether the contract came from a URL or a registry, and so is not the user's own. */
  fetched: boolean;
}

const defaultStatementSeconds = 900;

/**
 * One server's connection settings. `DATACONTRACT_<PREFIX>_<SERVER>_<NAME>` wins over `DATACONTRACT_<PREFIX>_<NAME>`,
 * which wins over the contract.
 */
export class ServerSettings extends ScopedSettings {
  readonly server: Server;
  readonly fetched: boolean;
  readonly #settings: Settings;

  constructor(prefix: string, server: Server, { settings, fetched }: ServerContext) {
    super(prefix, { settings, serverName: server.name, trusted: !fetched });
    this.server = server;
    this.fetched = fetched;
    this.#settings = settings;
  }

  /** A key of the contract's server, unless the setting `name` overrides it. */
  option(key: string, name: string = key.toUpperCase()): string | undefined {
    const overriding = this.get(name);
    const written = this.server.options[key];
    if (overriding !== undefined || written === undefined || written === null) return overriding;
    if (!this.fetched) return this.#settings.expand(String(written));
    if (!/\$\{\w+/.test(String(written))) return String(written);
    throw this.#fault(`has a variable in "${key}", and variables are not expanded in a fetched contract`, name);
  }

  requireOption(key: string, name: string = key.toUpperCase()): string {
    const value = this.option(key, name);
    if (!value) throw this.#fault(`has no "${key}"`, name);
    return value;
  }

  /** One of `choices`, in any letter case. */
  choice<Choice extends string>(name: string, choices: readonly Choice[], usual: Choice): Choice {
    const written = this.get(name);
    const chosen = written === undefined ? usual : choices.find((each) => each.toLowerCase() === written.toLowerCase());
    if (chosen) return chosen;
    throw new TrothError(
      'setting-invalid',
      `${this.variable(name)} must be one of ${choices.join(', ')}, not "${written}"`,
    );
  }

  port(fallback: number): number {
    const written = this.option('port') ?? String(fallback);
    if (/^\d+$/.test(written) && Number(written) > 0 && Number(written) < 65536) return Number(written);
    throw this.#fault(`has the port "${written}", which is not a number from 1 to 65535`, 'PORT');
  }

  get statementSeconds(): number {
    const seconds = this.number('STATEMENT_TIMEOUT') ?? defaultStatementSeconds;
    if (seconds > 0 && seconds <= 604_800) return seconds;
    throw new TrothError('setting-invalid', `${this.variable('STATEMENT_TIMEOUT')} must be above 0 and at most 604800`);
  }

  /** For the settings of another prefix, such as AWS's keys. */
  get scope(): Required<SettingScope> {
    return { settings: this.#settings, serverName: this.server.name, trusted: !this.fetched };
  }

  /** Whether the user chose this host, rather than a fetched contract alone. */
  trusts(host: string, hostSetting = 'HOST'): boolean {
    return this.trustsHost(host) || this.get(hostSetting)?.trim().toLowerCase() === host.toLowerCase();
  }

  /** Call this before sending a credential from the settings to `host`. */
  assertTrusted(host: string, hostSetting = 'HOST'): void {
    if (this.trusts(host, hostSetting)) return;
    throw new TrothError(
      'host-untrusted',
      `Your credentials were not sent to ${host}, which only a fetched contract names`,
      {
        place: this.server.place,
        hint: `If you trust it, set ${this.variable(hostSetting)} to it or add it to TROTH_TRUSTED_HOSTS.`,
      },
    );
  }

  #fault(what: string, name: string): TrothError {
    return new TrothError('server-incomplete', `The server "${this.server.name}" ${what}`, {
      place: this.server.place,
      hint: `Correct the contract, or set ${this.variable(name)}.`,
    });
  }
}

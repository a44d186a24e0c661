// The registry that a run is recorded in, opened on first use.

import type { History } from '../checks/history.ts';
import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import type { HistoryScope, Registry } from '../registry/registry.ts';

export interface RegistryChoice {
  settings: Settings;
  /** Defaults to `TROTH_REGISTRY_URL`. */
  url?: string | undefined;
  /** With no URL, stores runs in `TROTH_HOME`. `false` stores none anywhere. */
  record?: boolean | undefined;
}

/** The registry that runs go to. It is loaded and opened only when something needs it. */
export class RegistryLink {
  readonly url: string | undefined;
  readonly records: boolean;
  readonly #settings: Settings;
  #opened: Promise<Registry> | undefined;

  constructor({ settings, url, record }: RegistryChoice) {
    this.#settings = settings;
    this.url = url ?? settings.get('TROTH_REGISTRY_URL');
    this.records = record ?? this.url !== undefined;
  }

  open(): Promise<Registry> {
    this.#opened ??= import('../registry/open-registry.ts').then(({ openRegistry }) =>
      openRegistry({ url: this.url, settings: this.#settings }),
    );
    return this.#opened;
  }

  async contract(name: string, version?: string): Promise<Contract> {
    return (await this.open()).getContract(name, version);
  }

  history(name: string, scope: HistoryScope): History {
    return async (checkKey) => (await this.open()).history(name, scope)(checkKey);
  }

  async close(): Promise<void> {
    await (await this.#opened?.catch(() => undefined))?.close();
    this.#opened = undefined;
  }
}

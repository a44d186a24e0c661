import { Settings } from '../../config/settings.ts';
import { settingNameOf } from '../../registry/access/tenants.ts';

/** A tenant reads `${NAME}` from `TROTH_TENANT_<SLUG>__NAME`, and so never the server's own environment. */
export class TenantVariables extends Settings {
  readonly #server: Settings;
  readonly #prefix: string;

  constructor(server: Settings, tenant: string) {
    super();
    this.#server = server;
    this.#prefix = `TROTH_TENANT_${settingNameOf(tenant)}__`;
  }

  override get(name: string): string | undefined {
    return this.#server.get(this.#prefix + name);
  }

  override require(name: string): string {
    return this.#server.require(this.#prefix + name);
  }
}

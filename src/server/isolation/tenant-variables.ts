// The variables that a tenant can read.

import { Settings } from '../../config/settings.ts';
import { settingNameOf } from '../../registry/access/tenants.ts';
import { defaultTenant } from '../../store/open-store.ts';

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

/** Adds the operator's channels, which a contract may use but not read: mail for all, the rest for `default`. */
export function alertSettings(server: Settings, tenant: string): Settings {
  const own = new TenantVariables(server, tenant);
  const shared = tenant === defaultTenant ? /^TROTH_(SMTP|WEBHOOK|SLACK|TEAMS|PAGERDUTY|ALERT)_/ : /^TROTH_SMTP_/;
  return Object.assign(new Settings(), {
    get: (name: string) => own.get(name) ?? (shared.test(name) ? server.get(name) : undefined),
    require: (name: string) => own.require(name),
    expand: (text: string) => own.expand(text),
  });
}

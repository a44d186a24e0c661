// Which proxy a request takes, by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.

import { isIP } from 'node:net';
import { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';
import { rememberSecret } from '../support/secrets.ts';
import { parseHostRule } from './network-rules.ts';
import { endpointOf } from './urls.ts';

// A proxy's own loopback is never the one that is meant.
const neverProxied = ['localhost', '127.0.0.0/8', '::1'];

function setting(name: string): string | undefined {
  const settings = Settings.fromEnvironment();
  return settings.get(name.toLowerCase()) ?? settings.get(name);
}

function proxyIn(name: string): URL | undefined {
  const written = setting(name);
  if (written === undefined) return undefined;
  const proxy = URL.parse(written.includes('://') ? written : `http://${written}`);
  if (!proxy || !/^https?:$/.test(proxy.protocol)) {
    throw new TrothError('setting-invalid', `${name} is not an http:// or https:// URL`);
  }
  rememberSecret(proxy.password);
  return proxy;
}

/** An entry is `*`, a domain with its subdomains, an address or a network, each with an optional port. */
function isExempt(url: URL, entry: string): boolean {
  const { host, port } = endpointOf(url);
  if (entry === '*') return true;
  if (isIP(host) === 0) {
    const domain = `.${entry.replace(/^\*?\./, '').toLowerCase()}`;
    return `.${host}`.endsWith(domain) || `.${host}:${port}`.endsWith(domain);
  }
  try {
    return parseHostRule(entry)({ host, address: host, port });
  } catch {
    // Other programs read the same list, and have forms of their own.
    return false;
  }
}

/** Undefined for a direct connection. */
export function proxyFor(url: URL): URL | undefined {
  const exemptions = [...neverProxied, ...(setting('NO_PROXY')?.match(/[^\s,]+/g) ?? [])];
  if (exemptions.some((entry) => isExempt(url, entry))) return undefined;
  return proxyIn(url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
}

/** Every proxy that a vendor's client might take. */
export function configuredProxies(): URL[] {
  const written = Object.entries(process.env).filter(([name]) => /^(https?|all)_proxy$/i.test(name));
  return written.flatMap(([, value = '']) => URL.parse(value.includes('://') ? value : `http://${value}`) ?? []);
}

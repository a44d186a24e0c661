// undici's connection pools: one for each proxy and set of TLS options, and new ones under a network guard.

import type { ConnectionOptions } from 'node:tls';
import { Agent, type Dispatcher, Pool, ProxyAgent } from 'undici';
import { activeGuard, type NetworkGuard, ownProxyConnection } from './network-guard.ts';
import { proxyFor } from './proxy.ts';
import { endpointOf } from './urls.ts';

/** Asks the proxy for a tunnel to the address that the guard has checked. */
class GuardedProxy extends Pool {
  readonly #guard: NetworkGuard;

  constructor(guard: NetworkGuard, proxy: URL, options: Pool.Options) {
    super(proxy, options);
    this.#guard = guard;
  }

  override async connect(options: Omit<Dispatcher.ConnectOptions, 'origin'>): Promise<Dispatcher.ConnectData> {
    const path = await this.#guard.admit(endpointOf(new URL(`http://${options.path}`)));
    return super.connect({ ...options, path, headers: { ...options.headers, host: path } });
  }
}

function newDispatcher(proxy: URL | undefined, tls: ConnectionOptions, guard: NetworkGuard | undefined): Dispatcher {
  if (!proxy) return new Agent({ connect: tls });
  const options = { uri: proxy.href, requestTls: tls };
  // Many proxies refuse a tunnel to port 80, so plain HTTP is forwarded unless the guard must choose the address.
  if (!guard) return new ProxyAgent({ ...options, proxyTunnel: false });
  return new ProxyAgent({
    ...options,
    proxyTls: ownProxyConnection,
    clientFactory: (origin, poolOptions) => new GuardedProxy(guard, origin, poolOptions),
  });
}

type Pools = WeakMap<ConnectionOptions, Map<string | undefined, Dispatcher>>;

const defaultTls: ConnectionOptions = {};
const unguarded = {};
// A connection that was opened before a guard, or under another tenant's, has not passed this one.
const poolsByGuard = new WeakMap<object, Pools>();

export function dispatcherFor(url: URL, tls = defaultTls): Dispatcher {
  const [guard, proxy] = [activeGuard(), proxyFor(url)];
  const pools: Pools = poolsByGuard.get(guard ?? unguarded) ?? new WeakMap();
  const byProxy = pools.get(tls) ?? new Map<string | undefined, Dispatcher>();
  const dispatcher = byProxy.get(proxy?.href) ?? newDispatcher(proxy, tls, guard);
  poolsByGuard.set(guard ?? unguarded, pools.set(tls, byProxy.set(proxy?.href, dispatcher)));
  return dispatcher;
}

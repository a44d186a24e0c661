// Keeps a tenant's connections away from the server's private network.

import { lookup } from 'node:dns/promises';
import { isIP, Socket } from 'node:net';
import { TrothError } from '../support/errors.ts';
import { mayReach } from './network-rules.ts';
import { configuredProxies } from './proxy.ts';
import { type Endpoint, endpointOf } from './urls.ts';

interface Target {
  host?: string | undefined;
  port?: number | string | undefined;
  path?: string | undefined;
  isOwnProxyConnection?: boolean;
}

export interface NetworkGuard {
  /** What to ask a proxy for, as `address:port`. Given the name, the proxy might find another address for it. */
  admit(endpoint: Endpoint): Promise<string>;
}

/** Socket options that mark the HTTP client's connection to a proxy, whose tunnels go through `admit`. */
export const ownProxyConnection: object = { isOwnProxyConnection: true };

let active: NetworkGuard | undefined;

export const activeGuard = (): NetworkGuard | undefined => active;

export function addressRefusal(host: string, tenant: string): TrothError {
  return new TrothError('address-not-allowed', `${host} is a private address, which this tenant may not reach`, {
    hint: `The server's admin can allow it with: troth tenant set ${tenant} --allow HOST`,
  });
}

function proxyRefusal(): TrothError {
  return new TrothError('address-not-allowed', "This source's own client may not use the server's proxy", {
    hint: "The server's admin can add the source's host to NO_PROXY.",
  });
}

/** `net.connect` passes its arguments as one list. */
function targetOf(args: unknown[]): Target {
  const [first, second] = args.flat();
  if (typeof first === 'object' && first !== null) return first;
  if (Number.isNaN(Number(first))) return { path: String(first) };
  return { port: Number(first), host: typeof second === 'string' ? second : undefined };
}

/**
 * While `read` runs, checks every socket of this process as it connects, with the address that it is about to use.
 * No driver offers a hook for that, and only there do redirects, the brokers that Kafka names and names that change
 * their address all show. So this is for a worker, which does one thing at a time.
 */
export async function guardingNetwork<Result>(
  tenant: string,
  allowed: string[],
  read: (refused: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const refused = new AbortController();
  const refusal = (error: TrothError): TrothError => {
    refused.abort(error);
    return error;
  };
  const refuse = (socket: Socket, error: TrothError): void => void socket.destroy(refusal(error));
  const proxies = configuredProxies().map(endpointOf);
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { host: written, port, path, isOwnProxyConnection } = targetOf(args);
    if (isOwnProxyConnection) return Reflect.apply(connect, this, args);
    const host = written || 'localhost';
    const passes = (address: string): boolean => mayReach({ host, address, port: Number(port) }, allowed);
    // A vendor's client would ask the proxy for any host, unseen.
    const isProxy = proxies.some((proxy) => proxy.host === host.toLowerCase() && proxy.port === Number(port));
    if (path || isProxy || (isIP(host) !== 0 && !passes(host))) {
      process.nextTick(refuse, this, isProxy ? proxyRefusal() : addressRefusal(path ?? host, tenant));
      return Object.assign(this, { connecting: true });
    }
    this.on(
      'lookup',
      (error, address) => void (error || passes(address) || refuse(this, addressRefusal(host, tenant))),
    );
    return Reflect.apply(connect, this, args);
  };
  active = {
    async admit({ host, port }) {
      // Where only the proxy can resolve names, a host must be allowed by name.
      const { address } = await lookup(host, { order: 'ipv4first' }).catch(() => ({ address: host }));
      if (!mayReach({ host, address, port }, allowed)) throw refusal(addressRefusal(host, tenant));
      return isIP(address) === 6 ? `[${address}]:${port}` : `${address}:${port}`;
    },
  };
  try {
    return await read(refused.signal);
  } catch (error) {
    throw refused.signal.reason ?? error;
  } finally {
    Socket.prototype.connect = connect;
    active = undefined;
  }
}

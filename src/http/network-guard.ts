// Keeps a tenant's connections away from the server's private network.

import { lookup } from 'node:dns/promises';
import { isIP, Socket } from 'node:net';
import { TrothError } from '../support/errors.ts';
import { type Destination, mayReach } from './network-rules.ts';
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

async function withAddresses(endpoint: Endpoint): Promise<Endpoint & { addresses: string[] }> {
  if (isIP(endpoint.host) !== 0) return { ...endpoint, addresses: [endpoint.host] };
  const found = await lookup(endpoint.host, { all: true, order: 'ipv4first' }).catch(() => []);
  return { ...endpoint, addresses: found.map(({ address }) => address) };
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
  const proxies = await Promise.all(configuredProxies().map(endpointOf).map(withAddresses));
  const objection = (destination: Destination): TrothError | undefined => {
    // Whoever reaches the proxy can ask it for any host, unseen.
    const isProxy = proxies.some(
      ({ addresses, port }) => port === destination.port && addresses.includes(destination.address),
    );
    if (isProxy) return proxyRefusal();
    return mayReach(destination, allowed) ? undefined : addressRefusal(destination.host, tenant);
  };
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { host: written, port, path, isOwnProxyConnection } = targetOf(args);
    if (isOwnProxyConnection) return Reflect.apply(connect, this, args);
    const host = written || 'localhost';
    const objectionTo = (address: string): TrothError | undefined => objection({ host, address, port: Number(port) });
    const early = path ? addressRefusal(path, tenant) : isIP(host) !== 0 && objectionTo(host);
    if (early) {
      process.nextTick(refuse, this, early);
      return Object.assign(this, { connecting: true });
    }
    this.on('lookup', (error, address) => {
      const late = !error && objectionTo(address);
      if (late) refuse(this, late);
    });
    return Reflect.apply(connect, this, args);
  };
  active = {
    async admit(endpoint) {
      const { host, port, addresses } = await withAddresses(endpoint);
      // Where only the proxy can resolve names, a host must be allowed by name.
      const [address = host] = addresses;
      const error = objection({ host, address, port });
      if (error) throw refusal(error);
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

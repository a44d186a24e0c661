import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { isIP, Socket } from 'node:net';
import { mayReach } from '../../http/network-rules.ts';
import { TrothError } from '../../support/errors.ts';

interface Target {
  host?: string | undefined;
  port?: number | string | undefined;
  path?: string | undefined;
}

const beforeRequest = 'undici:client:sendHeaders';

export function addressRefusal(host: string, tenant: string): TrothError {
  return new TrothError('address-not-allowed', `${host} is a private address, which this tenant may not reach`, {
    hint: `The server's admin can allow it with: troth tenant set ${tenant} --allow HOST`,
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
  const refuse = (socket: Socket, host: string): void => {
    const error = addressRefusal(host, tenant);
    socket.destroy(error);
    refused.abort(error);
  };
  // `fetch` may still hold a socket from before, such as one to the lake's object store.
  const checkReuse = (message: unknown): void => {
    const { request, socket } = message as { request: { origin: string }; socket: Socket };
    const host = new URL(request.origin).hostname.replace(/[[\]]/g, '');
    const { remoteAddress: address = '', remotePort: port = 0 } = socket;
    if (!mayReach({ host, address, port }, allowed)) refuse(socket, host);
  };
  subscribe(beforeRequest, checkReuse);
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { host: written, port, path } = targetOf(args);
    const host = written || 'localhost';
    const passes = (address: string): boolean => !path && mayReach({ host, address, port: Number(port) }, allowed);
    if (path || (isIP(host) !== 0 && !passes(host))) {
      process.nextTick(refuse, this, path ?? host);
      return Object.assign(this, { connecting: true });
    }
    this.on('lookup', (error, address) => void (error || passes(address) || refuse(this, host)));
    return Reflect.apply(connect, this, args);
  };
  try {
    return await read(refused.signal);
  } catch (error) {
    throw refused.signal.reason ?? error;
  } finally {
    Socket.prototype.connect = connect;
    unsubscribe(beforeRequest, checkReuse);
  }
}

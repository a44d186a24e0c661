// Binds the server to its address.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { describeError, TrothError } from '../support/errors.ts';

export interface Listener {
  url: string;
  /** Takes no more connections, and waits for the requests in hand. */
  close(): Promise<void>;
}

const drainMs = 10_000;

/** Gives the address as `host:port`. `flag` is how the user chose the port. */
export async function bindTo(server: Server, host: string, port: number, flag: string): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const isTaken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new TrothError(
      'listen-failed',
      `Cannot listen on ${host} port ${port}: ${isTaken ? 'it is in use' : describeError(cause)}`,
      {
        hint: isTaken ? `Choose another with ${flag}.` : undefined,
        cause,
      },
    );
  }
  const shownHost = host === '0.0.0.0' || host === '::' ? 'localhost' : host.includes(':') ? `[${host}]` : host;
  return `${shownHost}:${(server.address() as AddressInfo).port}`;
}

export async function listen(
  answer: (request: Request) => Response | Promise<Response>,
  host: string,
  port: number,
): Promise<Listener> {
  // Longer than the 60 seconds for which load balancers keep an idle connection.
  const server = createServer({ keepAliveTimeout: 75_000, requestTimeout: 60_000 }, getRequestListener(answer));
  const address = await bindTo(server, host, port, '--port');
  return {
    url: `http://${address}`,
    async close() {
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      const deadline = setTimeout(() => server.closeAllConnections(), drainMs);
      await once(server.close(), 'close');
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}

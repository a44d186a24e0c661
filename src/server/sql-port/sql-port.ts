// A port that speaks PostgreSQL's protocol, so that its drivers and BI tools can query products.
import { timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import type { Services } from '../context.ts';
import { bindTo, type Listener } from '../listen.ts';
import { numberSetting } from '../number-setting.ts';
import { Channel } from './channel.ts';
import { converse } from './conversation.ts';
import { SqlError, sqlErrorOf } from './errors.ts';
import { replies } from './messages.ts';
import { Queries } from './queries.ts';
import { Session } from './session.ts';
import { SessionSettings } from './session-settings.ts';
import { type Login, signIn } from './sign-in.ts';
import { tlsFor } from './tls.ts';

const signInMs = 30_000;
const mostSockets = 5000;

export async function listenForSql(services: Services, host: string, port: number): Promise<Listener> {
  const tls = await tlsFor(services.settings, host);
  const mostOfTenant = numberSetting(services.settings, 'TROTH_SQL_CONNECTIONS', 100, 1);
  const channels = new Map<Channel, Promise<void>>();
  const signedIn = new Map<Login, Queries>();

  async function attend(channel: Channel, login: Login): Promise<void> {
    if ([...signedIn.keys()].filter(({ tenant }) => tenant === login.tenant).length >= mostOfTenant) {
      throw new SqlError('tooManyConnections', `The tenant has ${mostOfTenant} connections already`);
    }
    const settings = new SessionSettings(login.settings);
    const queries = new Queries(services, channel, login, settings);
    const session = new Session(channel, settings, queries);
    signedIn.set(login, queries);
    try {
      channel.isSignedIn = true;
      channel.send(replies.authenticated, replies.backendKey(login.processId, login.secret));
      await session.becomeReady();
      await converse({ channel, session, queries, errorOf: (thrown) => sqlErrorOf(thrown, services, login.tenant) });
    } finally {
      signedIn.delete(login);
      await session.close();
    }
  }

  async function serve(channel: Channel): Promise<void> {
    const deadline = setTimeout(() => channel.end(), signInMs);
    try {
      const client = await signIn(channel, services.authenticator, tls).finally(() => clearTimeout(deadline));
      if ('cancels' in client) {
        for (const [{ processId, secret }, queries] of signedIn) {
          if (processId === client.cancels.processId && timingSafeEqual(secret, client.cancels.secret))
            queries.cancel();
        }
      } else await attend(channel, client);
      channel.end();
    } catch (thrown) {
      if (!channel.closed.aborted) channel.end(replies.error(sqlErrorOf(thrown, services, undefined), 'FATAL'));
    }
  }

  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 }, (socket: Socket) => {
    const channel = new Channel(socket);
    channels.set(
      channel,
      serve(channel).finally(() => channels.delete(channel)),
    );
  });
  server.maxConnections = mostSockets;
  const address = await bindTo(server, host, port, '--sql-port');
  return {
    url: `postgresql://troth@${address}/troth${tls ? '?sslmode=verify-full' : ''}`,
    async close() {
      const closed = once(server.close(), 'close');
      const farewell = replies.error(new SqlError('shuttingDown', 'The server is stopping'), 'FATAL');
      for (const channel of channels.keys()) channel.end(farewell);
      await Promise.all([closed, ...channels.values()]);
    },
  };
}

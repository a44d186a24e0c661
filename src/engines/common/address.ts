// Where a database is, from a server's keys and settings.

import type { ServerSettings } from './server-settings.ts';
import { chooseTls, isLocalHost, type Tls, type TlsSettings, tlsSettingsFrom } from './tls.ts';

/** Where a database is, and how to sign in. */
export interface DatabaseAddress {
  /** A name, an IP address or the path of a socket. */
  host: string;
  port: number;
  database?: string | undefined;
  user?: string | undefined;
  /** When this is undefined, PostgreSQL's client looks in `PGPASSWORD` and `~/.pgpass`. */
  password?: string | undefined;
  tls?: TlsSettings | undefined;
}

export const describeAddress = ({ host, port }: DatabaseAddress): string => `${host}:${port}`;

/** Local servers often have a self-signed certificate, and their traffic never leaves the machine. */
export function tlsFor({ host, tls = {} }: DatabaseAddress): Tls | undefined {
  return chooseTls(tls, isLocalHost(host) ? 'disable' : 'prefer');
}

/** `fromUrl` is what an Akad connection string says. It wins, and the settings supply only what it leaves out. */
export function addressOf(
  settings: ServerSettings,
  usualPort: number,
  fromUrl?: DatabaseAddress,
  needsUser = true,
): DatabaseAddress {
  const where = fromUrl ?? {
    host: settings.requireOption('host'),
    port: settings.port(usualPort),
    database: settings.requireOption('database'),
    user: needsUser ? settings.require('USERNAME') : undefined,
  };
  const tls = tlsSettingsFrom((name) => settings.get(name));
  if (settings.fetched && (where.host.startsWith('/') || where.password === undefined || tls.sslcert)) {
    settings.assertTrusted(where.host);
  }
  // A fetched contract may ask for TLS, but it neither weakens the user's choice nor names the user's files.
  const asked = settings.fetched
    ? { sslmode: tls.sslmode ?? (/^(req|ver)/i.test(where.tls?.sslmode ?? '') ? 'require' : undefined) }
    : where.tls;
  return {
    ...where,
    user: where.user ?? settings.get('USERNAME'),
    password: where.password ?? settings.get('PASSWORD'),
    tls: { ...tls, ...Object.fromEntries(Object.entries(asked ?? {}).filter(([, value]) => value)) },
  };
}

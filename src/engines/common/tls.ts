// TLS settings for database connections.

import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { describeError, TrothError } from '../../support/errors.ts';

/** libpq's names for these. The three files are paths. */
export interface TlsSettings {
  sslmode?: string | undefined;
  sslrootcert?: string | undefined;
  sslcert?: string | undefined;
  sslkey?: string | undefined;
}

export interface Tls {
  /** Whether a server that offers no TLS is refused. */
  required: boolean;
  checksHostName: boolean;
  options: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'checkServerIdentity'>;
}

const modes = ['disable', 'prefer', 'require', 'verify-full', 'verify-ca', 'no-verify'];
const aliases: Record<string, string> = {
  disabled: 'disable',
  allow: 'prefer',
  preferred: 'prefer',
  required: 'require',
  'verify-identity': 'verify-full',
};

export function isLocalHost(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|::1|\/.*)$/i.test(host);
}

export function tlsSettingsFrom(get: (name: string) => string | undefined): TlsSettings {
  return { sslmode: get('SSLMODE'), sslrootcert: get('SSLROOTCERT'), sslcert: get('SSLCERT'), sslkey: get('SSLKEY') };
}

function readPem(path: string | undefined): Buffer | undefined {
  try {
    return path === undefined || path === 'system' ? undefined : readFileSync(path);
  } catch (cause) {
    throw new TrothError('setting-invalid', `Cannot read the TLS file ${path}: ${describeError(cause)}`, { cause });
  }
}

/** How to encrypt a connection, or undefined for not at all. Certificates are verified unless the mode is `no-verify`. */
export function chooseTls(settings: TlsSettings, usualMode: string): Tls | undefined {
  const implied = (settings.sslrootcert ?? settings.sslcert) ? 'require' : usualMode;
  const written = (settings.sslmode ?? implied).toLowerCase().replaceAll('_', '-');
  const mode = aliases[written] ?? written;
  if (!modes.includes(mode)) {
    throw new TrothError('setting-invalid', `The TLS mode "${settings.sslmode}" is not one of ${modes.join(', ')}`);
  }
  if (mode === 'disable') return undefined;
  return {
    required: mode !== 'prefer',
    checksHostName: mode !== 'verify-ca' && mode !== 'no-verify',
    options: {
      ca: readPem(settings.sslrootcert),
      cert: readPem(settings.sslcert),
      key: readPem(settings.sslkey),
      rejectUnauthorized: mode !== 'no-verify',
      ...(mode === 'verify-ca' && { checkServerIdentity: () => undefined }),
    },
  };
}

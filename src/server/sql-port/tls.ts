// The SQL port's certificate.
import { lookup } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Settings } from '../../config/settings.ts';
import { describeError, TrothError } from '../../support/errors.ts';

/** A token travels as the password, in the clear, so only a loopback address may do without TLS. */
export async function tlsFor(settings: Settings, host: string): Promise<SecureContext | undefined> {
  if (settings.get('TROTH_SQL_TLS_CERT_FILE') ?? settings.get('TROTH_SQL_TLS_KEY_FILE')) {
    const paths = [settings.require('TROTH_SQL_TLS_CERT_FILE'), settings.require('TROTH_SQL_TLS_KEY_FILE')];
    try {
      const [cert, key] = paths.map((path) => readFileSync(path));
      return createSecureContext({ cert, key, minVersion: 'TLSv1.2' });
    } catch (cause) {
      throw new TrothError(
        'setting-invalid',
        `The SQL port's certificate and key cannot be used: ${describeError(cause)}`,
        {
          hint: 'TROTH_SQL_TLS_CERT_FILE and TROTH_SQL_TLS_KEY_FILE are the paths of two PEM files.',
        },
      );
    }
  }
  if (/^(127\.|::1$)/.test((await lookup(host)).address)) return undefined;
  throw new TrothError('setting-missing', `On ${host}, the SQL port needs TLS`, {
    hint: 'Set TROTH_SQL_TLS_CERT_FILE and TROTH_SQL_TLS_KEY_FILE to the paths of a certificate and its key.',
  });
}

// Snowflake's ways to sign in.

import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'snowflake-sdk';
import { describeError, TrothError } from '../../support/errors.ts';
import { present } from '../../support/present.ts';
import type { ServerSettings } from '../common/server-settings.ts';
import { splitHost } from '../common/split-host.ts';
import { isLocalHost } from '../common/tls.ts';

/** The key as unencrypted PEM, from PEM text, the bare base64 of its DER form, or a file. */
function privateKeyFrom(settings: ServerSettings): string | undefined {
  const text = settings.get('PRIVATE_KEY')?.replaceAll('\\n', '\n');
  const path = settings.get('PRIVATE_KEY_FILE') ?? settings.get('PRIVATE_KEY_PATH');
  const passphrase = settings.get('PRIVATE_KEY_FILE_PWD') ?? settings.get('PRIVATE_KEY_PASSPHRASE');
  if (text === undefined && path === undefined) return undefined;
  try {
    const written = text ?? readFileSync(present(path), 'utf8');
    const key = written.includes('-----BEGIN')
      ? createPrivateKey({ key: written, passphrase: passphrase ?? '' })
      : createPrivateKey({ key: Buffer.from(written, 'base64'), format: 'der', type: 'pkcs8', passphrase });
    return key.export({ format: 'pem', type: 'pkcs8' }).toString();
  } catch (error) {
    throw new TrothError('setting-invalid', `Cannot read the Snowflake private key: ${describeError(error)}`, {
      hint: `An encrypted key needs ${settings.variable('PRIVATE_KEY_FILE_PWD')}.`,
    });
  }
}

function credentialsFrom(settings: ServerSettings): Partial<ConnectionOptions> {
  const authenticator = settings.get('AUTHENTICATOR');
  const privateKey = privateKeyFrom(settings);
  const token = settings.get('TOKEN');
  if (token && !privateKey)
    return { username: settings.get('USERNAME'), token, authenticator: authenticator ?? 'OAUTH' };
  const username = settings.require('USERNAME');
  if (privateKey) return { username, privateKey, authenticator: 'SNOWFLAKE_JWT' };
  const password = authenticator ? settings.get('PASSWORD') : settings.require('PASSWORD');
  return { username, password, authenticator, passcode: settings.get('PASSCODE') };
}

export function signInOptions(settings: ServerSettings): ConnectionOptions {
  const [account, region] = [settings.requireOption('account'), settings.get('REGION')];
  const written = settings.option('host');
  // Anyone can open an account, so a fetched contract's account is as little trusted as its host.
  settings.assertTrusted(written ?? account, written ? 'HOST' : 'ACCOUNT');
  const { host, port, scheme } = splitHost(written ?? '');
  const isPlain = scheme === 'http' && isLocalHost(host);
  return {
    account: region && !account.includes('.') ? `${account}.${region}` : account,
    ...(written && { accessUrl: `${isPlain ? 'http' : 'https'}://${host}:${settings.port(port ?? 443)}` }),
    ...credentialsFrom(settings),
    role: settings.get('ROLE'),
    warehouse: settings.option('warehouse'),
    timeout: (settings.number('NETWORK_TIMEOUT') ?? settings.number('SOCKET_TIMEOUT') ?? 90) * 1000,
    retryTimeout: settings.number('LOGIN_TIMEOUT') ?? settings.number('CONNECTION_TIMEOUT'),
  };
}

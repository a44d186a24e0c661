// Reads Snowflake's own `connections.toml`.

import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Server } from '../../contract/model.ts';
import { localPathOf } from '../../storage/local-files.ts';
import { TrothError } from '../../support/errors.ts';
import { type ServerContext, ServerSettings } from '../common/server-settings.ts';

const ownSignIns = ['PASSWORD', 'TOKEN', 'PRIVATE_KEY', 'PRIVATE_KEY_FILE', 'PRIVATE_KEY_PATH', 'AUTHENTICATOR'];
const signInKeys = [
  'user',
  'role',
  'passcode',
  'private_key_file_pwd',
  ...ownSignIns.map((name) => name.toLowerCase()),
];
const placeKeys = ['account', 'database', 'schema', 'warehouse', 'region', 'host', 'port'];

async function readConnection(path: string, name: string): Promise<Record<string, unknown> | undefined> {
  const { parse } = await import('smol-toml');
  try {
    return parse(readFileSync(path, 'utf8'))[name] as Record<string, unknown> | undefined;
  } catch (error) {
    // The parser's own message quotes the file, with its passwords.
    const { line } = error as { line?: number };
    throw new TrothError('setting-invalid', `${path} ${line ? `is not valid TOML at line ${line}` : 'cannot be read'}`);
  }
}

/** Where no setting says how to sign in, the file does. It never overrides a setting or the contract. */
export async function snowflakeSettings(server: Server, context: ServerContext): Promise<ServerSettings> {
  const own = new ServerSettings('SNOWFLAKE', server, context);
  if (ownSignIns.some((name) => own.get(name))) return own;
  const either = (name: string): string | undefined => own.get(name) ?? context.settings.get(`SNOWFLAKE_${name}`);
  const [file, name] = [own.get('CONNECTIONS_FILE'), either('DEFAULT_CONNECTION_NAME')];
  const path = localPathOf(file ?? join(either('HOME') ?? join(homedir(), '.snowflake'), 'connections.toml'));
  const isAskedFor = (file ?? name) !== undefined;
  const found = isAskedFor || existsSync(path) ? await readConnection(path, name ?? 'default') : undefined;
  if (!found && isAskedFor) throw new TrothError('setting-invalid', `${path} has no connection ${name ?? 'default'}`);
  if (!found) return own;

  const account = own.option('account');
  if (account && found.account && account.toLowerCase() !== String(found.account).toLowerCase()) {
    throw new TrothError(
      'setting-invalid',
      `The connection in ${path} is for the account ${found.account}, not ${account}`,
      {
        hint: `Choose another with ${own.variable('DEFAULT_CONNECTION_NAME')}.`,
      },
    );
  }
  if (found.token_file_path) found.token ??= readFileSync(localPathOf(String(found.token_file_path)), 'utf8').trim();
  const values = [...signInKeys, ...placeKeys].flatMap((key) => {
    const setting = key === 'user' ? 'USERNAME' : key.toUpperCase();
    const isSet = placeKeys.includes(key) ? own.option(key) : own.get(setting);
    return isSet || found[key] === undefined ? [] : [[own.variable(setting), String(found[key])]];
  });
  const settings = context.settings.with(Object.fromEntries(values));
  return new ServerSettings('SNOWFLAKE', server, { ...context, settings });
}

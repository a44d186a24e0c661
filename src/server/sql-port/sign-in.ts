// The start of a connection: TLS, the startup message and the token.
import { randomBytes, randomInt } from 'node:crypto';
import type { SecureContext } from 'node:tls';
import type { Authenticator } from '../authenticator.ts';
import type { Channel } from './channel.ts';
import { SqlError } from './errors.ts';
import { type Fields, replies } from './messages.ts';

export interface Login {
  token: string;
  tenant: string;
  /** These two are whatever the client said. */
  user: string;
  database: string;
  /** The settings that it asked for, by name in lower case. */
  settings: Record<string, string>;
  /** With the secret, this lets another connection cancel a query. */
  processId: number;
  secret: Buffer;
}

export interface CancelRequest {
  cancels: Pick<Login, 'processId' | 'secret'>;
}

const requestCodes = { cancel: 80_877_102, tls: 80_877_103, gssEncryption: 80_877_104 };
const protocolMajor = 3;

function startupValues(fields: Fields): Map<string, string> {
  const values = new Map<string, string>();
  for (let name = fields.text(); name !== ''; name = fields.text()) values.set(name.toLowerCase(), fields.text());
  // As in PGOPTIONS='-c troth.as_of=3'.
  for (const [, name = '', value = ''] of (values.get('options') ?? '').matchAll(
    /(?:-c ?|--)([\w.]+)=((?:\\.|\S)*)/g,
  )) {
    values.set(name.toLowerCase(), value.replace(/\\(.)/g, '$1'));
  }
  return values;
}

/** With `tls`, a client that does not use it is refused before it is asked for its token. */
export async function signIn(
  channel: Channel,
  authenticator: Authenticator,
  tls: SecureContext | undefined,
): Promise<Login | CancelRequest> {
  let fields = await channel.readUntyped();
  let code = fields.int32();
  while (code === requestCodes.tls || code === requestCodes.gssEncryption) {
    if (code === requestCodes.tls && tls && !channel.isEncrypted) channel.startTls(tls);
    else channel.send(Buffer.from('N'));
    await channel.flush();
    fields = await channel.readUntyped();
    code = fields.int32();
  }
  if (code === requestCodes.cancel) return { cancels: { processId: fields.int32(), secret: fields.bytes(4) } };
  if (code >> 16 !== protocolMajor)
    throw new SqlError('protocolViolation', "This port speaks version 3 of PostgreSQL's protocol");
  if (tls && !channel.isEncrypted)
    throw new SqlError('notAuthorized', 'This port needs TLS: connect with sslmode=verify-full');

  const values = startupValues(fields);
  const extensions = [...values.keys()].filter((name) => name.startsWith('_pq_.'));
  if ((code & 0xffff) > 0 || extensions.length > 0) channel.send(replies.olderProtocol(extensions));
  channel.send(replies.askForPassword);
  await channel.flush();
  const answer = await channel.read();
  const token = answer.type === 'p' && answer.fields.text().trim();
  if (!token) throw new SqlError('invalidPassword', 'This needs a token as the password');
  const { tenant } = await authenticator.authenticate(token);
  const { user = 'troth', database = user, options: _, ...settings } = Object.fromEntries(values);
  return { token, tenant, user, database, settings, processId: randomInt(1, 2 ** 31), secret: randomBytes(4) };
}

// Finds AWS credentials.

import type { ScopedSettings } from '../../config/scoped-settings.ts';
import type { Settings } from '../../config/settings.ts';
import { send } from '../../http/client.ts';
import { urlBelow } from '../../http/urls.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

/** Asked before each request, so that expiring keys are renewed. Undefined means anonymous. */
export type KeySource = () => Promise<AwsKeys | undefined>;

/** The names are those of the key id, the secret and the session token. A key id alone is an error. */
export function keysFrom(
  source: ScopedSettings | Settings,
  [id, secret, token]: [string, string, string?],
): AwsKeys | undefined {
  if (source.get(id) === undefined && source.get(secret) === undefined) return undefined;
  return {
    accessKeyId: source.require(id),
    secretAccessKey: source.require(secret),
    sessionToken: token && source.get(token),
  };
}

interface AwsRequest {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** AWS's own client would call STS and SSO past the proxy. */
const requestHandler = {
  async handle({ protocol, hostname, port, path, query, method, headers, body }: AwsRequest): Promise<object> {
    const url = urlBelow(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`, '', query);
    const reply = await send(url, { method, headers, body });
    const bytes = new Uint8Array(await reply.arrayBuffer());
    return { response: { statusCode: reply.status, headers: Object.fromEntries(reply.headers), body: bytes } };
  },
};

async function standardChain(profile: string | undefined): Promise<KeySource> {
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const provider = defaultProvider({ profile, clientConfig: { requestHandler } });
  const next = async (): Promise<AwsKeys> => {
    const keys = await provider();
    rememberSecret(keys.secretAccessKey);
    rememberSecret(keys.sessionToken);
    return keys;
  };
  try {
    await next();
    return next;
  } catch (cause) {
    if (!profile && /from any providers/.test(describeError(cause))) return async () => undefined;
    const whose = profile ? `of the profile ${profile} ` : '';
    throw new TrothError(
      'credentials-unavailable',
      `The AWS credentials ${whose}could not be loaded: ${describeError(cause)}`,
      { cause },
    );
  }
}

/** Troth's own settings, then AWS's standard chain: variables, profiles, SSO, web identity, container and instance. */
export async function findAwsKeys(own: ScopedSettings, settings: Settings): Promise<KeySource> {
  const ownProfile = own.get('PROFILE');
  const keys =
    keysFrom(own, ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN']) ??
    (ownProfile ? undefined : keysFrom(settings, ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']));
  return keys ? async () => keys : standardChain(ownProfile ?? settings.get('AWS_PROFILE'));
}

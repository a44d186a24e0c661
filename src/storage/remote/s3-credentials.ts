import type { ScopedSettings } from '../../config/scoped-settings.ts';
import type { Settings } from '../../config/settings.ts';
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

async function standardChain(profile: string | undefined): Promise<KeySource> {
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const provider = defaultProvider(profile ? { profile } : {});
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

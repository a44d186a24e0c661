// Verifies an OIDC issuer's tokens.

import { createRemoteJWKSet, customFetch, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import type { AuthorizationServer } from 'oauth4webapi';
import type { Settings } from '../config/settings.ts';
import { send } from '../http/client.ts';
import { sendFollowing } from '../http/redirects.ts';
import { roles } from '../store/tables.ts';
import { describeError, TrothError } from '../support/errors.ts';
import type { Caller } from './caller.ts';

export type OidcVerifier = (token: string) => Promise<Caller>;

const algorithms = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];

/** A claim by its whole name (`https://example.org/role`), or by a path (`realm_access.roles`). */
function claim(payload: JWTPayload, name: string): unknown {
  return (
    payload[name] ??
    name.split('.').reduce<unknown>((value, step) => (value as JWTPayload | undefined)?.[step], payload)
  );
}

export async function discover(issuer: string): Promise<AuthorizationServer> {
  const response = await sendFollowing(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, {
    signal: AbortSignal.timeout(5000),
  });
  if (!response.ok) throw new Error(`its configuration answered ${response.status}`);
  return response.json();
}

/** Undefined unless `TROTH_OIDC_ISSUER` is set. */
export function oidcVerifier(settings: Settings): OidcVerifier | undefined {
  const issuer = settings.get('TROTH_OIDC_ISSUER');
  if (issuer === undefined) return undefined;
  // Without an audience, a token that the issuer made for any other service would be let in.
  const audience = [settings.require('TROTH_OIDC_AUDIENCE'), settings.get('TROTH_OIDC_CLIENT_ID') ?? []].flat();
  const tenantClaim = settings.get('TROTH_OIDC_TENANT_CLAIM') ?? 'tenant';
  const roleClaim = settings.get('TROTH_OIDC_ROLE_CLAIM') ?? 'role';
  let keys: JWTVerifyGetKey | undefined;

  const keyFor: JWTVerifyGetKey = async (header, token) => {
    try {
      keys ??= createRemoteJWKSet(
        new URL(settings.get('TROTH_OIDC_JWKS_URL') ?? String((await discover(issuer)).jwks_uri)),
        {
          [customFetch]: send,
        },
      );
      return await keys(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      throw new TrothError('issuer-unavailable', `The token issuer's keys cannot be read: ${describeError(error)}`);
    }
  };

  return async (token) => {
    const { payload } = await jwtVerify(token, keyFor, { issuer, audience, algorithms, requiredClaims: ['exp'] });
    const tenant = claim(payload, tenantClaim);
    const granted = [claim(payload, roleClaim)].flat();
    const role = roles.findLast((candidate) => granted.includes(candidate));
    if (typeof tenant !== 'string' || role === undefined) {
      throw new TrothError(
        'unauthenticated',
        `The token needs a tenant in "${tenantClaim}" and a role in "${roleClaim}"`,
      );
    }
    return { tenant, role, subject: String(payload.email ?? payload.sub ?? 'unknown') };
  };
}

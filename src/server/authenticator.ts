// Turns a request's token into a caller.

import { createHmac, timingSafeEqual } from 'node:crypto';
import { decodeJwt, errors, jwtVerify } from 'jose';
import type { Settings } from '../config/settings.ts';
import { tenantExists } from '../registry/access/tenants.ts';
import { localIssuer, signingKey, tokenIdOf } from '../registry/access/tokens.ts';
import type { Store } from '../store/open-store.ts';
import { TrothError } from '../support/errors.ts';
import type { Caller } from './caller.ts';
import { type OidcVerifier, oidcVerifier } from './oidc.ts';

/** Looks a verified token up in the store. */
type Lookup = () => Promise<Caller>;

const mostRemembered = 10_000;
const refusal = (reason: string): TrothError => new TrothError('unauthenticated', reason);

/** Turns a JWT into a caller. The tenant comes from nowhere else. */
export class Authenticator {
  readonly #store: Store;
  readonly #key: Uint8Array;
  readonly #oidc: OidcVerifier | undefined;
  readonly #verified = new Map<string, Lookup>();

  private constructor(store: Store, key: Uint8Array, oidc: OidcVerifier | undefined) {
    this.#store = store;
    this.#key = key;
    this.#oidc = oidc;
  }

  static async open(store: Store, settings: Settings): Promise<Authenticator> {
    return new Authenticator(store, await signingKey(store), oidcVerifier(settings));
  }

  /** A signature is checked once; revocation is looked up every time, so it holds at once on every server. */
  async authenticate(token: string | undefined): Promise<Caller> {
    if (!token) throw refusal('This needs a token: send it as Authorization: Bearer TOKEN');
    try {
      const known = this.#verified.get(token);
      if (known) return await known();
      if (this.#oidc && decodeJwt(token).iss !== localIssuer) return await this.#fromIssuer(this.#oidc, token);
      const lookup = await this.#verifyLocal(token);
      if (this.#verified.size >= mostRemembered) this.#verified.clear();
      this.#verified.set(token, lookup);
      return await lookup();
    } catch (error) {
      if (!(error instanceof errors.JOSEError)) throw error;
      throw refusal(error instanceof errors.JWTExpired ? 'The token has expired' : 'The token is not valid');
    }
  }

  /** Opens one contract's badge and nothing else, for pages that cannot send a header. */
  badgeKey(tenant: string, contract: string): string {
    const signature = createHmac('sha256', this.#key).update(JSON.stringify(['badge', tenant, contract]));
    return `${tenant}.${signature.digest('base64url').slice(0, 22)}`;
  }

  tenantOfBadgeKey(key: string, contract: string): string {
    const [tenant = ''] = key.split('.');
    const [given, expected] = [Buffer.from(key), Buffer.from(this.badgeKey(tenant, contract))];
    if (given.length === expected.length && timingSafeEqual(given, expected)) return tenant;
    throw refusal("The key is not this badge's");
  }

  async #verifyLocal(token: string): Promise<Lookup> {
    const { payload } = await jwtVerify(token, this.#key, { algorithms: ['HS256'], issuer: localIssuer });
    const tenant = String(payload.tenant);
    const db = this.#store.tenant(tenant);
    const query = db
      .selectFrom('tokens')
      .select(['name', 'role', 'expires_at', 'revoked_at'])
      .where('id', '=', tokenIdOf(payload.jti ?? ''))
      .compile();
    return async () => {
      const [row] = (await db.executeQuery(query)).rows;
      if (!row || row.revoked_at !== null) throw refusal('The token has been revoked');
      if (row.expires_at !== null && row.expires_at <= Date.now()) throw refusal('The token has expired');
      return { tenant, role: row.role, subject: row.name };
    };
  }

  async #fromIssuer(verify: OidcVerifier, token: string): Promise<Caller> {
    const caller = await verify(token);
    if (await tenantExists(this.#store, caller.tenant)) return caller;
    throw refusal('The token names a tenant that does not exist');
  }
}

/** Akad's client can send only the password of its URL, and the Data Contract CLI only `x-api-key`. */
export function tokenOf(header: (name: string) => string | undefined): string | undefined {
  const [scheme = '', credentials = ''] = header('authorization')?.split(/ +/) ?? [];
  if (scheme.toLowerCase() === 'bearer') return credentials;
  if (scheme.toLowerCase() === 'basic')
    return Buffer.from(credentials, 'base64').toString().split(':').filter(Boolean).at(-1);
  return header('x-api-key');
}

// Signing in at the OIDC issuer: the authorization code flow, with PKCE, a state and a nonce.

import * as oauth from 'oauth4webapi';
import type { Settings } from '../../config/settings.ts';
import { send } from '../../http/client.ts';
import { describeError, TrothError } from '../../support/errors.ts';
import { discover } from '../oidc.ts';

/** What the browser keeps while it is at the issuer. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
  /** The page that was asked for. */
  next: string;
}

const timeoutMs = 10_000;
const configurationKeptMs = 300_000;

export class IssuerSignIn {
  readonly url: string;
  readonly #client: oauth.Client;
  readonly #secret: string | undefined;
  readonly #scope: string;
  #known: { configuration: oauth.AuthorizationServer; until: number } | undefined;

  private constructor(url: string, settings: Settings) {
    this.url = url;
    this.#client = { client_id: settings.get('TROTH_OIDC_CLIENT_ID') ?? settings.require('TROTH_OIDC_AUDIENCE') };
    this.#secret = settings.get('TROTH_OIDC_CLIENT_SECRET');
    this.#scope = settings.get('TROTH_OIDC_SCOPES') ?? 'openid email profile';
  }

  /** Undefined unless `TROTH_OIDC_ISSUER` is set. */
  static of(settings: Settings): IssuerSignIn | undefined {
    const url = settings.get('TROTH_OIDC_ISSUER');
    return url === undefined ? undefined : new IssuerSignIn(url, settings);
  }

  /** Where to send the browser. */
  async begin(callbackUrl: string, next: string): Promise<[url: string, Attempt]> {
    const { authorization_endpoint: endpoint } = await this.#configuration();
    if (!endpoint) throw new TrothError('issuer-unavailable', 'The token issuer has no sign-in page');
    const attempt = {
      state: oauth.generateRandomState(),
      nonce: oauth.generateRandomNonce(),
      verifier: oauth.generateRandomCodeVerifier(),
      next,
    };
    const url = new URL(endpoint);
    const parameters = {
      response_type: 'code',
      client_id: this.#client.client_id,
      redirect_uri: callbackUrl,
      scope: this.#scope,
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: 'S256',
    };
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
    return [url.href, attempt];
  }

  /** The ID token and the access token. Issuers differ on which of them carries the tenant and the role. */
  async finish(callbackUrl: string, answer: URLSearchParams, { state, nonce, verifier }: Attempt): Promise<string[]> {
    const issuer = await this.#configuration();
    try {
      const response = await oauth.authorizationCodeGrantRequest(
        issuer,
        this.#client,
        this.#authentication(issuer),
        oauth.validateAuthResponse(issuer, this.#client, answer, state),
        callbackUrl,
        verifier,
        {
          [oauth.allowInsecureRequests]: this.url.startsWith('http:'),
          [oauth.customFetch]: (url, { method, headers, body }) =>
            send(url, { method, headers, body: body.toString(), signal: AbortSignal.timeout(timeoutMs) }),
        },
      );
      const tokens = await oauth.processAuthorizationCodeResponse(issuer, this.#client, response, {
        expectedNonce: nonce,
      });
      return [tokens.id_token ?? [], tokens.access_token].flat();
    } catch (error) {
      const isStated = error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError;
      const reason = isStated ? (error.error_description ?? error.error) : describeError(error);
      throw new TrothError('unauthenticated', `The token issuer did not sign you in: ${reason}`);
    }
  }

  /** Issuers disagree on how a secret is escaped in a header, so it goes in the body where it may. */
  #authentication({ token_endpoint_auth_methods_supported: methods }: oauth.AuthorizationServer): oauth.ClientAuth {
    if (this.#secret === undefined) return oauth.None();
    return (methods?.includes('client_secret_post') ? oauth.ClientSecretPost : oauth.ClientSecretBasic)(this.#secret);
  }

  async #configuration(): Promise<oauth.AuthorizationServer> {
    if (this.#known && this.#known.until > Date.now()) return this.#known.configuration;
    const configuration = await discover(this.url).catch((error) => {
      throw new TrothError('issuer-unavailable', `The token issuer cannot be reached: ${describeError(error)}`);
    });
    this.#known = { configuration, until: Date.now() + configurationKeptMs };
    return configuration;
  }
}

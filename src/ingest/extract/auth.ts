// Signs requests to a source.

import { basicAuthorization } from '../../http/basic-login.ts';
import { TrothError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { rememberSecret } from '../../support/secrets.ts';
import type { Auth, PageRequest } from '../source-config.ts';

type OAuth = Extract<Auth, { type: 'oauth2_client_credentials' }>;
type PostForm = (url: string, form: URLSearchParams, headers: Record<string, string>) => Promise<unknown>;

const renewEarlyMs = 30_000;

/** Adds a source's credentials to requests, and has each of them masked in every message. */
export class Credentials {
  /** Every secret that was sent. */
  readonly secrets = new Set<string>();
  readonly #auth: Auth | undefined;
  readonly #postForm: PostForm;
  #token: { value: string; expiresAt: number } | undefined;

  constructor(auth: Auth | undefined, postForm: PostForm) {
    this.#auth = auth;
    this.#postForm = postForm;
  }

  async sign(request: PageRequest): Promise<PageRequest> {
    const auth = this.#auth;
    const withHeader = (name: string, value: string): PageRequest => ({
      ...request,
      headers: { ...request.headers, [name]: value },
    });
    switch (auth?.type) {
      case undefined:
        return request;
      case 'bearer':
        return withHeader('authorization', `Bearer ${this.secret(auth.token)}`);
      case 'basic':
        return withHeader('authorization', this.#basic(auth.username, auth.password ?? ''));
      case 'api_key':
        return auth.in === 'query'
          ? { ...request, query_params: { ...request.query_params, [auth.name ?? 'api_key']: this.secret(auth.key) } }
          : withHeader(auth.name ?? 'x-api-key', this.secret(auth.key));
      case 'oauth2_client_credentials':
        return withHeader('authorization', `Bearer ${await this.#accessToken(auth)}`);
    }
  }

  /** Drops a token that the API no longer takes. False when there is none to renew. */
  forgetToken(): boolean {
    const hadToken = this.#token !== undefined;
    this.#token = undefined;
    return hadToken;
  }

  secret(value: string): string {
    rememberSecret(value);
    this.secrets.add(value);
    return value;
  }

  #basic(username: string, password: string): string {
    const authorization = basicAuthorization(username, this.secret(password));
    this.secret(authorization.slice('Basic '.length));
    return authorization;
  }

  async #accessToken(auth: OAuth): Promise<string> {
    if (this.#token && Date.now() < this.#token.expiresAt) return this.#token.value;
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(auth.scope && { scope: auth.scope }),
      ...(auth.audience && { audience: auth.audience }),
      ...(auth.in !== 'header' && { client_id: auth.client_id, client_secret: this.secret(auth.client_secret) }),
    });
    const headers: Record<string, string> = {};
    if (auth.in === 'header') {
      headers.authorization = this.#basic(encodeURIComponent(auth.client_id), encodeURIComponent(auth.client_secret));
    }
    const reply = await this.#postForm(auth.token_url, form, headers);
    if (!isRecord(reply) || typeof reply.access_token !== 'string') {
      throw new TrothError('auth-failed', `The reply from ${auth.token_url} has no access_token`);
    }
    const lifeMs = Number(reply.expires_in) * 1000 || Number.MAX_SAFE_INTEGER;
    const expiresAt = Date.now() + lifeMs - Math.min(renewEarlyMs, lifeMs / 2);
    this.#token = { value: this.secret(reply.access_token), expiresAt };
    return reply.access_token;
  }
}

import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, test } from 'vitest';
import { listen } from '../../src/server/listen.ts';
import { caller, testServer } from '../support/registry.ts';

test("an issuer's tokens are accepted for their tenant, role, audience and lifetime only", async () => {
  const [keys, otherKeys] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
  const jwk = await exportJWK(keys.publicKey);
  const answer = ({ url }: Request) =>
    Response.json(url.endsWith('/keys') ? { keys: [jwk] } : { jwks_uri: `${issuer.url}/keys` });
  const issuer = await listen(answer, '127.0.0.1', 0);
  const server = await testServer({
    TROTH_OIDC_ISSUER: issuer.url,
    TROTH_OIDC_AUDIENCE: 'troth',
    TROTH_OIDC_ROLE_CLAIM: 'access.roles',
  });
  const me = async (claims = {}, key = keys.privateKey) => {
    const usual = {
      iss: issuer.url,
      aud: 'troth',
      sub: 'ann',
      tenant: 'default',
      access: { roles: ['viewer', 'developer', 'x'] },
      exp: Date.now() / 1000 + 60,
    };
    const token = await new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(key);
    return caller(server.url, token).get('/api/me');
  };
  try {
    expect((await me()).body).toEqual({ tenant: 'default', role: 'developer', subject: 'ann' });
    for (const claims of [
      { aud: 'other' },
      { iss: 'other' },
      { iss: 'troth' },
      { exp: 1 },
      { exp: undefined },
      { tenant: '*' },
      { access: null },
    ]) {
      expect((await me(claims)).status, JSON.stringify(claims)).toBe(401);
    }
    expect((await me({}, otherKeys.privateKey)).status).toBe(401);
    expect((await (await server.as()).get('/api/me')).status).toBe(200);
  } finally {
    await Promise.all([server.close(), issuer.close()]);
  }
});

// Creates, lists and revokes API tokens.

import { createHash, randomBytes } from 'node:crypto';
import { SignJWT } from 'jose';
import type { Selectable } from 'kysely';
import type { Db, Store } from '../../store/open-store.ts';
import type { Role, Tables } from '../../store/tables.ts';
import { TrothError } from '../../support/errors.ts';
import { tenantExists } from './tenants.ts';

export const localIssuer = 'troth';
export const dayMs = 86_400_000;

export interface TokenSummary {
  id: string;
  name: string;
  role: Role;
  created_at: string;
  expires_at: string | null;
  revoked_at: string | null;
}

export interface TokenRequest {
  tenant: string;
  role: Role;
  name?: string | undefined;
  /** Unset, the token lasts until it is revoked. */
  days?: number | undefined;
}

export const tokenIdOf = (jti: string): string => createHash('sha256').update(jti).digest('hex').slice(0, 32);

/** Kept in the store, so that every server on one database accepts the same tokens. */
export async function signingKey(store: Store): Promise<Uint8Array> {
  await store.system
    .insertInto('server_keys')
    .values({ name: 'tokens', value: randomBytes(32).toString('hex') })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const row = await store.system
    .selectFrom('server_keys')
    .select('value')
    .where('name', '=', 'tokens')
    .executeTakeFirstOrThrow();
  return Buffer.from(row.value, 'hex');
}

function summaryOf({ id, name, role, ...times }: Selectable<Tables['tokens']>): TokenSummary {
  const text = (time: number | null): string | null => (time === null ? null : new Date(time).toISOString());
  const created_at = new Date(times.created_at).toISOString();
  return { id, name, role, created_at, expires_at: text(times.expires_at), revoked_at: text(times.revoked_at) };
}

export async function assertTenant(store: Store, tenant: string): Promise<void> {
  if (await tenantExists(store, tenant)) return;
  throw new TrothError('tenant-not-found', `There is no tenant "${tenant}" in ${store.location}`, {
    hint: `Make it with: troth tenant create ${tenant}`,
  });
}

/** The token itself is shown once and never stored. */
export async function createToken(store: Store, request: TokenRequest): Promise<TokenSummary & { token: string }> {
  const { tenant, role, name = role, days } = request;
  await assertTenant(store, tenant);
  const jti = randomBytes(18).toString('base64url');
  const expiresAt = days === undefined ? null : Math.ceil(Date.now() + days * dayMs);
  const jwt = new SignJWT({ tenant, role })
    .setProtectedHeader({ alg: 'HS256' })
    .setIssuer(localIssuer)
    .setJti(jti)
    .setIssuedAt();
  if (expiresAt !== null) jwt.setExpirationTime(Math.ceil(expiresAt / 1000));
  const token = await jwt.sign(await signingKey(store));
  const row = await store
    .tenant(tenant)
    .insertInto('tokens')
    .values({ id: tokenIdOf(jti), role, name, created_at: Date.now(), expires_at: expiresAt })
    .returningAll()
    .executeTakeFirstOrThrow();
  return { ...summaryOf(row), token };
}

export async function listTokens(db: Db): Promise<TokenSummary[]> {
  return (await db.selectFrom('tokens').selectAll().orderBy('created_at').orderBy('id').execute()).map(summaryOf);
}

export async function revokeToken(db: Db, id: string): Promise<TokenSummary> {
  const row = await db
    .updateTable('tokens')
    .set((set) => ({ revoked_at: set.fn.coalesce('revoked_at', set.val(Date.now())) }))
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirst();
  if (!row) throw new TrothError('token-not-found', 'There is no such token');
  return summaryOf(row);
}

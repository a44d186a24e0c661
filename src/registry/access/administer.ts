// Administration on the store itself, with no server.

import { decodeJwt } from 'jose';
import type { Settings } from '../../config/settings.ts';
import { openStore, type Store } from '../../store/open-store.ts';
import { tokenIdOf } from './tokens.ts';

/** Tenants and first tokens are made on the store itself: whoever can reach it is the operator. */
export async function administer<Result>(settings: Settings, work: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore({ settings, administering: true });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** Someone who has found a leaked token has the token, and not its id. */
export function idOfTokenOrId(text: string): string {
  return text.split('.').length === 3 ? tokenIdOf(decodeJwt(text).jti ?? '') : text;
}

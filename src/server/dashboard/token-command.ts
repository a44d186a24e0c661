// The command that makes a token for this server, as the pages suggest it.

import { dirname } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { defaultTenant } from '../../store/open-store.ts';

export const shellWord = (text: string): string =>
  /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** Where the server keeps its tokens. `home` is unset when a database URL names the store. */
export interface TokenStore {
  home?: string;
}

export function tokenStoreOf({ home }: Settings, storeLocation: string): TokenStore {
  return dirname(storeLocation) === home ? { home } : {};
}

/** Run in a new shell without the store's place, it would make a token for some other store. */
export function tokenCommand(store: TokenStore | undefined, tenant?: string): string {
  // The server's paths are shown to the operator's tenant alone.
  const home = store?.home && tenant === defaultTenant ? shellWord(store.home) : '/path/to/.troth';
  const place = store && !store.home ? 'DATABASE_URL=THE_SERVERS_URL' : `TROTH_HOME=${home}`;
  return `${place} troth token create --role developer${tenant && tenant !== defaultTenant ? ` --tenant ${tenant}` : ''}`;
}

// The token that a local server leaves for local commands.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';

/** What a server leaves in `TROTH_HOME`, so that commands run beside it need no token. */
export interface LocalCredentials {
  format: 1;
  url: string;
  token: string;
}

const pathOf = (settings: Settings): string => join(settings.home, 'credentials.json');
const ownHosts = new Set(['localhost', '127.0.0.1', '[::1]', '0.0.0.0']);

export function readLocalCredentials(settings: Settings): LocalCredentials | undefined {
  return existsSync(pathOf(settings)) ? JSON.parse(readFileSync(pathOf(settings), 'utf8')) : undefined;
}

export function writeLocalCredentials(settings: Settings, url: string, token: string): void {
  mkdirSync(settings.home, { recursive: true });
  const draft = `${pathOf(settings)}.${process.pid}`;
  writeFileSync(draft, JSON.stringify({ format: 1, url, token } satisfies LocalCredentials), { mode: 0o600 });
  renameSync(draft, pathOf(settings));
}

/** The local token goes only to the server that wrote it. */
export function localTokenFor(settings: Settings, url: URL): string | undefined {
  const credentials = readLocalCredentials(settings);
  if (!credentials) return undefined;
  const own = new URL(credentials.url);
  const sameHost = own.hostname === url.hostname || (ownHosts.has(own.hostname) && ownHosts.has(url.hostname));
  return sameHost && own.port === url.port ? credentials.token : undefined;
}

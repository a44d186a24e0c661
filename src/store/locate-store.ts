// Finds the store's file or database URL.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';
import type { StoreKind } from './migrations/migration.ts';

export interface StoreAddress {
  kind: StoreKind;
  /** A path or a URL. */
  address: string;
}

const markerPath = (settings: Settings): string => join(settings.home, 'database-url.sha256');
const fingerprint = (url: string): string =>
  createHash('sha256')
    .update(url.replace(/\/\/.*@|\?.*/g, ''))
    .digest('hex');

/**
 * `DATABASE_URL` often names an application's own database, where `troth test --record` must make no tables.
 * So local commands follow it only once a server has used it with this `TROTH_HOME`.
 */
export function locateStore(settings: Settings, administering = false): StoreAddress {
  const common = settings.get('DATABASE_URL');
  const marker = markerPath(settings);
  const isOurs =
    common && (administering || (existsSync(marker) && readFileSync(marker, 'utf8') === fingerprint(common)));
  const url = settings.get('TROTH_DATABASE_URL') ?? (isOurs ? common : undefined);
  if (url === undefined) return { kind: 'sqlite', address: join(settings.home, 'troth.db') };
  // SQLAlchemy's spellings, such as postgresql+psycopg://, are what an Akad deployment already has.
  const [, scheme, rest = ''] = /^(postgres|sqlite)(?:ql)?(?:\+\w+)?:\/\/(.*)$/is.exec(url) ?? [];
  if (scheme?.toLowerCase() === 'postgres') return { kind: 'postgres', address: `postgresql://${rest}` };
  if (scheme && rest.length > 1) return { kind: 'sqlite', address: resolve(rest.slice(1)) };
  throw new TrothError('setting-invalid', 'DATABASE_URL must start with postgresql:// or sqlite:///');
}

/** A path, or a URL without its password and parameters. A password that is not escaped could end anywhere. */
export function shownAddress(address: string): string {
  if (!address.startsWith('postgresql://')) return address;
  const [, login = '', place = ''] = /^postgresql:\/\/([^/?#]*@)?([^?#@]*)([?#][^@]*)?$/.exec(address) ?? [];
  return `postgresql://${login.replace(/:.*/s, ':***@')}${place || '***'}`;
}

export function rememberDatabaseUrl(settings: Settings): void {
  const url = settings.get('DATABASE_URL');
  if (url === undefined) return;
  mkdirSync(settings.home, { recursive: true });
  writeFileSync(markerPath(settings), fingerprint(url));
}

/** Lets a command that only reads leave `TROTH_HOME` uncreated. */
export function storeExists(settings: Settings): boolean {
  const { kind, address } = locateStore(settings);
  return kind === 'postgres' || existsSync(address);
}

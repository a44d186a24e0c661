// Encrypts a connection's settings for the store.

import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { TrothError } from '../support/errors.ts';

const format = 'v1';
const shortestSecret = 32;

/** The key is never in the store, so a copy of the database reveals no credential. */
async function masterSecret(settings: Settings): Promise<string> {
  const given = settings.get('TROTH_SECRET_KEY');
  if (given !== undefined && given.length < shortestSecret) {
    throw new TrothError('setting-invalid', `TROTH_SECRET_KEY must have at least ${shortestSecret} characters`);
  }
  if (given !== undefined) return given;
  const file = join(settings.home, 'secret.key');
  if (!existsSync(file)) {
    // A link appears whole, and only for the first of several processes.
    const draft = `${file}.${randomBytes(6).toString('hex')}`;
    await mkdir(settings.home, { recursive: true });
    await writeFile(draft, randomBytes(32).toString('hex'), { mode: 0o600, flush: true });
    await link(draft, file).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EEXIST') throw error;
    });
    await rm(draft);
  }
  return (await readFile(file, 'utf8')).trim();
}

/** Each `owner` has a key of its own, so a sealed value that is copied to another row does not open. */
async function keyFor(settings: Settings, owner: string): Promise<Buffer> {
  return Buffer.from(hkdfSync('sha256', await masterSecret(settings), 'troth connections', owner, 32));
}

export async function seal(settings: Settings, owner: string, text: string): Promise<string> {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', await keyFor(settings, owner), nonce);
  const body = Buffer.concat([cipher.update(text, 'utf8'), cipher.final()]);
  return [format, ...[nonce, cipher.getAuthTag(), body].map((part) => part.toString('base64url'))].join('.');
}

export async function unseal(settings: Settings, owner: string, sealed: string): Promise<string> {
  const key = await keyFor(settings, owner);
  const part = (index: number): Buffer => Buffer.from(sealed.split('.')[index] ?? '', 'base64url');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, part(1), { authTagLength: 16 }).setAuthTag(part(2));
    return Buffer.concat([decipher.update(part(3)), decipher.final()]).toString('utf8');
  } catch {
    throw new TrothError('connection-sealed', `The connection ${owner} was encrypted with another key`, {
      hint: 'Set TROTH_SECRET_KEY to that key, or create the connection again with --replace.',
    });
  }
}

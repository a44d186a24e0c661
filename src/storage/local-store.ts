// An object store in a local folder.

import { randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { copyFile, link, mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { TrothError } from '../support/errors.ts';
import type { ObjectStore, StoredObject } from './object-store.ts';
import { walkFolder } from './walk-folder.ts';

const hasCode = (error: unknown, code: string): boolean => (error as NodeJS.ErrnoException).code === code;

async function flush(path: string): Promise<void> {
  const handle = await open(path, process.platform === 'win32' ? 'r+' : 'r');
  await handle.sync().finally(() => handle.close());
}

export class LocalStore implements ObjectStore {
  readonly location: string;

  constructor(folder: string) {
    this.location = resolve(folder);
  }

  async list(prefix = '', after = ''): Promise<StoredObject[]> {
    const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    if (!existsSync(join(this.location, folder))) return [];
    return walkFolder(join(this.location, folder)).flatMap((path) => {
      const key = folder + path;
      const stats =
        key.startsWith(prefix) && key > after && statSync(join(this.location, key), { throwIfNoEntry: false });
      return stats ? [{ key, size: stats.size, modifiedAt: stats.mtime }] : [];
    });
  }

  async get(key: string): Promise<Buffer | undefined> {
    try {
      return await readFile(join(this.location, key));
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      throw error;
    }
  }

  async localPaths(objects: StoredObject[]): Promise<string[]> {
    const paths = objects.map(({ key }) => join(this.location, key));
    const missing = paths.find((path) => !existsSync(path));
    if (missing) throw new TrothError('data-missing', `There is no file at ${missing}`);
    return paths;
  }

  put(key: string, content: string | Uint8Array): Promise<void> {
    return this.#place(key, (draft) => writeFile(draft, content), rename);
  }

  async putIfAbsent(key: string, content: string | Uint8Array): Promise<boolean> {
    try {
      // Unlike a rename, a link fails when its target exists.
      await this.#place(key, (draft) => writeFile(draft, content), link);
      return true;
    } catch (error) {
      if (hasCode(error, 'EEXIST') && (error as NodeJS.ErrnoException).syscall === 'link') return false;
      throw error;
    }
  }

  putFile(key: string, path: string): Promise<void> {
    return this.#place(key, (draft) => link(path, draft).catch(() => copyFile(path, draft)), rename);
  }

  delete(key: string): Promise<void> {
    return rm(join(this.location, key), { force: true });
  }

  /** Writes under a hidden name first, so that the key never shows half a file, even after a power cut. */
  async #place(
    key: string,
    write: (draft: string) => Promise<void>,
    publish: (draft: string, path: string) => Promise<void>,
  ): Promise<void> {
    const path = join(this.location, key);
    const draft = join(dirname(path), `.${basename(path)}.${randomUUID()}.tmp`);
    await mkdir(dirname(path), { recursive: true });
    try {
      await write(draft);
      await flush(draft);
      await publish(draft, path);
      if (process.platform !== 'win32') await flush(dirname(path));
    } finally {
      await rm(draft, { force: true });
    }
  }
}

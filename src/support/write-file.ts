// Writes files whole or not at all.

import { randomUUID } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { unwritable } from './disk-fault.ts';

function place(path: string, write: (draft: string) => void, mode?: number): void {
  try {
    const old = statSync(path, { throwIfNoEntry: false });
    // A pipe or device, such as /dev/stdout, must not be replaced.
    if (old && !old.isFile()) {
      write(path);
      return;
    }
    const target = old ? realpathSync(path) : path;
    const draft = join(dirname(target), `.${basename(target).slice(0, 40)}.${randomUUID()}.tmp`);
    mkdirSync(dirname(target), { recursive: true });
    try {
      write(draft);
      if (old && mode === undefined) chmodSync(draft, old.mode);
      renameSync(draft, target);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

/** Afterwards the file holds all of the text or, if that fails, is as it was. Its folders are made. */
export function writeWhole(path: string, text: string): void {
  place(path, (draft) => writeFileSync(draft, text));
}

/** The same for a copy of a file. With `mode`, both have that from the start. */
export function copyWhole(source: string, path: string, mode?: number): void {
  if (mode !== undefined) chmodSync(source, mode);
  place(path, (draft) => copyFileSync(source, draft), mode);
}

/** Fills a new or empty folder with all of these files or with none, and returns their paths. */
export function writeAllOrNone(folder: string, files: [name: string, text: string][]): string[] {
  try {
    for (const [name, text] of files) writeWhole(join(folder, name), text);
    return files.map(([name]) => join(folder, name));
  } catch (error) {
    for (const [name] of files) rmSync(join(folder, name.replace(/\/.*/, '')), { recursive: true, force: true });
    throw error;
  }
}

/** Private temporary folders, which outlive neither their run nor, if that is killed, the next. */

import { lstatSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { scratchUnwritable } from './disk-fault.ts';

const open = new Set<Scratch>();

function removeAll(): void {
  for (const scratch of open) scratch.remove();
}

/** Containers may share a temporary folder, and a process id means something only in its own. */
function folderPrefix(): string {
  let space = hostname();
  try {
    space += readlinkSync('/proc/self/ns/pid');
  } catch {
    // Only Linux has such namespaces.
  }
  return `troth-${[...space].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) >>> 0, 0).toString(36)}-`;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Removes this user's folders whose process is gone. */
export function removeAbandoned(): void {
  const ownName = new RegExp(`^${folderPrefix()}(\\d+)-\\w{6}$`);
  try {
    for (const name of readdirSync(tmpdir())) {
      const [, pid] = ownName.exec(name) ?? [];
      if (pid === undefined || isRunning(Number(pid))) continue;
      const path = join(tmpdir(), name);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid))
        rmSync(path, { recursive: true, force: true });
    }
  } catch {
    // What is left is tried again by the next run.
  }
}

let hasSwept = false;

function makeFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), `${folderPrefix()}${process.pid}-`));
  } catch (error) {
    throw scratchUnwritable(error);
  }
}

/** A private temporary folder. It is made on first use, and removed at exit if its owner has not done so. */
export class Scratch {
  #folder: string | undefined;
  #named = 0;
  /** Stands for its present user. It is replaced when an empty folder passes to another. */
  lease: object = {};

  constructor() {
    if (!hasSwept) removeAbandoned();
    hasSwept = true;
  }

  get folder(): string {
    if (this.#folder === undefined) {
      this.#folder = makeFolder();
      if (open.size === 0) process.on('exit', removeAll);
      open.add(this);
    }
    return this.#folder;
  }

  /** A path that nothing uses yet, ending in `suffix`. */
  newPath(suffix = ''): string {
    return join(this.folder, `${this.#named++}${suffix}`);
  }

  /** Gives a function that deletes whatever is named from now on. */
  mark(): () => void {
    const first = this.#named;
    return () => {
      for (const name of readdirSync(this.folder))
        if (Number.parseInt(name, 10) >= first) rmSync(join(this.folder, name), { recursive: true, force: true });
    };
  }

  get isEmpty(): boolean {
    return this.#folder === undefined || readdirSync(this.#folder).length === 0;
  }

  holds(path: string): boolean {
    return this.#folder !== undefined && path.startsWith(this.#folder + sep);
  }

  remove(): void {
    if (this.#folder !== undefined) rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
    this.#folder = undefined;
    open.delete(this);
    if (open.size === 0) process.off('exit', removeAll);
  }
}

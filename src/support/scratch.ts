import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { scratchUnwritable } from './disk-fault.ts';

const open = new Set<Scratch>();

function removeAll(): void {
  for (const scratch of open) scratch.remove();
}

function makeFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'troth-'));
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

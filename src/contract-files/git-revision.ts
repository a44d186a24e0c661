// Reads files as they were at a Git revision.

import { resolve } from 'node:path';
import { TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { yamlLimits } from '../support/yaml/parse.ts';

function git(folder: string, args: string[], input?: string): Buffer {
  try {
    // Every command loads this file, and few need Git.
    const { execFileSync } = process.getBuiltinModule('node:child_process');
    return execFileSync('git', ['--literal-pathspecs', ...args], {
      cwd: folder,
      input,
      maxBuffer: 2 ** 30,
      stdio: 'pipe',
    });
  } catch (error) {
    const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: Buffer };
    const reason = code === 'ENOENT' ? 'it is not installed' : stderr?.toString().trim().split('\n')[0] || message;
    throw new TrothError('git-failed', `git could not read ${folder}: ${reason}`);
  }
}

export interface GitFile {
  /** From the revision's folder, with `/` between steps. */
  path: string;
  id: string;
  size: number;
}

/** A folder of a git repository as it was at one commit. `main...` is the commit at which HEAD left `main`. */
export class GitRevision {
  readonly #folder: string;
  readonly #commit: string;

  constructor(folder: string, ref: string) {
    this.#folder = folder;
    git(folder, ['rev-parse', '--git-dir']);
    try {
      const ask = (...args: string[]): string => git(folder, args).toString().trim();
      const commitOf = (name: string): string =>
        ask('rev-parse', '--verify', '--end-of-options', `${name || 'HEAD'}^{commit}`);
      const sides = ref.split('...').map(commitOf);
      this.#commit = sides.length > 1 ? ask('merge-base', ...sides) : present(sides[0]);
    } catch {
      throw new TrothError('git-failed', `git has no commit "${ref}"`, { hint: 'In a shallow clone, fetch it first.' });
    }
  }

  /** The regular files at or below `path`. */
  list(path: string): GitFile[] {
    const listing = git(this.#folder, ['ls-tree', '-r', '-l', '-z', this.#commit, '--', path]).toString();
    return Array.from(
      listing.matchAll(/(?<=^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]+)/g),
      ([, id = '', size, file = '']) => ({
        path: file,
        id,
        size: Number(size),
      }),
    );
  }

  /** The files that have since been deleted or moved, anywhere in the repository. */
  gone(): GitFile[] {
    const args = ['diff', '--name-only', '-z', '--no-renames', '--no-relative', '--diff-filter=D', this.#commit, '--'];
    const paths = git(this.#folder, args).toString().split('\0').filter(Boolean);
    if (paths.length === 0) return [];
    const top = git(this.#folder, ['rev-parse', '--show-cdup']).toString().trim();
    const deleted = new Set(paths.map((path) => resolve(this.#folder, top, path)));
    return this.list(top || '.').filter(({ path }) => deleted.has(resolve(this.#folder, path)));
  }

  /** The contents of these files, in order, from one git process. */
  read(files: GitFile[]): Buffer[] {
    const large = files.find(({ size }) => size > yamlLimits.characters);
    if (large) throw new TrothError('yaml-too-large', `${large.path} was larger than 16 MiB`);
    const output = git(this.#folder, ['cat-file', '--batch'], files.map(({ id }) => `${id}\n`).join(''));
    let offset = 0;
    return files.map(({ size }) => {
      const start = output.indexOf('\n', offset) + 1;
      offset = start + size + 1;
      return output.subarray(start, start + size);
    });
  }
}

// A product's files, in a folder or in memory.

import { isUtf8 } from 'node:buffer';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { TrothError } from '../../support/errors.ts';

/** A product's text files, by their paths from its folder, wherever they are kept. */
export interface ProductFiles {
  /** What messages put before a path. */
  folder: string;
  read(path: string): string | undefined;
  /** Every file under a folder. */
  list(folder: string): string[];
}

export type FileTexts = Record<string, string>;

const largestFile = 16 * 2 ** 20;

export function isProductFolder(path: string): boolean {
  // A contract may well be called product.yaml, so one file is not enough.
  const has = (name: string): boolean => existsSync(join(path, name));
  return (
    (has('product.yaml') && ['inputs.yaml', 'output.yaml', 'logic'].some(has)) ||
    existsSync(join(path, '.akili', 'product.yaml'))
  );
}

function readText(file: string): string {
  const bytes = readFileSync(file);
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  throw new TrothError('product-file-encoding', 'The file is not UTF-8', {
    place: { file, line: 1 },
    hint: 'Save it as UTF-8.',
  });
}

/** Akili also keeps the set of files in `.akili/`. */
export function filesInFolder(folder: string): ProductFiles {
  const root = existsSync(join(folder, '.akili', 'product.yaml')) ? join(folder, '.akili') : folder;
  const locate = (path: string): string => (existsSync(join(root, path)) ? join(root, path) : join(folder, path));
  return {
    folder: root,
    read(path) {
      const file = locate(path);
      const found = existsSync(file) ? statSync(file) : undefined;
      if (!found?.isFile()) return undefined;
      if (found.size <= largestFile) return readText(file);
      throw new TrothError('product-file-too-large', "A product's own files are at most 16 MiB each", {
        place: { file },
        hint: 'Read larger data through a connection.',
      });
    },
    list(inner) {
      const start = locate(inner);
      if (!existsSync(start) || !statSync(start).isDirectory()) return [];
      return readdirSync(start, { recursive: true, encoding: 'utf8' })
        .map((path) => posix.join(inner, path.replaceAll('\\', '/')))
        .filter((path) => !/(^|\/)(\.|__pycache__\/|node_modules\/)/.test(path) && statSync(locate(path)).isFile());
    },
  };
}

export function filesInMemory(folder: string, texts: FileTexts): ProductFiles {
  const byPath = new Map(Object.entries(texts));
  return {
    folder,
    read: (path) => byPath.get(posix.normalize(path)),
    list: (inner) => [...byPath.keys()].filter((path) => path.startsWith(`${inner}/`)),
  };
}

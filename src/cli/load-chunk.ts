// Loads the build's chunks, with a bytecode cache.

import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

const requirePackage = createRequire(import.meta.url);
const modules = new Map<string, { exports: unknown }>();
const uncached = new Map<string, Script>();

/** Bytecode that is saved at exit covers the functions that ran. Where the folder is read-only, nothing is kept. */
process.on('exit', () => {
  try {
    for (const [path, script] of uncached) {
      writeFileSync(`${path}.${process.pid}`, script.createCachedData());
      renameSync(`${path}.${process.pid}`, path);
    }
  } catch {}
});

/**
 * Loads one of the build's chunks, and keeps its bytecode beside it as Python keeps `.pyc` files. Compiling takes a
 * fifth of a small run, and Node 20 has no such cache of its own.
 */
export function loadChunk(filename: string): unknown {
  const known = modules.get(filename);
  if (known) return known.exports;
  // V8 checks only the source's length, and pip leaves these files behind when it upgrades a package.
  const cachePath = `${filename}.${process.versions.v8}.${Math.floor(statSync(filename).mtimeMs)}.bytecode`;
  const source = `(function (module, exports, require, __filename) {${readFileSync(filename, 'utf8')}\n})`;
  const script = new Script(source, {
    filename,
    cachedData: existsSync(cachePath) ? readFileSync(cachePath) : undefined,
  });
  if (script.cachedDataRejected !== false) uncached.set(cachePath, script);
  const module = { exports: {} };
  modules.set(filename, module);
  const require = (name: string): unknown =>
    name.startsWith('.') ? loadChunk(join(dirname(filename), name)) : requirePackage(name);
  script.runInThisContext()(module, module.exports, require, filename);
  return module.exports;
}

// Keeps a server's own paths out of messages.

import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { parse, resolve } from 'node:path';
import { packagePath } from '../support/package.ts';
import { dataFolderOf, type ProductContext } from './context.ts';

type Owner = Pick<ProductContext, 'settings' | 'tenant' | 'lake'>;

// A path starts a word or follows `file://`. After a host's name or a closing bracket, a slash starts none.
const start = String.raw`(?:file://|(?<![\w./\\…*})\]-]))`;
const rest = String.raw`(?:[/\\][^\s'"\x60,;:()]*)?`;
const anyPath = new RegExp(String.raw`${start}(/[\w.@-]+|[A-Za-z]:(?=\\))${rest}`, 'g');

/** The keys of a run and its report whose text Troth wrote. Samples are the tenant's own values. */
const wordedKeys = new Set(['reason', 'message', 'location', 'notes', 'file', 'rejectedRows']);

function anyOf(folders: string[]): string {
  const named = folders.filter((folder) => folder !== parse(folder).root).sort((a, b) => b.length - a.length);
  return `${start}(?:${named.map((folder) => folder.replace(/[^\w/]/g, '\\$&')).join('|')})`;
}

const fileOnly = (path: string): string => `…${/[/\\][^/\\]+\.\w+\.?$/.exec(path)?.[0] ?? ''}`;

/** The text as a tenant may read it: its own files go by their path from its folder, and others by name alone. */
export function withoutServerPaths(text: string, { settings, tenant, lake }: Owner): string {
  if (!/[/\\]/.test(text)) return text;
  const own = [dataFolderOf(settings, tenant), lake];
  // These may hold spaces, or be in a bucket. Any other path is known by its first folder, unlike a URL's.
  const known = [...own, ...[settings.home, tmpdir(), homedir(), '.', packagePath()].map((folder) => resolve(folder))];
  return text
    .replace(new RegExp(String.raw`${anyOf(own)}[/\\]`, 'g'), '')
    .replace(new RegExp(String.raw`${anyOf(known)}(?![\w-])(${rest})`, 'g'), (_, below: string) => fileOnly(below))
    .replace(anyPath, (path, top: string) => (existsSync(top) ? fileOnly(path) : path));
}

/** The same for all that is said about a run. */
export function runWithoutServerPaths<Run>(run: Run, owner: Owner): Run {
  function shown(value: unknown, key: string): unknown {
    if (typeof value === 'string') return wordedKeys.has(key) ? withoutServerPaths(value, owner) : value;
    if (typeof value !== 'object' || value === null || key === 'failedSamples' || key === 'diagnostics') return value;
    if (Array.isArray(value)) return value.map((item) => shown(item, key));
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, shown(item, name)]));
  }
  return shown(run, '') as Run;
}

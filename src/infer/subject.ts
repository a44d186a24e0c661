// Which tables are to be profiled, and where they are.

import { readdirSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { chooseServer } from '../contract/choose-server.ts';
import type { Contract, Table } from '../contract/model.ts';
import { draftContract, draftTable } from '../convert/draft.ts';
import type { DataInput } from '../formats/data-input.ts';
import { serverAt } from '../run/server-at.ts';
import type { Source, SourceContext } from '../sql/source.ts';
import { TrothError } from '../support/errors.ts';
import type { InferOptions, InferSource } from './options.ts';
import { nameAt } from './server.ts';

/** Tables on an engine that the caller supplies. */
export interface OpenedSource {
  open(context: SourceContext): Promise<Source>;
}

export interface Subject {
  /** Has the server and the tables, which declare nothing. With no tables, the catalog lists them. */
  draft: Contract;
  /** Rows that no server holds. */
  data?: DataInput | undefined;
  open?: OpenedSource['open'] | undefined;
}

const tablePlaceholder = /\{(?:table|model|object)\}/;

/** Those of `names` that the options' patterns take, in any letter case. */
export async function chosenTables(names: string[], { include = [], exclude = [] }: InferOptions): Promise<Table[]> {
  const { default: picomatch } = await import('picomatch');
  const matches = (name: string, patterns: string[]): boolean =>
    patterns.length > 0 && picomatch.isMatch(name, patterns, { nocase: true, dot: true });
  const chosen = names.filter((name) => (include.length === 0 || matches(name, include)) && !matches(name, exclude));
  if (chosen.length > 0) return chosen.map((name) => draftTable(name));
  throw new TrothError('usage', 'There is no table to profile', {
    hint:
      names.length > 0
        ? `The source has ${names.slice(0, 30).join(', ')}.`
        : 'The source has none that this account may read.',
  });
}

/** What stands for `{table}` in the paths that exist. */
function tablesAt(path: string): string[] {
  const [before = '', after = ''] = path.split(tablePlaceholder);
  const [prefix, suffix] = [basename(`${before}_`).slice(0, -1), after.replace(/[/\\].*/, '')];
  let names: string[] = [];
  try {
    names = readdirSync(dirname(`${before}_`));
  } catch {}
  return names
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix) && !/^[._]/.test(name))
    .map((name) => name.slice(prefix.length, name.length - suffix.length))
    .sort();
}

/** Several files as one location and the names of its tables, since a contract's server has one path. */
export function commonLocation(paths: string[]): { location: string; tables: string[] } {
  const ending = (path: string): string => /(\.[a-z]\w*)+$/i.exec(basename(path))?.[0] ?? extname(path);
  const [location = '', another] = new Set(paths.map((path) => join(dirname(path), `{table}${ending(path)}`)));
  if (another || paths.some((path) => path.includes('://')))
    throw new TrothError('usage', 'Several sources must be local files in one folder, with one extension', {
      hint: 'Elsewhere, give one location with {table} in it, and each name with --table-name.',
    });
  return { location, tables: paths.map((path) => basename(path, ending(path))) };
}

export async function subjectOf(source: InferSource | OpenedSource, options: InferOptions): Promise<Subject> {
  const draftOf = (fallback: string, parts: Partial<Contract>, known?: Table[]): Contract => {
    const id = options.name ?? (options.tables?.length === 1 ? options.tables[0] : undefined) ?? fallback;
    return draftContract(id, {
      ...parts,
      tables: options.tables?.map((name) => draftTable(name)) ?? known ?? [draftTable(id)],
    });
  };
  if (typeof source === 'string') {
    const isGeoJson = /\.geojson(\.\w+)?$/i.test(source);
    const serverOptions = { ...(isGeoJson && { recordsPath: 'features' }), ...options.serverOptions };
    const servers = [serverAt(source, { ...options, serverOptions })];
    if (servers[0]?.type === 'sql') return { draft: draftOf(nameAt(source.replace(/.*@[^/]*/s, '')), { servers }, []) };
    const isListed = servers[0]?.type === 'local' && tablePlaceholder.test(source) && !options.tables;
    return {
      draft: draftOf(nameAt(source), { servers }, isListed ? await chosenTables(tablesAt(source), options) : undefined),
    };
  }
  if ('open' in source) return { draft: draftOf('data', {}), open: source.open };
  if (!('contract' in source)) return { draft: draftOf('data', {}), data: source };
  const { contract, data } = source;
  const server = chooseServer(contract, source.server);
  const servers = server ? [{ ...server, options: { ...server.options, ...options.serverOptions } }] : [];
  const known = contract.tables.map(({ name, physicalName }) => draftTable(name, { physicalName }));
  const listsAll = Boolean(options.include?.length || options.exclude?.length);
  return {
    draft: draftOf(contract.id, { servers, origin: { ...contract.origin, document: {} } }, listsAll ? [] : known),
    data,
  };
}

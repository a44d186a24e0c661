// Compares sets of contracts, in folders or at a Git revision.

import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { type ContractDiff, compareContractSets } from '../contract/diff/contract-diff.ts';
import type { Contract } from '../contract/model.ts';
import { parseContract } from '../contract/read-contract.ts';
import { parseGlob } from '../storage/glob.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { contractsAt, isSkippedFolder, looksLikeContract, mayBeContract } from './find-contracts.ts';
import { type GitFile, GitRevision } from './git-revision.ts';
import { loadContract } from './load-contract.ts';
import { decodeDocument } from './read-document.ts';

export interface FolderDiff {
  diffs: ContractDiff[];
  /** Why some contracts could not be compared. The others still are. */
  errors: string[];
}

/** Loaders of contracts, by the path under which the two sides are matched. */
type Side = Map<string, () => Contract | Promise<Contract>>;

/** `moved` lists old contracts outside the paths that were asked for. One counts only if a new file has its id. */
async function compareSides(before: Side, after: Side, moved?: () => Side): Promise<FolderDiff> {
  const errors: string[] = [];
  const unloadable = new Set<string>();
  const loadAll = async (side: Side): Promise<Map<string, Contract>> => {
    const contracts = new Map<string, Contract>();
    for (const [path, load] of side) {
      try {
        contracts.set(path, await load());
      } catch (error) {
        errors.push(describeError(error));
        unloadable.add(path);
      }
    }
    return contracts;
  };
  const [olds, nexts] = [await loadAll(before), await loadAll(after)];
  for (const path of unloadable) for (const side of [olds, nexts]) side.delete(path);
  const oldIds = new Set(Array.from(olds.values(), ({ id }) => id));
  const newIds = new Set(Array.from(nexts.values(), ({ id }) => id).filter((id) => !oldIds.has(id)));
  for (const [path, load] of (newIds.size > 0 && moved?.()) || []) {
    // What could not be read then is nobody's earlier version.
    const old = await (async () => load())().catch(() => undefined);
    if (old && newIds.has(old.id)) olds.set(path, old);
  }
  return { diffs: compareContractSets(olds, nexts), errors };
}

async function onDisk(path: string, keyOf: (file: string) => string): Promise<Side> {
  const files = (await contractsAt(path)).filter((file) => existsSync(file));
  return new Map(files.map((file) => [keyOf(file), () => loadContract(file)]));
}

export async function diffFolders(old: string, next: string): Promise<FolderDiff> {
  const [before, after] = [
    await onDisk(old, (file) => relative(old, file)),
    await onDisk(next, (file) => relative(next, file)),
  ];
  if (before.size === 0) throw new TrothError('no-contracts', `There is no contract in ${old}`);
  return compareSides(before, after);
}

/** The path may have been deleted since, so git runs in the nearest folder that is still there. */
function nearestFolder(path: string): string {
  return existsSync(path) && statSync(path).isDirectory() ? path : nearestFolder(dirname(path));
}

function atRevision(given: string, ref: string): Side {
  const glob = existsSync(given) ? undefined : parseGlob(given, existsSync);
  const target = resolve(glob ? glob.folder : given);
  const folder = nearestFolder(target);
  const revision = new GitRevision(folder, ref);
  const below = (path: string): string => relative(target, join(folder, path)).replaceAll(sep, '/');
  const isNamed = (path: string): boolean => (glob ? glob.matches(below(path)) : below(path) === '');
  const files = revision
    .list(relative(folder, target) || '.')
    .filter(
      ({ path, size }) =>
        isNamed(path) || (!glob && mayBeContract(path, size) && !below(path).split('/').some(isSkippedFolder)),
    );
  return contractsIn(revision, folder, ref, files, isNamed);
}

function goneSince(given: string, ref: string): Side {
  const folder = nearestFolder(resolve(given));
  const revision = new GitRevision(folder, ref);
  const files = revision.gone().filter(({ path, size }) => mayBeContract(path, size));
  return contractsIn(revision, folder, ref, files, () => false);
}

function contractsIn(
  revision: GitRevision,
  folder: string,
  ref: string,
  files: GitFile[],
  isNamed: (path: string) => boolean,
): Side {
  const readLinkedFile = (reference: string, from: string): { text: string; location: string } => {
    const path = resolve(dirname(from.slice(ref.length + 1)), reference.replace(/^file:\/\//, ''));
    const [bytes] = revision.read(revision.list(relative(folder, path)).slice(0, 1));
    if (!bytes) throw new TrothError('file-unreadable', `${path} is not in ${ref}`);
    return { text: decodeDocument(bytes, path), location: `${ref}:${relative('.', path)}` };
  };

  const side: Side = new Map();
  for (const [index, bytes] of revision.read(files).entries()) {
    const path = present(files[index]?.path);
    if (!isNamed(path) && !looksLikeContract(path, () => bytes.toString('latin1'))) continue;
    const location = `${ref}:${relative('.', join(folder, path))}`;
    side.set(join(folder, path), () => parseContract(decodeDocument(bytes, location), { location, readLinkedFile }));
  }
  return side;
}

/** Compares the contracts in files, folders and globs with what they were at a git ref. */
export async function diffAgainstGit(ref: string, paths: string[]): Promise<FolderDiff> {
  const before: Side = new Map();
  const after: Side = new Map();
  for (const path of paths) {
    const [old, next] = [atRevision(path, ref), await onDisk(path, (file) => resolve(file))];
    if (old.size + next.size === 0)
      throw new TrothError('no-contracts', `There is no contract in ${path}, now or at ${ref}`);
    for (const [key, load] of old) before.set(key, load);
    for (const [key, load] of next) after.set(key, load);
  }
  // A contract that has moved is still held to what it promised.
  return compareSides(before, after, () => goneSince(paths[0] ?? '.', ref));
}

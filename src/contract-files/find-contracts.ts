// Finds the contract files in folders and globs.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { localPathOf } from '../storage/local-files.ts';
import { isRemote } from '../storage/object-store.ts';
import { walkFolder } from '../storage/walk-folder.ts';
import { TrothError } from '../support/errors.ts';
import { yamlLimits } from '../support/yaml/parse.ts';

export const defaultContract = 'datacontract.yaml';

const contractName = /(^|[/\\.])(odcs|datacontract)\.(ya?ml|json)$/i;
// Any one mark is enough, so that a contract with a mistake in another is still found and reported.
const contractMark =
  /^(?:[^\w\n#-]{0,3}|\{.*)(?:kind\W+DataContract\b|api_?Version\W+(?:v3\.|datacontract\/)|dataContractSpecification\W)/im;

export function isSkippedFolder(name: string): boolean {
  return name.startsWith('.') || ['node_modules', 'venv', '__pycache__', 'dbt_packages'].includes(name);
}

/** JSON beside a contract is usually its data, so a large file is not opened. */
export function mayBeContract(path: string, size: number): boolean {
  if (contractName.test(path)) return true;
  return (
    size > 0 && (/\.ya?ml$/i.test(path) ? size <= yamlLimits.characters : /\.json$/i.test(path) && size <= 2 ** 20)
  );
}

/** Whether a file met in a folder is meant as a contract. `read` is called only when the name leaves it open. */
export function looksLikeContract(path: string, read: () => string): boolean {
  return contractName.test(path) || contractMark.test(read().replaceAll('\0', ''));
}

function contractsIn(folder: string): string[] {
  const skipsFile = (name: string): boolean => name.startsWith('.') || !/\.(ya?ml|json)$/i.test(name);
  return walkFolder(folder, { skipsFolder: isSkippedFolder, skipsFile })
    .map((file) => join(folder, file))
    .filter((file) => mayBeContract(file, statSync(file, { throwIfNoEntry: false })?.size ?? 0))
    .filter((file) => looksLikeContract(file, () => readFileSync(file, 'latin1')));
}

async function matchesOf(pattern: string): Promise<string[]> {
  const glob = (await import('../storage/glob.ts')).parseGlob(pattern, existsSync);
  const folder = glob?.folder || '.';
  if (!glob || !existsSync(folder)) return [];
  return walkFolder(folder, { depth: glob.depth, skipsFolder: isSkippedFolder })
    .filter(glob.matches)
    .map((file) => join(folder, file));
}

/** The contracts in a folder or glob, which may be none; any other location as it is. */
export async function contractsAt(location: string): Promise<string[]> {
  if (location === '-' || isRemote(location)) return [location];
  const path = localPathOf(location);
  if (existsSync(path)) return statSync(path).isDirectory() ? contractsIn(path) : [path];
  return /[*?[{]/.test(path) ? matchesOf(path) : [path];
}

/**
 * Folders and globs become the contract files in them; other locations stay as they are. With no path, it is
 * `datacontract.yaml`. A folder or glob with no contract is an error, since nothing would be checked.
 */
export async function findContracts(paths: string[]): Promise<string[]> {
  if (paths.length === 0 && !existsSync(defaultContract)) {
    throw new TrothError('no-contracts', `No contract is named, and there is no ${defaultContract} here`, {
      hint: 'Give a file, a folder or a URL.',
    });
  }
  const found: string[] = [];
  for (const given of paths.length > 0 ? paths : [defaultContract]) {
    const locations = await contractsAt(given);
    if (locations.length === 0) throw new TrothError('no-contracts', `There is no contract in ${given}`);
    for (const location of locations) found.push(location);
  }
  return [...new Set(found)];
}

// Writes a starter contract.

import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseContract } from '../contract/read-contract.ts';
import { starterContract } from '../contract/starter.ts';
import { TrothError } from '../support/errors.ts';
import { writeWhole } from '../support/write-file.ts';
import { withSchemaComment } from './editor-comment.ts';
import { defaultContract } from './find-contracts.ts';
import { readOptionsFor } from './load-contract.ts';
import { readDocument } from './read-document.ts';

export interface InitContractOptions {
  /** A path or URL to copy in place of the built-in starter. */
  template?: string | undefined;
  overwrite?: boolean | undefined;
}

/** A folder gets `datacontract.yaml`, and a bare name `<name>.odcs.yaml`. */
function fileFor(target: string): string {
  if (/[/\\]$/.test(target) || (existsSync(target) && statSync(target).isDirectory()))
    return join(target, defaultContract);
  return /\.ya?ml$/i.test(target) ? target : `${target}.odcs.yaml`;
}

/** Writes a starter contract and returns its path. */
export async function initContract(
  target = defaultContract,
  { template, overwrite }: InitContractOptions = {},
): Promise<string> {
  const path = fileFor(target);
  const name = basename(path).replace(/\.?(odcs|datacontract)?\.ya?ml$/i, '') || 'my_data';
  const text =
    template === undefined ? withSchemaComment(starterContract(name), 'odcs', path) : await readDocument(template);
  if (template !== undefined) parseContract(text, await readOptionsFor(template, {}));
  if (!overwrite && existsSync(path))
    throw new TrothError('file-exists', `${path} already exists`, { hint: 'Add --overwrite to replace it.' });
  writeWhole(path, text);
  return path;
}

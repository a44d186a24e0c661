// Loads a contract from a path or a URL.

import { dirname, resolve } from 'node:path';
import type { Contract } from '../contract/model.ts';
import { parseContract, type ReadOptions } from '../contract/read-contract.ts';
import { isRemote } from '../storage/object-store.ts';
import { redact } from '../support/secrets.ts';
import { type DocumentAccess, readDocument, readLocalDocument, stdinLabel } from './read-document.ts';

export { findContracts } from './find-contracts.ts';

export interface LoadOptions extends DocumentAccess {
  /** The path or URL of a JSON Schema that replaces the built-in one. */
  jsonSchema?: string | undefined;
}

/**
 * Reads a contract from a path, an http(s) or s3 URL, or `-` for stdin. Throws when it cannot be used.
 *
 * @example
 * const contract = await loadContract('orders.odcs.yaml');
 */
export async function loadContract(location: string, options: LoadOptions = {}): Promise<Contract> {
  const readOptions = await readOptionsFor(location, options);
  return parseContract(await readDocument(location, options), readOptions);
}

/** How the text at `location` is to be read. */
export async function readOptionsFor(location: string, options: LoadOptions): Promise<ReadOptions> {
  const { jsonSchema } = options;
  const fetched = isRemote(location);
  return {
    location: location === '-' ? stdinLabel : redact(location),
    fetched,
    customSchema: jsonSchema ? await (await import('./json-schema.ts')).loadJsonSchema(jsonSchema, options) : undefined,
    readLinkedFile: fetched ? undefined : readLinkedFile,
  };
}

function readLinkedFile(reference: string, from: string): { text: string; location: string } {
  if (isRemote(reference)) throw new Error('definitions are not fetched from URLs; copy it beside the contract');
  const location = resolve(dirname(from), reference.replace(/^file:\/\//, ''));
  return { text: readLocalDocument(location), location };
}

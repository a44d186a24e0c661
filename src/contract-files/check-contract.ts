// Finds the problems in a contract file.

import { readContract } from '../contract/read-contract.ts';
import { describeError, TrothError } from '../support/errors.ts';
import { type Problem, problemOf } from '../support/problems.ts';
import { type LoadOptions, readOptionsFor } from './load-contract.ts';
import { readDocument } from './read-document.ts';

/** What `troth check` found in one contract or product. */
export interface CheckedFile {
  location: string;
  /** Known when it could be loaded. */
  id?: string;
  version?: string;
  problems: Problem[];
  /** Why it could not be read at all. */
  unreadable?: string;
}

/** Finds every problem in the contract at a path or URL, reading no data. */
export async function checkContract(location: string, options: LoadOptions = {}): Promise<CheckedFile> {
  const readOptions = await readOptionsFor(location, options);
  const shown = readOptions.location;
  let text: string;
  try {
    text = await readDocument(location, options);
  } catch (error) {
    options.signal?.throwIfAborted();
    const isInFile = error instanceof TrothError && error.code.startsWith('yaml-');
    return isInFile
      ? { location: shown, problems: [problemOf(error, shown)] }
      : { location: shown, problems: [], unreadable: describeError(error) };
  }
  const { contract, problems } = readContract(text, readOptions);
  return { location: shown, ...(contract && { id: contract.id, version: contract.version }), problems };
}

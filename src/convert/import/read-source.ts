// Reads the text to import.

import { readFileSync, statSync } from 'node:fs';
import { type DocumentAccess, decodeDocument, readDocument } from '../../contract-files/read-document.ts';
import { TrothError } from '../../support/errors.ts';
import { manifestOf, readProjectFiles } from '../dbt/properties.ts';
import { importLimits } from './source.ts';

/** A dbt manifest or a database dump on disk may be far larger than any contract. */
export async function readSource(location: string, access: DocumentAccess, format?: string): Promise<string> {
  const stats = statSync(location, { throwIfNoEntry: false });
  if (stats?.isDirectory() && format?.toLowerCase() === 'dbt')
    return JSON.stringify(manifestOf(readProjectFiles(location)));
  if (!stats?.isFile()) return readDocument(location, access);
  if (stats.size <= importLimits.bytes) return decodeDocument(readFileSync(location), location);
  throw new TrothError('import-too-large', `The file is larger than ${importLimits.bytes / 2 ** 20} MiB`, {
    place: { file: location },
    hint: 'From a database, dump only the schema.',
  });
}

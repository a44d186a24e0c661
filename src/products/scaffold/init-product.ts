// Writes a starter product.

import { existsSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { withSchemaComment } from '../../contract-files/editor-comment.ts';
import { TrothError } from '../../support/errors.ts';
import { writeAllOrNone } from '../../support/write-file.ts';
import { productName } from '../manifest/fields.ts';
import { fileStarter, restStarter } from './starters.ts';

export interface ScaffoldOptions {
  from?: 'file' | 'rest' | undefined;
  /** With `rest`: the API's address, in place of the sample's. */
  url?: string | undefined;
}

/** Writes a product that validates, tests and runs as it is. It never writes into a folder that holds anything. */
export function initProduct(
  folder: string,
  { from = 'file', url }: ScaffoldOptions = {},
): { name: string; files: string[] } {
  const name = basename(resolve(folder));
  if (!productName().safeParse(name).success) {
    throw new TrothError('usage', `"${name}" cannot name a product`, {
      hint: 'Use 2 to 63 lower-case letters, digits and inner hyphens.',
    });
  }
  if (url !== undefined && (from !== 'rest' || !/^https?:\/\//.test(url))) {
    throw new TrothError('usage', '--url takes an http or https address, and goes with --from rest');
  }
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new TrothError('file-exists', `${folder} is not empty`);
  const files = Object.entries(from === 'rest' ? restStarter(name, url) : fileStarter(name)).map(
    ([path, text]): [string, string] => [
      path,
      path.endsWith('.yaml')
        ? withSchemaComment(text, `manifest-${basename(path, '.yaml')}`, join(folder, path))
        : text,
    ],
  );
  return { name, files: writeAllOrNone(folder, files) };
}
